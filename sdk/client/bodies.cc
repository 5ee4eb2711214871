#include "client/bodies.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "client/selection.h"

namespace escrow::client {
namespace {

using Json = nlohmann::json;

constexpr int kReadable = 4;
constexpr int kWritable = 2;
constexpr int kMostQueues = 65536;  // Bounds what a broken route can make a consumer allocate.

// RocketMQ leaves the keys of `brokerAddrs` bare, as in `{0:"a:1"}`.
std::string with_quoted_keys(std::string_view text) {
  std::string standard;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    standard += c;
    if (in_string && c == '\\') standard += text.substr(++at, 1);
    if (c == '"') in_string = !in_string;
    if (in_string || (c != '{' && c != ',')) continue;
    const std::size_t end = text.find_first_not_of("0123456789", at + 1);
    if (end == at + 1 || end == std::string_view::npos || text[end] != ':') continue;
    standard.append("\"").append(text.substr(at + 1, end - at - 1)).append("\"");
    at = end - 1;
  }
  return standard;
}

template <class Read>
auto parse(std::string_view body, Read read) -> std::optional<decltype(read(Json()))> {
  try {
    return read(Json::parse(with_quoted_keys(body)));
  } catch (const Json::exception&) {
    return {};
  }
}

// Leaves out broker names that have no master.
Route masters_in(const Json& brokers) {
  Route route;
  for (const Json& broker : brokers) {
    const std::string address = broker.at("brokerAddrs").value("0", "");
    if (!address.empty()) route.push_back({broker.at("brokerName").get<std::string>(), address});
  }
  std::ranges::sort(route, {}, &Host::name);
  return route;
}

std::string text_of(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

// A Java member of the group pulls without a filter, and RocketMQ then applies the newest member's `codeSet`.
Json describe(const Subscription& subscription, std::int64_t version) {
  const std::vector<std::string> tags = tags_of(subscription);
  std::vector<std::int32_t> codes(tags.size());
  std::ranges::transform(tags, codes.begin(), java_hash);
  return {{"topic", subscription.topic},
          {"subString", expression_of(subscription)},
          {"expressionType", type_of(subscription)},
          {"tagsSet", tags},
          {"codeSet", codes},
          {"subVersion", version},
          {"classFilterMode", false}};
}

}  // namespace

std::optional<Route> parse_route(std::string_view body) {
  return parse(body, [](const Json& data) {
    Route route = masters_in(data.at("brokerDatas"));
    for (const Json& queues : data.at("queueDatas")) {
      const auto host = std::ranges::find(route, queues.at("brokerName").get<std::string>(), &Host::name);
      if (host == route.end()) continue;
      const auto count = [&](int right, const char* name) {
        return (queues.at("perm").get<int>() & right) == 0 ? 0 : std::clamp(queues.at(name).get<int>(), 0, kMostQueues);
      };
      host->read_queues = count(kReadable, "readQueueNums");
      host->write_queues = count(kWritable, "writeQueueNums");
    }
    return route;
  });
}

std::optional<Route> parse_cluster(std::string_view body) {
  return parse(body, [](const Json& data) { return masters_in(data.at("brokerAddrTable")); });
}

std::optional<std::vector<std::string>> parse_members(std::string_view body) {
  return parse(body, [](const Json& data) { return data.at("consumerIdList").get<std::vector<std::string>>(); });
}

std::optional<bool> parse_lock_granted(std::string_view body) {
  return parse(body, [](const Json& data) { return !data.at("lockOKMQSet").empty(); });
}

std::string producer_heartbeat(const std::string& client, const std::string& group) {
  Json producers = Json::array();
  if (!group.empty()) producers.push_back({{"groupName", group}});
  return text_of({{"clientID", client}, {"producerDataSet", producers}, {"consumerDataSet", Json::array()}});
}

std::string consumer_heartbeat(const std::string& client, const ConsumerOptions& options, std::int64_t version) {
  Json subscriptions = Json::array();
  for (const Subscription& subscription : options.subscriptions)
    subscriptions.push_back(describe(subscription, version));
  const bool first = options.start_from == StartFrom::kFirst;
  const Json member{{"groupName", options.group},
                    {"consumeType", "CONSUME_PASSIVELY"},
                    {"messageModel", "CLUSTERING"},
                    {"consumeFromWhere", first ? "CONSUME_FROM_FIRST_OFFSET" : "CONSUME_FROM_LAST_OFFSET"},
                    {"subscriptionDataSet", subscriptions}};
  return text_of(
      {{"clientID", client}, {"producerDataSet", Json::array()}, {"consumerDataSet", Json::array({member})}});
}

std::string filter_check(const std::string& client, const std::string& group, const Subscription& subscription) {
  return text_of({{"clientId", client}, {"group", group}, {"subscriptionData", describe(subscription, 0)}});
}

std::string lock_request(const std::string& client, const std::string& group, const QueueName& queue) {
  const Json name{{"topic", queue.topic}, {"brokerName", queue.broker}, {"queueId", queue.id}};
  return text_of({{"clientId", client}, {"consumerGroup", group}, {"mqSet", Json::array({name})}});
}

}  // namespace escrow::client
