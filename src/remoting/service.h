#pragma once

#include <absl/container/flat_hash_map.h>

#include <set>
#include <string>

#include "broker/broker.h"
#include "net/link.h"
#include "protocol/address.h"
#include "protocol/repeats.h"
#include "wire/frame.h"

namespace escrow::remoting {

class Session;

// RocketMQ's Remoting protocol, as name server and broker at once: every port serves every request.
class Service {
 public:
  Service(broker::Broker& broker, protocol::Address address) : broker_(broker), address_(std::move(address)) {}

  std::unique_ptr<net::Session> open(net::Link& link) { return open(link, address_); }
  // For a client that knows the broker by another address: that of the node which passes it through.
  std::unique_ptr<net::Session> open(net::Link& link, const protocol::Address& address);
  // Call after the broker's turn. Sends the replies whose records have settled.
  void turn();
  // Connections that close from now on leave no trace, so that a restart finds the groups as they were.
  void detach() { detached_ = true; }
  // Closes the connection, if it is one of this service's.
  void expel(ConnectionId id) const;

  [[nodiscard]] broker::Broker& broker() const { return broker_; }
  [[nodiscard]] Session* session(ConnectionId id) const;
  // Messages published and delivered per second, over the last few.
  [[nodiscard]] std::pair<double, double> rates() const { return rates_; }
  // True the first time for each subject. For subjects that clients can make up without end, use `refusals`.
  bool first_mention(const std::string& subject);

  // Memory that one request at a time uses.
  struct Scratch {
    wire::FrameParser parser;
    Buffer text;
    std::vector<broker::Send::Part> parts;
  } scratch;
  protocol::Repeats refusals;

 private:
  friend class Session;

  broker::Broker& broker_;
  const protocol::Address address_;
  absl::flat_hash_map<ConnectionId, Session*> sessions_;
  std::vector<ConnectionId> waiting_;  // Sessions with held replies or open calls.
  std::set<std::string> mentioned_;
  bool detached_ = false;

  Timestamp sampled_at_;
  broker::Counters sample_;
  std::pair<double, double> rates_;
};

}  // namespace escrow::remoting
