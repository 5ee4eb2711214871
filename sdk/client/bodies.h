#pragma once

#include <escrow/consumer.h>

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The JSON bodies of requests and responses. This header keeps the JSON library out of every other file.
namespace escrow::client {

// A broker name's master, and its share of a topic.
struct Host {
  std::string name;
  std::string address;
  int read_queues = 0;   // 0 if the topic is not readable there.
  int write_queues = 0;  // Likewise.
};

using Route = std::vector<Host>;  // By name.

struct QueueName {
  std::string topic;
  std::string broker;
  int id = 0;

  auto operator<=>(const QueueName&) const = default;
};

// Each gives nothing for a malformed body.
std::optional<Route> parse_route(std::string_view body);
std::optional<Route> parse_cluster(std::string_view body);
std::optional<std::vector<std::string>> parse_members(std::string_view body);
std::optional<bool> parse_lock_granted(std::string_view body);

// An empty group joins none.
std::string producer_heartbeat(const std::string& client, const std::string& group);
std::string consumer_heartbeat(const std::string& client, const ConsumerOptions& options, std::int64_t version);
std::string filter_check(const std::string& client, const std::string& group, const Subscription& subscription);
std::string lock_request(const std::string& client, const std::string& group, const QueueName& queue);

}  // namespace escrow::client
