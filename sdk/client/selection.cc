#include "client/selection.h"

#include <algorithm>
#include <bit>

#include "client/split.h"

namespace escrow::client {

std::int32_t java_hash(std::string_view text) {
  std::uint32_t hash = 0;
  while (!text.empty()) {
    const auto lead = static_cast<std::uint8_t>(text.front());
    const int marks = std::countl_one(lead);
    const std::string_view character = text.substr(0, std::max(marks, 1));
    std::uint32_t point = lead & (0xFFU >> marks);
    for (const char next : character.substr(1)) point = (point << 6) | (static_cast<std::uint8_t>(next) & 0x3FU);
    text.remove_prefix(character.size());
    if (point > 0xFFFF) {  // Two UTF-16 units.
      hash = (31 * hash) + 0xD800 + ((point - 0x10000) >> 10);
      point = 0xDC00 + (point & 0x3FF);
    }
    hash = (31 * hash) + point;
  }
  return static_cast<std::int32_t>(hash);
}

std::pair<std::size_t, std::size_t> share_of(std::size_t queues, std::size_t members, std::size_t member) {
  const auto start = [&](std::size_t index) {
    return (index * (queues / members)) + std::min(index, queues % members);
  };
  return {start(member), start(member + 1)};
}

std::vector<std::string> tags_of(const Subscription& subscription) {
  if (!subscription.sql.empty() || trim(subscription.tags) == "*") return {};
  return split_list(subscription.tags, "||");
}

}  // namespace escrow::client
