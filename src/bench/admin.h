#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "base/ids.h"
#include "bench/network.h"
#include "bench/options.h"

// The requests around the load: routes, topics, heartbeats and locks.
namespace escrow::bench {

constexpr std::string_view kTemplateTopic = "TBW102";

struct Route {
  std::string broker_name;
  std::string address;
};

struct Queue {
  std::string topic;
  std::uint32_t id = 0;
};

// These two hang up when they are done: a server closes an idle connection, and that would end a long run.
// The broker is the first master that serves the run's first topic, or that would create it.
Result<Route> find_broker(const Options& options);
Status create_topics(const Options& options, const Route& route);

// `which` is kGetMinOffset or kGetMaxOffset.
Result<QueueOffset> query_offset(Network& network, Connection& broker, wire::RequestCode which, const Queue& queue);

Request producer_heartbeat(const Options& options, const std::string& client_id);
Request consumer_heartbeat(const Options& options, const std::string& client_id, std::int64_t version);

// `which` is kLockBatchMq or kUnlockBatchMq.
Request lock_request(wire::RequestCode which, const Options& options, const Route& route, const std::string& client_id,
                     std::span<const Queue> queues);
// Fails unless the broker grants all `count` queues of the request.
Status acquire_locks(Network& network, Connection& broker, const Request& request, std::size_t count);

}  // namespace escrow::bench
