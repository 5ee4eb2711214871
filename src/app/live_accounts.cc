#include "app/live_accounts.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <array>

#include "app/accounts_file.h"
#include "app/text_file.h"
#include "base/logging.h"

namespace escrow::app {
namespace {

constexpr std::chrono::milliseconds kPollInterval{500};

// Compares digests, so that the time taken tells nothing of the secret, not even its length.
bool same_secret(std::string_view given, std::string_view secret) {
  const auto digest_of = [](std::string_view text) {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
    ESCROW_CHECK(SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data()) != nullptr);
    return digest;
  };
  return CRYPTO_memcmp(digest_of(given).data(), digest_of(secret).data(), SHA256_DIGEST_LENGTH) == 0;
}

void warn_of_trusted_addresses(const broker::Accounts& accounts, std::string_view path) {
  if (!accounts.trusted.empty()) {
    say::warning("{}: ANYONE at the globalWhiteRemoteAddresses may do EVERYTHING, without a key", path);
  }
  for (const auto& [key, account] : accounts.by_key) {
    if (account->trusted.empty()) continue;
    say::warning("{}: ANYONE at the whiteRemoteAddress of account '{}' may do EVERYTHING, without its secret", path,
                 key);
  }
}

}  // namespace

Status LiveAccounts::load() {
  const auto text = read_text_file(path_);
  if (!text) return fail(Fault::kInvalid, "aclEnable=true needs the accounts in aclFile: {}", text.error().message);
  last_seen_ = last_tried_ = *text;
  return adopt(text);
}

Status LiveAccounts::adopt(const Result<std::string>& text) {
  ESCROW_TRY(text);
  auto accounts = parse_accounts(*text, path_);
  ESCROW_TRY(accounts);
  warn_of_trusted_addresses(*accounts, path_);
  const std::scoped_lock lock(mutex_);
  accounts_ = std::make_shared<const broker::Accounts>(std::move(*accounts));
  ++version_;
  return {};
}

void LiveAccounts::poll() {
  const auto text = read_text_file(path_);
  const std::string& seen = text ? *text : text.error().message;
  if (std::exchange(last_seen_, seen) != seen || std::exchange(last_tried_, seen) == seen) return;
  if (const Status adopted = adopt(text); adopted) {
    say::info("reloaded the accounts of {}", path_);
  } else {
    say::error("keeping the accounts as they were: {}", adopted.error().message);
  }
}

void LiveAccounts::watch() {
  watcher_.emplace(kPollInterval, [this] { poll(); });
}

std::shared_ptr<const broker::Accounts> LiveAccounts::current() const {
  const std::scoped_lock lock(mutex_);
  return accounts_;
}

http::Role LiveAccounts::role_of(std::string_view access_key, std::string_view secret_key) const {
  const auto accounts = current();
  const auto found = accounts->by_key.find(access_key);
  const bool known = found != accounts->by_key.end();
  if (!same_secret(secret_key, known ? found->second->secret_key : "") || !known) return http::Role::kUnknown;
  if (found->second->rank == broker::Rank::kAdmin) return http::Role::kOperator;
  return found->second->rank == broker::Rank::kReader ? http::Role::kReader : http::Role::kNone;
}

}  // namespace escrow::app
