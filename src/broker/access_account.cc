#include "broker/access_account.h"

#include <algorithm>

#include "base/text.h"
#include "broker/names.h"

namespace escrow::broker {
namespace {

Rights in_common(Rights a, Rights b) { return static_cast<Rights>(static_cast<int>(a) & static_cast<int>(b)); }

}  // namespace

Rights RightsTable::of(std::string_view name) const {
  const auto found = by_name.find(name);
  return found == by_name.end() ? by_default : found->second;
}

bool RightsTable::includes(const RightsTable& other) const {
  const auto kept = [&](const auto& named) {
    const Rights theirs = other.of(named.first);
    return in_common(of(named.first), theirs) == theirs;
  };
  return in_common(by_default, other.by_default) == other.by_default && std::ranges::all_of(by_name, kept) &&
         std::ranges::all_of(other.by_name, kept);
}

bool Account::includes(const Account& other) const {
  return rank >= other.rank && topics.includes(other.topics) && groups.includes(other.groups);
}

Status Caller::on_topic(std::string_view topic, Rights any_of) const {
  if (!account_) return {};
  if (names::is_retry_topic(topic)) return may_join(names::group_of_retry_topic(topic));
  // It lists undecided messages of every topic, so a right on topics in general must not open it.
  if (topic == names::kParkedTopic) return may_act_as(Rank::kReader);
  if (in_common(account_->topics.of(topic), any_of) != Rights::kNone) return {};
  const std::string_view one = any_of == Rights::kPublish ? "PUB" : "SUB";
  return fail(Fault::kForbidden, "account '{}' lacks the right {} on topic '{}'", account_->access_key,
              any_of == Rights::kBoth ? "PUB or SUB" : one, excerpt(topic));
}

Status Caller::may_join(std::string_view group) const {
  if (!account_ || in_common(account_->groups.of(group), Rights::kSubscribe) != Rights::kNone) return {};
  return fail(Fault::kForbidden, "account '{}' lacks the right SUB on group '{}'", account_->access_key,
              excerpt(group));
}

Status Caller::may_consume(std::string_view group, std::string_view topic) const {
  ESCROW_TRY(may_join(group));
  return may_read(topic);
}

Status Caller::may_act_as(Rank rank) const {
  if (!account_ || account_->rank >= rank) return {};
  return fail(Fault::kForbidden, "account '{}' needs {} for this", account_->access_key,
              rank == Rank::kAdmin ? "admin: true" : "admin: true or readOnly: true");
}

}  // namespace escrow::broker
