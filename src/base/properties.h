#pragma once

#include <string_view>

// A message's properties as RocketMQ packs them: name, 0x01, value, 0x02, where the last 0x02 may be missing.
// Escrow stores that text as it came, so the common path never unpacks it.
namespace escrow::properties {

constexpr std::string_view kUniqueKey = "UNIQ_KEY";
constexpr std::string_view kTag = "TAGS";
constexpr std::string_view kKeys = "KEYS";
constexpr std::string_view kTransactional = "TRAN_MSG";
constexpr std::string_view kProducerGroup = "PGROUP";
constexpr std::string_view kMessageGroup = "__SHARDINGKEY";
constexpr std::string_view kTimerMillis = "TIMER_DELAY_MS";
// Of a retry or a dead letter: the topic and the id of its first delivery.
constexpr std::string_view kFirstTopic = "RETRY_TOPIC";
constexpr std::string_view kFirstId = "ORIGIN_MESSAGE_ID";

// Escrow's own.
constexpr std::string_view kOrderKey = "ESCROW_ORDER_KEY";
constexpr std::string_view kDelayMillis = "ESCROW_DELAY_MS";
// Where each message goes, when one request carries several of a transaction.
constexpr std::string_view kPartTopic = "ESCROW_TOPIC";
constexpr std::string_view kPartQueue = "ESCROW_QUEUE";

// Calls `visit(name, value)` for each pair. Like the clients, it passes over a pair without a separator.
template <class Visit>
constexpr void for_each(std::string_view packed, Visit visit) {
  while (!packed.empty()) {
    const std::size_t end = packed.find('\x02');
    const std::string_view pair = packed.substr(0, end);
    if (const std::size_t split = pair.find('\x01'); split != std::string_view::npos) {
      visit(pair.substr(0, split), pair.substr(split + 1));
    }
    if (end == std::string_view::npos) return;
    packed.remove_prefix(end + 1);
  }
}

// The value of `name`, or empty. As in the clients, the last of several wins.
constexpr std::string_view find(std::string_view packed, std::string_view name) {
  std::string_view found;
  for_each(packed, [&](std::string_view key, std::string_view value) {
    if (key == name) found = value;
  });
  return found;
}

// Adds a pair to a std::string or Buffer that is empty or ends with a whole pair.
template <class Out>
void append(Out& out, std::string_view name, std::string_view value) {
  out.append(name);
  out.append(std::string_view("\x01"));
  out.append(value);
  out.append(std::string_view("\x02"));
}

}  // namespace escrow::properties
