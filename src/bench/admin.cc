#include "bench/admin.h"

#include <nlohmann/json.hpp>

#include "bench/plan.h"

namespace escrow::bench {
namespace {

using nlohmann::json;
using wire::RequestCode;

Request heartbeat(const std::string& client_id, const json& producers, const json& consumers) {
  const json body = {{"clientID", client_id}, {"producerDataSet", producers}, {"consumerDataSet", consumers}};
  return {.code = RequestCode::kHeartBeat, .body = body.dump()};
}

json subscription(const std::string& topic, bool sql92, std::int64_t version) {
  return {
      {"topic", topic},
      {"expressionType", sql92 ? "SQL92" : "TAG"},
      {"subString", sql92 ? fmt::format("TAGS IS NOT NULL AND {} >= {}", kFilterProperty, kLeastMatchingAmount) : "*"},
      {"subVersion", version},
      {"tagsSet", json::array()},
      {"codeSet", json::array()},
      {"classFilterMode", false}};
}

Request route_request(std::string_view topic) {
  return {RequestCode::kGetRouteInfoByTopic, {{"topic", std::string(topic)}, {"acceptStandardJsonOnly", "true"}}};
}

}  // namespace

Result<Route> find_broker(const Options& options) {
  const std::unique_ptr<Network> network = Network::create(options);
  const Result<Connection*> connection = network->connect(options.namesrv);
  ESCROW_TRY(connection);
  Result<Reply> reply = network->demand(**connection, route_request(options.topic_name(0)));
  if (!reply) reply = network->demand(**connection, route_request(kTemplateTopic));
  ESCROW_TRY(reply);
  try {
    const json broker = json::parse(reply->body).at("brokerDatas").at(0);
    return Route{.broker_name = broker.at("brokerName"), .address = broker.at("brokerAddrs").at("0")};
  } catch (const json::exception& error) {
    return fail(Fault::kInvalid, "the route from {} names no master: {}", options.namesrv, error.what());
  }
}

Status create_topics(const Options& options, const Route& route) {
  const std::unique_ptr<Network> network = Network::create(options);
  const Result<Connection*> broker = network->connect(route.address);
  ESCROW_TRY(broker);
  for (std::uint32_t index = 0; index < options.topics; ++index) {
    Request create{RequestCode::kUpdateAndCreateTopic,
                   {{"topic", options.topic_name(index)},
                    {"defaultTopic", std::string(kTemplateTopic)},
                    {"readQueueNums", std::to_string(options.queues)},
                    {"writeQueueNums", std::to_string(options.queues)},
                    {"perm", "6"},
                    {"topicFilterType", "SINGLE_TAG"},
                    {"topicSysFlag", "0"},
                    {"order", "false"}}};
    // RocketMQ's proxy takes one type of message on a topic.
    if (!options.grpc.empty() && !options.plain) create.fields["attributes"] = "+message.type=TRANSACTION";
    ESCROW_TRY(network->demand(**broker, create));
  }
  // Nor does it create a group.
  if (!options.grpc.empty()) {
    const json group = {{"groupName", options.consumer_group()}};
    ESCROW_TRY(
        network->demand(**broker, {.code = RequestCode::kUpdateAndCreateSubscriptionGroup, .body = group.dump()}));
  }
  return {};
}

Result<QueueOffset> query_offset(Network& network, Connection& broker, RequestCode which, const Queue& queue) {
  Result<Reply> reply =
      network.demand(broker, {which, {{"topic", queue.topic}, {"queueId", std::to_string(queue.id)}}});
  ESCROW_TRY(reply);
  if (const auto offset = parse_integer<QueueOffset>(reply->fields["offset"])) return std::max<QueueOffset>(*offset, 0);
  return fail(Fault::kInvalid, "the answer to {} has no offset", name_of(which));
}

Request producer_heartbeat(const Options& options, const std::string& client_id) {
  return heartbeat(client_id, json::array({{{"groupName", options.producer_group()}}}), json::array());
}

Request consumer_heartbeat(const Options& options, const std::string& client_id, std::int64_t version) {
  json subscriptions = json::array({subscription(options.retry_topic(), false, version)});
  for (std::uint32_t index = 0; index < options.topics; ++index) {
    subscriptions.push_back(subscription(options.topic_name(index), options.sql92, version));
  }
  const json consumer = {{"groupName", options.consumer_group()},
                         {"consumeType", "CONSUME_PASSIVELY"},
                         {"messageModel", "CLUSTERING"},
                         {"consumeFromWhere", "CONSUME_FROM_LAST_OFFSET"},
                         {"unitMode", false},
                         {"subscriptionDataSet", subscriptions}};
  return heartbeat(client_id, json::array(), json::array({consumer}));
}

Request lock_request(RequestCode which, const Options& options, const Route& route, const std::string& client_id,
                     std::span<const Queue> queues) {
  json body = {{"consumerGroup", options.consumer_group()}, {"clientId", client_id}};
  for (const Queue& queue : queues) {
    body["mqSet"].push_back({{"topic", queue.topic}, {"brokerName", route.broker_name}, {"queueId", queue.id}});
  }
  return {.code = which, .body = body.dump()};
}

Status acquire_locks(Network& network, Connection& broker, const Request& request, std::size_t count) {
  const Result<Reply> reply = network.demand(broker, request);
  ESCROW_TRY(reply);
  const json body = json::parse(reply->body, nullptr, false);
  const std::size_t granted = body.contains("lockOKMQSet") ? body.at("lockOKMQSet").size() : 0;
  if (granted == count) return {};
  return fail(Fault::kConflict, "the broker locked {} of {} queues; another consumer may hold the rest", granted,
              count);
}

}  // namespace escrow::bench
