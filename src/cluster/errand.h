#pragma once

#include "cluster/view.h"

namespace escrow::cluster {

enum class Port : std::uint8_t { kNameServer, kRemoting, kGrpc };

// A client's connection, as the node that accepted it sees it.
struct Caller {
  Port port = Port::kRemoting;
  Endpoint remote;
  Endpoint local;
  // For routes: that node's brokerIP1, its port for this protocol on shard 0, and its shardPortStep.
  std::string host;
  std::uint16_t first_port = 0;
  std::uint16_t shard_step = 0;

  static void fields(auto& self, auto& io) {
    io(self.port, self.host, self.first_port, self.shard_step);
    for (auto* endpoint : {&self.remote, &self.local}) {
      for (auto& byte : endpoint->bytes) io(byte);
      io(endpoint->is_v6, endpoint->port);
    }
  }
};

// Why one node dials another.
struct Errand {
  enum class Purpose : std::uint8_t {
    kReplication,
    kPassThrough,  // Of `caller`, to the leader of `epoch`.
    kFarewell,     // The node is stopping, and wants back the clients that it passes through.
  };

  Purpose purpose = Purpose::kReplication;
  std::size_t shard = 0;
  std::string from;
  Epoch epoch;
  Caller caller;

  static void fields(auto& self, auto& io) { io(self.purpose, self.shard, self.from, self.epoch, self.caller); }
};

}  // namespace escrow::cluster
