#include "support/sim_clients.h"

#include <stdexcept>

#include "base/properties.h"
#include "wire/message_record.h"

namespace escrow::testing {
namespace {

using std::to_string;
using wire::RequestCode;
using wire::ResultCode;

Received succeeded(Received reply) {
  if (reply.result() != ResultCode::kSuccess) throw std::runtime_error(fmt::format("{}: {}", reply.code, reply.remark));
  return reply;
}

int queues_of(SimConnection& link, const std::string& topic) {
  const Received route = link.call(RequestCode::kGetRouteInfoByTopic, {{"topic", topic}});
  constexpr std::string_view kCount = "\"readQueueNums\":";
  return route.code == 0 ? std::stoi(route.body.substr(route.body.find(kCount) + kCount.size())) : 0;
}

// Returns the offset that it reached.
QueueOffset pull_to_end(SimConnection& link, Fields fields, std::vector<SimMessage>& into) {
  for (;;) {
    Received reply = link.call(RequestCode::kPullMessage, fields);
    if (!reply.fields.contains("nextBeginOffset")) reply = succeeded(reply);
    for (SimMessage& message : messages_in(reply.body)) into.push_back(std::move(message));
    if (reply.result() == ResultCode::kPullNotFound) return reply.number("nextBeginOffset");
    fields["queueOffset"] = reply.fields.at("nextBeginOffset");
  }
}

}  // namespace

std::vector<SimMessage> messages_in(std::string_view records) {
  std::vector<SimMessage> messages;
  while (!records.empty()) {
    const wire::MessageRecord record = *wire::parse_record(records);
    SimMessage& message = messages.emplace_back(
        SimMessage{std::string(record.topic), record.queue_id, record.queue_offset, record.commit_log_offset,
                   record.reconsume_count, record.sys_flag, record.stored_at, std::string(record.body)});
    properties::for_each(record.properties, [&](std::string_view name, std::string_view value) {
      message.properties[std::string(name)] = value;
    });
  }
  return messages;
}

std::vector<std::string> bodies_of(const std::vector<SimMessage>& messages) {
  std::vector<std::string> bodies;
  bodies.reserve(messages.size());
  for (const SimMessage& message : messages) bodies.push_back(message.body);
  return bodies;
}

SimProducer::SimProducer(SimNode& node, std::string group_name)
    : group(std::move(group_name)), link(&node.connect()), node_(node) {}

Fields SimProducer::send_fields(const std::string& topic, Fields properties, int queue) {
  static std::uint64_t keys_made = 0;
  properties.try_emplace("UNIQ_KEY", fmt::format("{:032X}", ++keys_made));
  std::string packed;
  for (const auto& [name, value] : properties) properties::append(packed, name, value);
  return {{"a", group},
          {"b", topic},
          {"c", "TBW102"},
          {"d", "4"},
          {"e", to_string(queue)},
          {"f", "0"},
          {"g", to_string(epoch_millis(node_.now))},
          {"h", "0"},
          {"i", packed}};
}

Fields SimProducer::half_fields(const std::string& topic, Fields properties, int queue) {
  properties.insert({{"TRAN_MSG", "true"}, {"PGROUP", group}});
  Fields fields = send_fields(topic, std::move(properties), queue);
  fields["f"] = "4";
  return fields;
}

Received SimProducer::send(const std::string& topic, std::string_view body, Fields properties, int queue) {
  return link->call(RequestCode::kSendMessageV2, send_fields(topic, std::move(properties), queue), body);
}

SimHalf SimProducer::send_half(const std::string& topic, std::string_view body, Fields properties, int queue) {
  const Fields fields = half_fields(topic, std::move(properties), queue);
  return half_of(fields, succeeded(link->call(RequestCode::kSendMessageV2, fields, body)));
}

SimHalf SimProducer::half_of(const Fields& sent, const Received& reply) {
  return {reply.number("queueOffset"), wire::parse_offset_id(reply.fields.at("msgId"))->commit_log_offset,
          std::string(properties::find(sent.at("i"), properties::kUniqueKey))};
}

Fields SimProducer::end_fields(const SimHalf& half, Say verdict, bool from_check) const {
  return {{"producerGroup", group},
          {"tranStateTableOffset", to_string(half.txn)},
          {"commitLogOffset", to_string(half.id)},
          {"commitOrRollback", to_string(static_cast<int>(verdict))},
          {"fromTransactionCheck", from_check ? "true" : "false"},
          {"msgId", half.unique_key}};
}

ResultCode SimProducer::end(const SimHalf& half, Say verdict) {
  return link->call(RequestCode::kEndTransaction, end_fields(half, verdict)).result();
}

ResultCode SimProducer::answer_check(const SimHalf& half, Say verdict) {
  return link->call(RequestCode::kEndTransaction, end_fields(half, verdict, true)).result();
}

std::vector<SimCheck> SimProducer::take_checks() {
  std::vector<SimCheck> checks;
  for (const Received& request : std::exchange(link->requests, {})) {
    if (request.request() != RequestCode::kCheckTransactionState) continue;
    const SimMessage message = messages_in(request.body).at(0);
    checks.push_back(
        {{request.number("tranStateTableOffset"), request.number("commitLogOffset"), message.properties.at("UNIQ_KEY")},
         message,
         request.at});
  }
  return checks;
}

void SimProducer::heartbeat() {
  succeeded(link->call(RequestCode::kHeartBeat, {},
                       fmt::format(R"({{"clientID":"{0}-client","producerDataSet":[{{"groupName":"{0}"}}]}})", group)));
}

void SimProducer::reconnect() {
  link->close();
  link = &node_.connect();
}

SimConsumer::SimConsumer(SimNode& node, std::string group_name, std::string id)
    : group(std::move(group_name)), client_id(std::move(id)), link(&node.connect()), node_(node) {}

void SimConsumer::subscribe(const std::string& topic, const std::string& expression, const std::string& type) {
  subscriptions[topic] = {expression, type};
  heartbeat();
}

void SimConsumer::heartbeat() {
  std::string list;
  for (const auto& [topic, filter] : subscriptions) {
    list += fmt::format(R"({}{{"topic":"{}","subString":"{}","expressionType":"{}","subVersion":1}})",
                        list.empty() ? "" : ",", topic, filter.first, filter.second);
  }
  succeeded(link->call(RequestCode::kHeartBeat, {},
                       fmt::format(R"({{"clientID":"{}","consumerDataSet":[{{"groupName":"{}","consumeType":"{}",)"
                                   R"("messageModel":"{}","consumeFromWhere":"{}","subscriptionDataSet":[{}]}}]}})",
                                   client_id, group, consume_type, model, start, list)));
}

void SimConsumer::reconnect() {
  link->close();
  link = &node_.connect();
}

Fields SimConsumer::pull_fields(const std::string& topic, int queue, QueueOffset offset, Millis wait) const {
  return {{"consumerGroup", group},
          {"topic", topic},
          {"queueId", to_string(queue)},
          {"queueOffset", to_string(offset)},
          {"maxMsgNums", "32"},
          {"sysFlag", wait > Millis(0) ? "2" : "0"},
          {"commitOffset", "0"},
          {"suspendTimeoutMillis", to_string(wait.count())},
          {"subVersion", "1"}};
}

Received SimConsumer::pull(const std::string& topic, int queue, QueueOffset offset) {
  return link->call(RequestCode::kPullMessage, pull_fields(topic, queue, offset));
}

Received SimConsumer::query_offset(const std::string& topic, int queue) {
  return link->call(RequestCode::kQueryConsumerOffset,
                    {{"consumerGroup", group}, {"topic", topic}, {"queueId", to_string(queue)}});
}

void SimConsumer::commit(const std::string& topic, int queue, QueueOffset offset) {
  succeeded(link->call(RequestCode::kUpdateConsumerOffset, {{"consumerGroup", group},
                                                            {"topic", topic},
                                                            {"queueId", to_string(queue)},
                                                            {"commitOffset", to_string(offset)}}));
}

std::vector<SimMessage> SimConsumer::consume(const std::string& topic) {
  std::vector<SimMessage> messages;
  for (int queue = 0, count = queues_of(*link, topic); queue < count; ++queue) {
    const QueueOffset from = succeeded(query_offset(topic, queue)).number("offset");
    commit(topic, queue, pull_to_end(*link, pull_fields(topic, queue, from), messages));
  }
  return messages;
}

Received SimConsumer::send_back(const SimMessage& message, int max_retries, int delay_level) {
  return link->call(RequestCode::kConsumerSendMsgBack, {{"group", group},
                                                        {"offset", to_string(message.id)},
                                                        {"delayLevel", to_string(delay_level)},
                                                        {"maxReconsumeTimes", to_string(max_retries)}});
}

std::vector<SimMessage> read_topic(SimNode& node, const std::string& topic) {
  const SimConsumer tool(node, "TOOLS_CONSUMER");
  std::vector<SimMessage> messages;
  for (int queue = 0, count = queues_of(*tool.link, topic); queue < count; ++queue) {
    Fields fields = tool.pull_fields(topic, queue, 0);
    fields["sysFlag"] = "4";
    fields["subscription"] = "*";
    pull_to_end(*tool.link, fields, messages);
  }
  tool.link->close();
  return messages;
}

void create_topic(SimNode& node, const std::string& topic, int queues) {
  SimConnection& admin = node.connect();
  succeeded(admin.call(
      RequestCode::kUpdateAndCreateTopic,
      {{"topic", topic}, {"readQueueNums", to_string(queues)}, {"writeQueueNums", to_string(queues)}, {"perm", "6"}}));
  admin.close();
}

}  // namespace escrow::testing
