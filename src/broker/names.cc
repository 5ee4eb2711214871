#include "broker/names.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace escrow::broker::names {
namespace {

Status check(std::string_view kind, std::string_view name, std::size_t max_size) {
  if (name.empty()) return fail(Fault::kInvalid, "the {} name is empty", kind);
  if (name.size() > max_size) {
    return fail(Fault::kInvalid, "the {} name '{}' has {} characters, and the limit is {}", kind, excerpt(name),
                name.size(), max_size);
  }
  const auto allowed = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '-' ||
           c == '%' || c == '|';
  };
  if (std::ranges::all_of(name, allowed)) return {};
  return fail(Fault::kInvalid, "the {} name '{}' has illegal characters: use only A-Z a-z 0-9 _ - % |", kind,
              excerpt(name));
}

}  // namespace

bool is_reserved_topic(std::string_view topic) {
  static constexpr std::array<std::string_view, 7> kReserved{
      "SCHEDULE_TOPIC_XXXX", "RMQ_SYS_TRANS_HALF_TOPIC", "RMQ_SYS_TRANS_OP_HALF_TOPIC",
      "SELF_TEST_TOPIC",     "OFFSET_MOVED_EVENT",       kParkedTopic,
      kTemplateTopic};
  return std::ranges::find(kReserved, topic) != kReserved.end();
}

bool is_tool_group(std::string_view group) {
  return group == "TOOLS_CONSUMER" || group == "SELF_TEST_C_GROUP" || group.starts_with("CID_RMQ_SYS_");
}

Status check_topic(std::string_view topic) {
  if (is_retry_topic(topic)) return check_group(group_of_retry_topic(topic));
  if (is_dead_topic(topic)) return check_group(group_of_dead_topic(topic));
  return check("topic", topic, kMaxTopic);
}

Status check_group(std::string_view group) { return check("group", group, kMaxGroup); }

}  // namespace escrow::broker::names
