#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

// The names that mean something to RocketMQ's clients and tools.
namespace escrow::broker::names {

constexpr std::string_view kTemplateTopic = "TBW102";
constexpr std::string_view kTraceTopic = "RMQ_SYS_TRACE_TOPIC";
constexpr std::string_view kParkedTopic = "TRANS_CHECK_MAX_TIME_TOPIC";
constexpr std::string_view kRetryPrefix = "%RETRY%";
constexpr std::string_view kDeadPrefix = "%DLQ%";

constexpr std::size_t kMaxTopic = 127;
constexpr std::size_t kMaxGroup = 255;

inline bool is_retry_topic(std::string_view topic) { return topic.starts_with(kRetryPrefix); }
inline bool is_dead_topic(std::string_view topic) { return topic.starts_with(kDeadPrefix); }
inline std::string retry_topic(std::string_view group) { return std::string(kRetryPrefix).append(group); }
inline std::string dead_topic(std::string_view group) { return std::string(kDeadPrefix).append(group); }
inline std::string reply_topic(std::string_view cluster) { return std::string(cluster).append("_REPLY_TOPIC"); }
inline std::string_view group_of_retry_topic(std::string_view topic) { return topic.substr(kRetryPrefix.size()); }
inline std::string_view group_of_dead_topic(std::string_view topic) { return topic.substr(kDeadPrefix.size()); }

// Upstream keeps its own state in these, so no application sends to them.
bool is_reserved_topic(std::string_view topic);
// mqadmin and the dashboards read as these groups.
bool is_tool_group(std::string_view group);

Status check_topic(std::string_view topic);
Status check_group(std::string_view group);

}  // namespace escrow::broker::names
