#pragma once

#include <escrow/consumer.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Who gets which message, computed as the Java client does, so that both can share a topic and a group.
namespace escrow::client {

// Java's `String.hashCode` of UTF-8 text.
std::int32_t java_hash(std::string_view text);

// The first and one past the last of the sorted queues that fall to `member` of the sorted members.
std::pair<std::size_t, std::size_t> share_of(std::size_t queues, std::size_t members, std::size_t member);

// The tags that a subscription is limited to, if it is.
std::vector<std::string> tags_of(const Subscription& subscription);

inline const char* type_of(const Subscription& subscription) { return subscription.sql.empty() ? "TAG" : "SQL92"; }
inline const std::string& expression_of(const Subscription& subscription) {
  return subscription.sql.empty() ? subscription.tags : subscription.sql;
}

}  // namespace escrow::client
