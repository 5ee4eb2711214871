#pragma once

#include "broker/context.h"
#include "remoting/json.h"

// Pieces that several bodies share.
namespace escrow::remoting {

constexpr int kReadPermission = 4;
constexpr int kWritePermission = 2;
constexpr int kInheritPermission = 1;

inline int permissions_of(const store::TopicConfig& topic) {
  return (topic.readable ? kReadPermission : 0) | (topic.writable ? kWritePermission : 0) |
         (topic.inheritable ? kInheritPermission : 0);
}

inline json::Text message_queue(std::string_view broker_name, std::string_view topic, int queue) {
  return json::object({{"brokerName", broker_name}, {"queueId", queue}, {"topic", topic}});
}

inline json::Text message_queue(const broker::Context& context, store::QueueKey key) {
  return message_queue(context.config.broker_name, context.catalog().topic(key.topic).config.name, key.queue);
}

// When the message before `offset` was stored, or 0.
inline std::int64_t time_before(const broker::Context& context, store::QueueKey key, QueueOffset offset) {
  const store::Queue& queue = context.catalog().queue(key);
  return offset > queue.begin && offset <= queue.visible ? epoch_millis(context.store.entry(key, offset - 1).time) : 0;
}

// Tools page through a table until its version holds still. Ours always comes whole.
inline json::Text whole_table(std::string_view name, const json::Members& rows) {
  return json::object({{"dataVersion", json::object({{"counter", 0}, {"stateVersion", 0}, {"timestamp", 0}})},
                       {name, json::object(rows)}});
}

}  // namespace escrow::remoting
