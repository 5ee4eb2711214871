#include "remoting/handlers.h"
#include "remoting/shapes.h"

namespace escrow::remoting {
namespace {

using json::array;
using json::object;

json::Text group_config(const store::GroupConfig& group) {
  return object({{"brokerId", 0},
                 {"consumeBroadcastEnable", group.broadcast_enabled},
                 {"consumeEnable", group.consume_enabled},
                 {"consumeFromMinEnable", true},
                 {"consumeMessageOrderly", group.ordered},
                 {"groupName", group.name},
                 {"notifyConsumerIdsChangedEnable", true},
                 {"retryMaxTimes", group.max_retries},
                 {"retryQueueNums", group.retry_queues},
                 {"whichBrokerWhenConsumeSlowly", 1}});
}

json::Text connection_of(const broker::Client& client) {
  return object({{"clientAddr", client.address.text()},
                 {"clientId", client.name()},
                 {"language", client.language.empty() ? "OTHER" : client.language},
                 {"version", client.version}});
}

json::Text subscription_of(const std::string& topic, const broker::Interest& interest) {
  const broker::Filter filter = interest.filter ? *interest.filter : broker::Filter();
  return object({{"classFilterMode", false},
                 {"codeSet", array({})},
                 {"expressionType", filter.type()},
                 {"subString", interest.expression},
                 {"subVersion", interest.version},
                 {"tagsSet", array({filter.tags().begin(), filter.tags().end()})},
                 {"topic", topic}});
}

const char* name_of(store::StartPolicy policy) {
  if (policy == store::StartPolicy::kFirst) return "CONSUME_FROM_FIRST_OFFSET";
  return policy == store::StartPolicy::kTimestamp ? "CONSUME_FROM_TIMESTAMP" : "CONSUME_FROM_LAST_OFFSET";
}

}  // namespace

Status put_group(Request& request) {
  const auto parsed = json::Value::parse(request.frame.body);
  ESCROW_TRY(parsed);
  const json::Value& body = *parsed;
  const auto count = [&](const char* name, std::int64_t fallback) {
    return static_cast<std::uint16_t>(std::clamp<std::int64_t>(body[name].number(fallback), 0, 65535));
  };
  store::GroupConfig group{.name = body["groupName"].text()};
  group.consume_enabled = body["consumeEnable"].flag(group.consume_enabled);
  group.broadcast_enabled = body["consumeBroadcastEnable"].flag(group.broadcast_enabled);
  group.ordered = body["consumeMessageOrderly"].flag(group.ordered);
  group.retry_queues = count("retryQueueNums", group.retry_queues);
  group.max_retries = count("retryMaxTimes", group.max_retries);
  request.reply.done(request.broker.groups.put(std::move(group)));
  return {};
}

Status delete_group(Request& request) {
  const std::string_view name = request.text("groupName");
  ESCROW_TRY(request.valid());
  const bool clean = request.frame.fields.is_true("removeOffset") || request.frame.fields.is_true("cleanOffset");
  request.reply.done(request.broker.groups.remove(name, !clean));
  return {};
}

Status get_group(Request& request) {
  const auto group = request.broker.groups.get(request.text("group"));
  ESCROW_TRY(request.valid());
  ESCROW_TRY(group);
  request.reply.body(group_config((*group)->config).str());
  return {};
}

Status get_all_groups(Request& request) {
  json::Members groups;
  for (const auto& [name, group] : request.broker.context.catalog().groups()) {
    if (!group.config.deleted) groups.emplace_back(name, group_config(group.config));
  }
  request.reply.body(whole_table("subscriptionGroupTable", groups).str());
  return {};
}

Status groups_of_topic(Request& request) {
  const std::string_view topic = request.text("topic");
  ESCROW_TRY(request.valid());
  std::vector<json::Text> names;
  for (const auto& [name, group] : request.broker.context.catalog().groups()) {
    if (group.subscriptions.contains(topic)) names.emplace_back(name);
  }
  request.reply.body(object({{"groupList", array(names)}}).str());
  return {};
}

Status get_progress(Request& request) {
  const store::Group* group = request.broker.groups.find(request.text("consumerGroup"));
  ESCROW_TRY(request.valid());
  const broker::Context& context = request.broker.context;
  const std::string_view only = request.frame.fields.text("topic");
  const store::Group unknown;
  json::Members table;
  for (const auto& [name, subscription] : (group != nullptr ? *group : unknown).subscriptions) {
    const store::Topic* topic = request.broker.topics.find(name);
    if (topic == nullptr || (!only.empty() && only != name)) continue;
    for (store::QueueKey key{topic->config.id}; key.queue < topic->config.read_queues; ++key.queue) {
      const auto stored = group->offsets.find(key);
      const QueueOffset offset = stored == group->offsets.end() ? topic->queues[key.queue].begin : stored->second;
      table.emplace_back(message_queue(context, key), object({{"brokerOffset", topic->queues[key.queue].visible},
                                                              {"consumerOffset", offset},
                                                              {"lastTimestamp", time_before(context, key, offset)},
                                                              {"pullOffset", offset}}));
    }
  }
  request.reply.body(object({{"consumeTps", 0}, {"offsetTable", object(table)}}).str());
  return {};
}

Status reset_offsets(Request& request) {
  const auto unless_unset = [&](std::string_view name) {
    const auto value = request.optional_number(name);
    return value == -1 ? std::nullopt : value;
  };
  const auto time = unless_unset("timestamp");
  const broker::Reset command{
      .group = request.text("group"),
      .topic = request.text("topic"),
      .queue = unless_unset("queueId"),
      .offset = unless_unset("offset"),
      .time = time ? from_epoch_millis(*time) : kNever,
      .may_skip = request.frame.fields.is_true("isForce") || unless_unset("offset").has_value()};
  ESCROW_TRY(request.valid());
  const auto offsets = request.broker.progress.reset(command);
  ESCROW_TRY(offsets);
  json::Members table;
  for (const auto& [key, offset] : *offsets) table.emplace_back(message_queue(request.broker.context, key), offset);
  request.reply.body(object({{"offsetTable", object(table)}}).str(), When::kSettled);
  return {};
}

Status get_consumer_connections(Request& request) {
  const std::string_view group = request.text("consumerGroup");
  ESCROW_TRY(request.valid());
  const broker::Members::Roster& roster = request.broker.members.roster(group);
  if (roster.empty()) {
    request.reply.refuse(wire::ResultCode::kConsumerNotOnline,
                         fmt::format("consumer group '{}' is not online", excerpt(group)));
    return {};
  }
  std::vector<json::Text> connections;
  for (const auto& [connection, member] : roster)
    connections.push_back(connection_of(request.broker.clients.at(connection)));
  const broker::Member& newest = roster.rbegin()->second;
  json::Members subscriptions;
  for (const auto& [topic, interest] : newest.topics)
    subscriptions.emplace_back(topic, subscription_of(topic, interest));
  request.reply.body(object({{"connectionSet", array(connections)},
                             {"consumeFromWhere", name_of(newest.start)},
                             {"consumeType", newest.push ? "CONSUME_PASSIVELY" : "CONSUME_ACTIVELY"},
                             {"messageModel", newest.broadcast ? "BROADCASTING" : "CLUSTERING"},
                             {"subscriptionTable", object(subscriptions)}})
                         .str());
  return {};
}

Status get_producer_connections(Request& request) {
  const std::string_view group = request.text("producerGroup");
  ESCROW_TRY(request.valid());
  std::vector<json::Text> connections;
  for (const ConnectionId connection : request.broker.producers.members(group)) {
    connections.push_back(connection_of(request.broker.clients.at(connection)));
  }
  if (connections.empty()) return fail(Fault::kNotFound, "no producer of group '{}' is connected", excerpt(group));
  request.reply.body(object({{"connectionSet", array(connections)}}).str());
  return {};
}

}  // namespace escrow::remoting
