#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/endpoint.h"
#include "base/ids.h"

// What the nodes of a cluster agree on. etcd holds it.
namespace escrow::cluster {

using ClusterId = Id<struct ClusterIdTag>;  // Random.
using ReplicaId = Id<struct ReplicaIdTag>;  // Random, and new whenever a node's copy of a log starts from nothing.
using Epoch = Id<struct EpochTag>;          // One leader's term. A leader that restarts takes a new one.
using Version = Id<struct VersionTag>;      // Rises with each change of a shard's state. Zero before the first.

struct Member {
  std::string node;
  ReplicaId replica;

  auto operator<=>(const Member&) const = default;
  static void fields(auto& self, auto& io) { io(self.node, self.replica); }
};

// One key in etcd, changed only by compare-and-swap.
struct ShardState {
  Epoch epoch;
  Member leader;
  std::vector<Member> in_sync;     // Sorted, with the leader. Each holds all that has ever been acknowledged.
  std::vector<std::string> nodes;  // Sorted. Those that are to keep a replica.

  [[nodiscard]] bool is_in_sync(const Member& member) const { return std::ranges::binary_search(in_sync, member); }
  [[nodiscard]] bool is_placed_on(const std::string& node) const { return std::ranges::binary_search(nodes, node); }
  bool operator==(const ShardState&) const = default;
};

struct Shard {
  Version version;
  ShardState state;
  std::string transfer_to;  // The node that an operator has asked the leader of this epoch to hand over to.
};

// The ports are those of shard 0. Each further shard's lie `shard_step` higher.
struct NodeInfo {
  Endpoint address;  // Where peers reach it: brokerIP2 and haListenPort.
  std::uint16_t shard_step = 0;
  std::uint16_t http_port = 0;  // Zero for off.
  bool https = false;
  std::uint32_t replicas = 0;  // These two are its settings, which count while it leads.
  std::uint32_t min_in_sync = 0;
  std::string release;

  bool alive = false;  // It holds a lease. That guides placement, and safety never rests on it.
  bool draining = false;

  [[nodiscard]] std::uint16_t port_of(std::uint16_t first, std::size_t shard) const {
    return static_cast<std::uint16_t>(first + (shard * shard_step));
  }
  [[nodiscard]] Endpoint address_of(std::size_t shard) const {
    return {address.bytes, address.is_v6, port_of(address.port, shard)};
  }
};

// A topic on one shard, as routes name it.
struct Listing {
  std::uint16_t read_queues = 0;
  std::uint16_t write_queues = 0;
  bool readable = true;
  bool writable = true;
  bool ordered = false;

  bool operator==(const Listing&) const = default;
};
using Listings = std::map<std::string, Listing, std::less<>>;

struct View {
  ClusterId cluster;
  std::vector<Shard> shards;  // Their number only grows, and so does the version of each.
  std::map<std::string, NodeInfo> nodes;
  std::vector<std::shared_ptr<const Listings>> topics;  // By shard, never null. Empty while there is one shard.
  std::string trouble;                                  // Why etcd cannot be reached just now, or empty.

  [[nodiscard]] const NodeInfo* node(const std::string& name) const {
    const auto found = nodes.find(name);
    return found == nodes.end() ? nullptr : &found->second;
  }
};

// The seam for etcd. Any thread may call it, and no call waits.
class Coordinator {
 public:
  virtual ~Coordinator() = default;

  // The latest that is known, which may be arbitrarily old. The pointer changes only when the view does.
  [[nodiscard]] virtual std::shared_ptr<const View> view() const = 0;

  // Tries once to replace the shard's state, if it still has that version. It may take effect at any later time, or
  // never, and only the view tells. A proposal that has not been sent yet gives way to the next for its shard.
  virtual void propose(std::size_t shard, Version version, ShardState next) = 0;
};

}  // namespace escrow::cluster
