#include "etcd/operations.h"

#include "base/text.h"

namespace escrow::etcd::operations {
namespace {

constexpr std::chrono::seconds kTransferLife{5};

Status check_known(const State& state, const std::string& node) {
  if (state.nodes.contains(node)) return {};
  return fail(Fault::kNotFound, "the cluster has no node '{}'", excerpt(node));
}

bool has_in_sync(const cluster::ShardState& shard, const std::string& node) {
  return std::ranges::find(shard.in_sync, node, &cluster::Member::node) != shard.in_sync.end();
}

Status check_successor(const State& state, std::size_t shard, const std::string& node) {
  if (shard >= state.shards.size()) return fail(Fault::kNotFound, "the cluster has no shard {}", shard);
  ESCROW_TRY(check_known(state, node));
  const cluster::ShardState& present = state.shards[shard].state;
  if (present.leader.node == node) return fail(Fault::kConflict, "node '{}' already leads shard {}", node, shard);
  if (!has_in_sync(present, node)) return fail(Fault::kConflict, "node '{}' is not in sync on shard {}", node, shard);
  if (state.nodes.at(node).info.draining) return fail(Fault::kConflict, "node '{}' is draining", node);
  return {};
}

}  // namespace

Status request_transfer(Gateway& gateway, Mirror& mirror, std::size_t shard, const std::string& node) {
  const auto first = mirror.state();
  ESCROW_TRY(check_successor(*first, shard, node));
  const Transfer transfer{first->shards[shard].state.epoch, node};
  const Result<LeaseId> lease = grant_lease(gateway, kTransferLife);
  ESCROW_TRY(lease);
  const Layout& layout = mirror.layout();
  return update(gateway, mirror, [&](const State& state) -> Result<Change> {
    if (const cluster::ShardState& present = state.shards[shard].state; present.epoch != transfer.epoch) {
      if (present.leader.node == node) return Change{};
      return fail(Fault::kConflict, "shard {} has just changed its leader; try again", shard);
    }
    ESCROW_TRY(check_successor(state, shard, node));
    return Change{{state.unchanged(layout.shard(shard)), state.unchanged(layout.transfer(shard))},
                  {{layout.transfer(shard), encode(transfer), *lease}}};
  });
}

Status set_draining(Gateway& gateway, Mirror& mirror, const std::string& node, bool draining) {
  const Layout& layout = mirror.layout();
  return update(gateway, mirror, [&](const State& state) -> Result<Change> {
    ESCROW_TRY(check_known(state, node));
    if (state.nodes.at(node).info.draining == draining) return Change{};
    return Change{{state.unchanged(layout.node(node)), state.unchanged(layout.draining(node))},
                  {{layout.draining(node), draining ? std::optional<std::string>("") : std::nullopt}}};
  });
}

Status remove_node(Gateway& gateway, Mirror& mirror, const std::string& node) {
  ESCROW_TRY(check_known(*mirror.state(), node));
  const Layout& layout = mirror.layout();
  return update(gateway, mirror, [&](const State& state) -> Result<Change> {
    if (!state.nodes.contains(node)) return Change{};
    if (state.nodes.at(node).info.alive) return fail(Fault::kConflict, "node '{}' is running; stop it first", node);
    for (std::size_t shard = 0; shard < state.shards.size(); ++shard) {
      const cluster::ShardState& present = state.shards[shard].state;
      if (present.is_placed_on(node) || has_in_sync(present, node)) {
        return fail(Fault::kConflict, "shard {} is still placed on node '{}'; drain the node first", shard, node);
      }
    }
    return Change{.expected = {state.unchanged(layout.node(node)), state.unchanged(layout.alive(node))},
                  .writes = {{layout.node(node)}, {layout.draining(node)}},
                  .quiet = layout.shards(),
                  .since = state.revision};
  });
}

Status check_room(const State& state, std::size_t count) {
  if (count < 1 || count > cluster::kMaxShards) {
    return fail(Fault::kInvalid, "a cluster has from 1 to {} shards", cluster::kMaxShards);
  }
  for (const auto& [name, node] : state.nodes) {
    if (std::max(node.info.address.port, node.info.http_port) + ((count - 1) * node.info.shard_step) > UINT16_MAX) {
      return fail(Fault::kConflict, "with {} shards, the ports of node '{}' would lie above 65535", count, name);
    }
  }
  return {};
}

Status grow(Gateway& gateway, Mirror& mirror, std::size_t count) {
  return update(gateway, mirror, [&](const State& state) -> Result<Change> {
    Charter charter = state.charter;
    if (count == charter.shards) return Change{};
    ESCROW_TRY(check_room(state, count));
    if (count < charter.shards) {
      return fail(Fault::kConflict, "the cluster has {} shards, and their number cannot fall", charter.shards);
    }
    charter.shards = count;
    return Change{.writes = {{mirror.layout().charter(), encode(charter)}}};
  });
}

}  // namespace escrow::etcd::operations
