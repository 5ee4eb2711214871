#include "http/standing.h"

#include <fmt/format.h>

#include "cluster/registry.h"
#include "http/problem.h"

namespace escrow::http {
namespace {

// Such as `2 on a, b; 3 on c`. Empty if the live nodes agree.
std::string disagreement_on(const cluster::View& view, std::string (*setting)(const cluster::NodeInfo&)) {
  std::map<std::string, std::vector<std::string_view>> nodes_by_value;
  for (const auto& [name, node] : view.nodes) {
    if (node.alive) nodes_by_value[setting(node)].push_back(name);
  }
  if (nodes_by_value.size() < 2) return {};
  std::vector<std::string> parts;
  parts.reserve(nodes_by_value.size());
  for (const auto& [value, names] : nodes_by_value)
    parts.push_back(fmt::format("{} on {}", value, fmt::join(names, ", ")));
  return fmt::format("{}", fmt::join(parts, "; "));
}

}  // namespace

Standing::Standing(const Options& options) {
  if (options.registry == nullptr) {
    throw Problem(404, "there is no cluster: this is a single node, because etcdEndpoints is not set");
  }
  view_ = options.registry->view();
  for (std::size_t shard = 0; shard < view_->shards.size(); ++shard) reports_.push_back(options.reports->get(shard));
}

std::vector<std::string> Standing::in_sync(std::size_t shard) const {
  std::vector<std::string> names;
  for (const cluster::Member& member : state(shard).in_sync) names.push_back(member.node);
  return names;
}

bool Standing::hears_leader(std::size_t shard) const {
  const cluster::Report& own = report(shard);
  const bool has_news = own.role == cluster::Role::kFollower && !(own.lags.empty() && own.outage.empty());
  return (own.role == cluster::Role::kLeader || has_news) && own.epoch >= state(shard).epoch;
}

bool Standing::has_leader(std::size_t shard) const {
  if (report(shard).role != cluster::Role::kNone) return hears_leader(shard);
  const cluster::NodeInfo* node = view_->node(leader(shard));
  return node != nullptr && node->alive;
}

std::string Standing::outage(std::size_t shard) const {
  if (has_leader(shard)) return hears_leader(shard) ? report(shard).outage : "";
  if (leader(shard).empty()) return "no node has led it yet";
  if (report(shard).role == cluster::Role::kRecovering) return "this node is recovering its log";
  return fmt::format("this node does not hear its leader, {}", leader(shard));
}

std::optional<std::uint64_t> Standing::lag(std::size_t shard, const std::string& node) const {
  if (!hears_leader(shard)) return {};
  if (node == leader(shard)) return 0;
  const std::vector<cluster::Lag>& lags = report(shard).lags;
  const auto found = std::ranges::find(lags, node, &cluster::Lag::node);
  return found == lags.end() ? std::nullopt : std::optional(found->bytes);
}

std::size_t Standing::replicas_wanted(std::size_t shard) const {
  const cluster::NodeInfo* node = view_->node(leader(shard));
  return node == nullptr ? 0 : node->replicas;
}

std::string Standing::url(const std::string& node, std::size_t shard) const {
  const cluster::NodeInfo* info = view_->node(node);
  if (info == nullptr || info->http_port == 0) return {};
  const std::string host = info->address.is_v6 ? fmt::format("[{}]", info->address.host()) : info->address.host();
  return fmt::format("{}://{}:{}", info->https ? "https" : "http", host, info->port_of(info->http_port, shard));
}

std::optional<std::string> Standing::successor(std::size_t shard) const {
  std::vector<std::string> able = in_sync(shard);
  std::erase_if(able, [&](const std::string& name) {
    const cluster::NodeInfo* node = view_->node(name);
    return name == leader(shard) || node == nullptr || !node->alive || node->draining ||
           !state(shard).is_placed_on(name);
  });
  if (able.empty()) return {};
  return std::ranges::min(able, {}, [&](const std::string& name) {
    const auto leads = [&](const cluster::Shard& any) { return any.state.leader.node == name; };
    return std::tuple(!lag(shard, name), std::ranges::count_if(view_->shards, leads), lag(shard, name));
  });
}

std::vector<Trouble> Standing::troubles() const {
  std::vector<Trouble> found;
  if (!view_->trouble.empty()) {
    found.push_back(
        {.kind = "clusterEtcdUnreachable",
         .is_error = true,
         .message = fmt::format("This node cannot reach etcd: {}.", view_->trouble),
         .advice = "Bring etcd back. Until then no shard can fail over, and losing a replica stops its writes."});
  }
  for (std::size_t shard = 0; shard < shards(); ++shard) examine_shard(shard, found);
  examine_nodes(found);
  std::ranges::stable_partition(found, &Trouble::is_error);
  return found;
}

void Standing::examine_shard(std::size_t shard, std::vector<Trouble>& found) const {
  if (const std::string why = outage(shard); !why.empty()) {
    found.push_back({.kind = "clusterOutage",
                     .is_error = true,
                     .message = fmt::format("Shard {} serves no clients: {}.", shard, why),
                     .advice = "If this lasts, start or reconnect the nodes of its in-sync set, and read their logs."});
  }
  const std::vector<std::string>& placed = state(shard).nodes;
  const std::vector<std::string> members = in_sync(shard);
  for (const std::string& node : placed) {
    const std::optional<std::uint64_t> behind = lag(shard, node);
    if (std::ranges::count(members, node) != 0 && (behind || !hears_leader(shard))) continue;
    const std::string how = behind ? fmt::format(", and is {} bytes behind", *behind) : "";
    found.push_back(
        {.kind = "clusterOutOfSync",
         .message = fmt::format("Node {} is not in sync on shard {}{}.", node, shard, how),
         .advice = "It catches up by itself while it runs and reaches the leader. Stop no other node until then."});
  }
  if (placed.size() < replicas_wanted(shard)) {
    found.push_back(
        {.kind = "clusterTooFewReplicas",
         .message = fmt::format("Shard {} has {} of its {} replicas.", shard, placed.size(), replicas_wanted(shard)),
         .advice = "Start another node, or lower the setting replicas."});
  }
}

void Standing::examine_nodes(std::vector<Trouble>& found) const {
  for (const auto& [name, node] : view_->nodes) {
    const auto keeps = [&name = name](const cluster::Shard& shard) {
      return shard.state.is_placed_on(name) ||
             std::ranges::count(shard.state.in_sync, name, &cluster::Member::node) != 0;
    };
    const auto kept = std::ranges::count_if(view_->shards, keeps);
    if (node.draining && kept != 0) {
      found.push_back(
          {.kind = "clusterDraining",
           .message = fmt::format("Node {} is draining, and still keeps {} of the shards.", name, kept),
           .advice = "Each goes once enough other nodes are in sync on it. If there are too few, start one."});
    } else if (!node.alive) {
      found.push_back({.kind = "clusterNodeDown",
                       .unsettles = !node.draining,
                       .message = fmt::format("Node {} is down.", name),
                       .advice = fmt::format("Start it. If it is gone for good, run `escrow cluster {} {}`.",
                                             node.draining ? "remove" : "drain", name)});
    }
  }

  using Node = const cluster::NodeInfo&;
  const std::initializer_list<std::pair<const char*, std::string (*)(Node)>> settings{
      {"replicas", [](Node node) { return std::to_string(node.replicas); }},
      {"minInSyncReplicas", [](Node node) { return std::to_string(node.min_in_sync); }},
      {"shardPortStep", [](Node node) { return std::to_string(node.shard_step); }},
      {"their release", [](Node node) { return node.release; }}};
  for (const auto& [name, setting] : settings) {
    const std::string values = disagreement_on(*view_, setting);
    if (values.empty()) continue;
    found.push_back({.kind = "clusterNodesDiffer",
                     .unsettles = false,
                     .message = fmt::format("The nodes differ in {}: {}.", name, values),
                     .advice = "Make them alike, or the cluster will behave differently after a failover."});
  }
}

std::string_view name_of(cluster::Role role) {
  constexpr std::array<std::string_view, 5> kNames{"none", "recovering", "seeking", "follower", "leader"};
  return kNames.at(static_cast<std::size_t>(role));
}

}  // namespace escrow::http
