#include "broker/access.h"

#include <algorithm>

namespace escrow::broker {
namespace {

// No real account has an empty secret, so this one's proves nothing once its address is no longer trusted.
const std::shared_ptr<const Account>& trusted_account() {
  static const auto account = std::make_shared<const Account>(
      Account{.rank = Rank::kAdmin, .topics = {Rights::kBoth}, .groups = {Rights::kBoth}});
  return account;
}

}  // namespace

std::shared_ptr<const Account> Access::identify(const Endpoint& from, std::string_view access_key,
                                                const Proof& proof) const {
  if (accounts_->trusted.contains(from)) return trusted_account();
  const auto found = accounts_->by_key.find(access_key);
  if (found == accounts_->by_key.end()) return nullptr;
  if (found->second->trusted.contains(from)) return trusted_account();
  return proof(found->second->secret_key) ? found->second : nullptr;
}

Result<Caller> Access::sign_in(ConnectionId connection, const Endpoint& from, std::string_view access_key,
                               const Proof& proof) {
  std::shared_ptr<const Account> account = identify(from, access_key, proof);
  if (!account) {
    // The key is not quoted: it may be a secret that was put in the wrong place.
    return Error{Fault::kForbidden, access_key.empty()
                                        ? "the broker needs an access key and a secret key, and the request has none"
                                        : "the access key is unknown, or the secret key is wrong"};
  }
  Visitor& visitor = visitors_[connection];
  visitor.address = from;
  // A trusted address may name any key, and must not fill the table with them.
  if (account == trusted_account() && !accounts_->by_key.contains(access_key)) access_key = {};
  if (!visitor.accounts.contains(access_key)) visitor.accounts.emplace(access_key, account);
  return Caller(std::move(account));
}

bool Access::renew(Visitor& visitor) const {
  for (auto& used : visitor.accounts) {
    const Account& old = *used.second;
    auto current = identify(visitor.address, used.first, [&](std::string_view key) { return key == old.secret_key; });
    if (!current || !current->includes(old)) return false;
    used.second = std::move(current);
  }
  return true;
}

std::vector<ConnectionId> Access::replace(std::shared_ptr<const Accounts> accounts) {
  accounts_ = std::move(accounts);
  std::vector<ConnectionId> revoked;
  for (auto& [connection, visitor] : visitors_) {
    if (!renew(visitor)) revoked.push_back(connection);
  }
  for (const ConnectionId connection : revoked) disconnect(connection);
  return revoked;
}

bool Access::may_publish(ConnectionId connection, std::string_view topic) const {
  if (!enabled()) return true;
  const auto visitor = visitors_.find(connection);
  const auto may = [&](const auto& used) { return static_cast<bool>(Caller(used.second).may_publish(topic)); };
  return visitor != visitors_.end() && std::ranges::any_of(visitor->second.accounts, may);
}

}  // namespace escrow::broker
