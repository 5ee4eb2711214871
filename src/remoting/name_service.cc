#include "broker/directory.h"
#include "remoting/handlers.h"
#include "remoting/shapes.h"

namespace escrow::remoting {
namespace {

using json::array;
using json::object;

// Every node takes clients for every shard, so each is named at the node that the client asked.
json::Text broker_data(const Request& request, const broker::Shard& shard) {
  const broker::Config& config = request.broker.context.config;
  const std::string own = request.session.route_address();
  const protocol::Address& address = request.session.address();
  const std::size_t port = address.port + (shard.number * address.shard_step) - (config.shard * address.shard_step);
  return object({{"brokerAddrs", object({{"0", fmt::format("{}:{}", own.substr(0, own.rfind(':')), port)}})},
                 {"brokerName", shard.broker_name},
                 {"cluster", config.cluster_name}});
}

}  // namespace

Status get_route(Request& request) {
  const std::string_view name = request.text("topic");
  ESCROW_TRY(request.valid());
  const auto route = route_of(request.broker.context, request.broker.topics, name);
  ESCROW_TRY(route);
  std::vector<json::Text> brokers;
  std::vector<json::Text> queues;
  for (const auto& [shard, topic] : *route) {
    brokers.push_back(broker_data(request, shard));
    queues.push_back(object({{"brokerName", shard.broker_name},
                             {"perm", permissions_of(topic)},
                             {"readQueueNums", topic.read_queues},
                             {"topicSysFlag", topic.sys_flag},
                             {"writeQueueNums", topic.write_queues}}));
  }
  request.reply.body(
      object({{"brokerDatas", array(brokers)}, {"filterServerTable", object({})}, {"queueDatas", array(queues)}})
          .str());
  return {};
}

Status get_cluster(Request& request) {
  json::Members brokers;
  std::vector<json::Text> names;
  for (const broker::Shard& shard : all_shards(request.broker.context)) {
    brokers.emplace_back(shard.broker_name, broker_data(request, shard));
    names.emplace_back(shard.broker_name);
  }
  const json::Text clusters = object({{request.broker.context.config.cluster_name, array(names)}});
  request.reply.body(object({{"brokerAddrTable", object(brokers)}, {"clusterAddrTable", clusters}}).str());
  return {};
}

Status list_topics(Request& request) {
  const std::vector<std::string> names = topics_of_all_shards(request.broker.context);
  request.reply.body(object({{"topicList", array({names.begin(), names.end()})}}).str());
  return {};
}

// `mqadmin updateTopic -o true` also records, in the name server's key-value table, which brokers hold an ordered
// topic. That follows from the topic, so the entry is derived, and writing it changes nothing.
Status order_config(Request& request) {
  const std::string_view space = request.text("namespace");
  const std::string_view key = request.text("key");
  ESCROW_TRY(request.valid());
  if (space != "ORDER_TOPIC_CONFIG") {
    return fail(Fault::kUnsupported, "there is no key-value table but ORDER_TOPIC_CONFIG");
  }
  std::string holders;
  if (const auto route = route_of(request.broker.context, request.broker.topics, key)) {
    for (const auto& [shard, topic] : *route) {
      if (topic.ordered)
        holders += fmt::format("{}{}:{}", holders.empty() ? "" : ";", shard.broker_name, topic.write_queues);
    }
  }
  if (request.frame.request() != wire::RequestCode::kGetKvConfig) {
    request.reply.done();
  } else if (holders.empty()) {
    request.reply.refuse(wire::ResultCode::kQueryNotFound, "no such ordered topic");
  } else {
    request.reply.send(When::kNow, wire::ResultCode::kSuccess, {},
                       [&](wire::FrameWriter& frame, Session&) { frame.field("value", holders); });
  }
  return {};
}

}  // namespace escrow::remoting
