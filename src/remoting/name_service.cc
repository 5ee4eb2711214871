#include "remoting/handlers.h"
#include "remoting/shapes.h"

namespace escrow::remoting {
namespace {

using json::array;
using json::object;

json::Text broker_data(const Request& request) {
  const broker::Config& config = request.broker.context.config;
  return object({{"brokerAddrs", object({{"0", request.session.route_address()}})},
                 {"brokerName", config.broker_name},
                 {"cluster", config.cluster_name}});
}

}  // namespace

Status get_route(Request& request) {
  const std::string_view name = request.text("topic");
  ESCROW_TRY(request.valid());
  const auto topic = request.broker.topics.route(name);
  ESCROW_TRY(topic);
  const json::Text queues = object({{"brokerName", request.broker.context.config.broker_name},
                                    {"perm", permissions_of(*topic)},
                                    {"readQueueNums", topic->read_queues},
                                    {"topicSysFlag", topic->sys_flag},
                                    {"writeQueueNums", topic->write_queues}});
  request.reply.body(object({{"brokerDatas", array({broker_data(request)})},
                             {"filterServerTable", object({})},
                             {"queueDatas", array({queues})}})
                         .str());
  return {};
}

Status get_cluster(Request& request) {
  const broker::Config& config = request.broker.context.config;
  request.reply.body(object({{"brokerAddrTable", object({{config.broker_name, broker_data(request)}})},
                             {"clusterAddrTable", object({{config.cluster_name, array({config.broker_name})}})}})
                         .str());
  return {};
}

Status list_topics(Request& request) {
  std::vector<json::Text> names;
  for (const store::Topic& topic : request.broker.context.catalog().topics()) {
    if (!topic.config.deleted) names.emplace_back(topic.config.name);
  }
  request.reply.body(object({{"topicList", array(names)}}).str());
  return {};
}

// `mqadmin updateTopic -o true` also records, in the name server's key-value table, which brokers hold an ordered
// topic. With one broker that follows from the topic, so the entry is derived, and writing it changes nothing.
Status order_config(Request& request) {
  const std::string_view space = request.text("namespace");
  const std::string_view key = request.text("key");
  ESCROW_TRY(request.valid());
  if (space != "ORDER_TOPIC_CONFIG") {
    return fail(Fault::kUnsupported, "there is no key-value table but ORDER_TOPIC_CONFIG");
  }
  const store::Topic* topic = request.broker.topics.find(key);
  if (request.frame.request() != wire::RequestCode::kGetKvConfig) {
    request.reply.done();
  } else if (topic == nullptr || !topic->config.ordered) {
    request.reply.refuse(wire::ResultCode::kQueryNotFound, "no such ordered topic");
  } else {
    request.reply.send(When::kNow, wire::ResultCode::kSuccess, {}, [&](wire::FrameWriter& frame, Session&) {
      frame.field("value", fmt::format("{}:{}", request.broker.context.config.broker_name, topic->config.write_queues));
    });
  }
  return {};
}

}  // namespace escrow::remoting
