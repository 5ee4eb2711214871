#include "cluster/placement.h"

namespace escrow::cluster {
namespace {

template <class T>
void insert_sorted(std::vector<T>& sorted, const T& value) {
  const auto place = std::ranges::lower_bound(sorted, value);
  if (place == sorted.end() || *place != value) sorted.insert(place, value);
}

std::vector<std::string> available_nodes(const View& view) {
  std::vector<std::string> names;
  for (const auto& [name, node] : view.nodes) {
    if (node.alive && !node.draining) names.push_back(name);
  }
  return names;
}

// Those with the fewest replicas first. Ties go round by shard, since several leaders may be choosing at once.
std::vector<std::string> candidates(const View& view, std::size_t shard) {
  std::vector<std::string> names = available_nodes(view);
  if (names.empty()) return names;
  std::ranges::rotate(names, names.begin() + static_cast<std::ptrdiff_t>(shard % names.size()));
  std::ranges::stable_sort(names, {}, [&](const std::string& name) {
    return std::ranges::count_if(view.shards, [&](const Shard& each) { return each.state.is_placed_on(name); });
  });
  return names;
}

}  // namespace

bool is_draining(const View& view, const std::string& node) {
  const NodeInfo* info = view.node(node);
  return info == nullptr || info->draining;
}

ShardState succession(const ShardState& state, const Member& heir, std::size_t min_in_sync) {
  ShardState next = state;
  ++next.epoch.value;
  next.leader = heir;
  if (heir != state.leader && state.in_sync.size() > min_in_sync) std::erase(next.in_sync, state.leader);
  return next;
}

ShardState revision(const View& view, std::size_t shard, std::vector<Member> fit, std::size_t replicas,
                    std::size_t min_in_sync) {
  const ShardState& state = view.shards[shard].state;
  ShardState next = state;
  const auto stays = [&](const std::string& node) { return !is_draining(view, node); };

  auto staying = static_cast<std::size_t>(std::ranges::count_if(next.nodes, stays));
  for (const std::string& node : candidates(view, shard)) {
    if (staying >= replicas || next.is_placed_on(node)) continue;
    insert_sorted(next.nodes, node);
    ++staying;
  }

  // A draining node keeps its replica until those that stay are in sync without it.
  const auto sound = static_cast<std::size_t>(
      std::ranges::count_if(fit, [&](const Member& member) { return stays(member.node) && state.is_in_sync(member); }));
  const bool replaced = sound >= std::max(min_in_sync, std::min(replicas, staying));
  std::erase_if(fit, [&](const Member& member) { return replaced && member != state.leader && !stays(member.node); });

  // The set is never cut below its minimum. Nothing is acknowledged meanwhile, so a member that is away loses nothing,
  // and may be the only one to come back.
  next.in_sync = std::move(fit);
  if (next.in_sync.size() < min_in_sync) {
    for (const Member& member : state.in_sync) insert_sorted(next.in_sync, member);
  }
  std::erase_if(next.nodes, [&](const std::string& node) {
    return !stays(node) && std::ranges::find(next.in_sync, node, &Member::node) == next.in_sync.end();
  });
  return next;
}

std::size_t rank_as_founder(const View& view, std::size_t shard, const std::string& node) {
  const std::vector<std::string> names = available_nodes(view);
  const auto index = static_cast<std::size_t>(std::ranges::find(names, node) - names.begin());
  return index == names.size() ? index : (index + names.size() - (shard % names.size())) % names.size();
}

}  // namespace escrow::cluster
