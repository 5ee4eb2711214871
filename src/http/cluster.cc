#include "base/text.h"
#include "broker/directory.h"
#include "cluster/registry.h"
#include "http/handlers.h"
#include "http/standing.h"

namespace escrow::http {
namespace {

constexpr std::chrono::seconds kTransferPatience{15};
constexpr std::chrono::seconds kListingPatience{3};

Json describe_troubles(const std::vector<Trouble>& troubles) {
  Json list = Json::array();
  for (const Trouble& trouble : troubles) {
    list.push_back({{"kind", trouble.kind},
                    {"severity", trouble.is_error ? "error" : "warning"},
                    {"subject", nullptr},
                    {"count", 1},
                    {"message", trouble.message},
                    {"advice", trouble.advice}});
  }
  return list;
}

Json describe_shard(const Standing& standing, std::size_t shard, const Options& options) {
  const cluster::ShardState& state = standing.state(shard);
  Json lags = Json::object();
  for (const std::string& node : state.nodes) lags[node] = or_null(standing.lag(shard, node));
  const std::string outage = standing.outage(shard);
  return {{"shard", shard},
          {"brokerName", broker::shard_name(options.first_broker_name, shard)},
          {"epoch", state.epoch.value},
          {"leader", or_null(standing.leader(shard))},
          {"leaderUrl", or_null(standing.url(standing.leader(shard), shard))},
          {"inSync", standing.in_sync(shard)},
          {"nodes", state.nodes},
          {"role", name_of(standing.report(shard).role)},
          {"serving", outage.empty()},
          {"outage", or_null(outage)},
          {"lagBytes", std::move(lags)}};
}

// The node that the path names.
cluster::NodeInfo named_node(const Call& call) {
  const Standing standing(call.options);
  const cluster::NodeInfo* node = standing.view().node(call.path[0]);
  if (node == nullptr) throw Problem(404, fmt::format("the cluster has no node '{}'", excerpt(call.path[0])), "name");
  return *node;
}

Json set_draining(const Call& call, bool draining) {
  const std::string& name = call.path[0];
  const bool changes = named_node(call).draining != draining;
  or_throw(call.options.registry->set_draining(name, draining), "name");
  if (changes) call.audit(fmt::format("{} node {}", draining ? "drain" : "undrain", name));
  return outcome_of(name, changes);
}

// Returns once `node` leads the shard and serves. `from` is the epoch in which it was asked to.
void await_lead(const Call& call, std::size_t shard, const std::string& node, cluster::Epoch from) {
  call.core.wait_until(kTransferPatience, [&] {
    const Standing now(call.options);
    return now.state(shard).epoch != from && (now.leader(shard) != node || now.outage(shard).empty());
  });
  const Standing now(call.options);
  const std::string outage = now.outage(shard);
  if (now.leader(shard) == node && outage.empty()) return;
  if (now.leader(shard) == node)
    throw Problem(503, fmt::format("{} leads shard {}, but does not serve yet: {}", node, shard, outage));
  if (now.state(shard).epoch != from)
    throw Problem(409, fmt::format("{} took over shard {} instead", now.leader(shard), shard));
  throw Problem(409, fmt::format("{} has not handed shard {} over to {}: {}", now.leader(shard), shard, node,
                                 outage.empty() ? "its log says why" : outage));
}

}  // namespace

Json get_cluster(const Call& call) {
  const Standing standing(call.options);
  const cluster::View& view = standing.view();
  Json nodes = Json::array();
  for (const auto& [name, node] : view.nodes) {
    nodes.push_back({{"name", name},
                     {"alive", node.alive},
                     {"draining", node.draining},
                     {"address", node.address.text()},
                     {"url", or_null(standing.url(name, 0))},
                     {"release", node.release},
                     {"replicas", node.replicas},
                     {"minInSyncReplicas", node.min_in_sync}});
  }
  Json shards = Json::array();
  for (std::size_t shard = 0; shard < standing.shards(); ++shard)
    shards.push_back(describe_shard(standing, shard, call.options));
  const std::vector<Trouble> troubles = standing.troubles();
  return {{"clusterName", call.options.cluster_name},
          {"node", call.options.node},
          {"shard", call.options.shard},
          {"user", or_null(call.user)},
          {"mayAct", call.may_act},
          {"settled", std::ranges::none_of(troubles, &Trouble::unsettles)},
          {"etcd", {{"reachable", view.trouble.empty()}, {"trouble", or_null(view.trouble)}}},
          {"nodes", std::move(nodes)},
          {"shards", std::move(shards)},
          {"findings", describe_troubles(troubles)}};
}

Json transfer_shard(const Call& call) {
  const Standing before(call.options);
  if (!call.body.is_null()) call.expect_fields({"to"});
  const auto shard = parse_integer<std::size_t>(call.path[0]);
  if (!shard || *shard >= before.shards()) {
    throw Problem(404, fmt::format("the cluster has no shard '{}'", excerpt(call.path[0])), "shard");
  }
  std::optional<std::string> to = call.text("to");
  if (!to) to = before.successor(*shard);
  if (!to) throw Problem(409, fmt::format("no other node is in sync on shard {}, alive and not draining", *shard));

  const bool moves = *to != before.leader(*shard);
  if (moves) {
    or_throw(call.options.registry->request_transfer(*shard, *to), "to");
    call.audit(fmt::format("transfer shard {} from {} to {}", *shard, before.leader(*shard), *to));
  }
  await_lead(call, *shard, *to, moves ? before.state(*shard).epoch : cluster::Epoch());
  return {{"outcome", moves ? "done" : "unchanged"},
          {"shard", describe_shard(Standing(call.options), *shard, call.options)}};
}

Json drain_node(const Call& call) { return set_draining(call, true); }
Json undrain_node(const Call& call) { return set_draining(call, false); }

Json remove_node(const Call& call) {
  const std::string& name = call.path[0];
  if (Standing(call.options).view().node(name) == nullptr) return outcome_of(name, false);
  or_throw(call.options.registry->remove_node(name), "name");
  call.audit("remove node " + name);
  return outcome_of(name, true);
}

Json grow_cluster(const Call& call) {
  const Standing before(call.options);
  call.expect_fields({"shards"});
  const auto wanted = call.number("shards", 1, cluster::kMaxShards);
  if (!wanted) throw bad_field("shards", "given");
  const auto count = static_cast<std::size_t>(*wanted);
  if (count < before.shards()) {
    throw Problem(409, fmt::format("the cluster has {} shards, and their number only grows", before.shards()),
                  "shards");
  }
  if (count > before.shards()) {
    or_throw(call.options.registry->grow(count), "shards");
    call.audit(fmt::format("grow the cluster from {} to {} shards", before.shards(), count));
  }
  return outcome_of(std::to_string(count), count > before.shards());
}

Json cluster_findings(const Options& options) {
  return options.registry == nullptr ? Json::array() : describe_troubles(Standing(options).troubles());
}

void await_listing(const Call& call, const std::string& topic, bool exists) {
  if (call.options.registry == nullptr) return;
  call.core.wait_until(kListingPatience, [&] {
    const auto view = call.options.registry->view();
    return view->shards.size() == 1 || !view->trouble.empty() ||
           view->topics.at(call.options.shard)->contains(topic) == exists;
  });
}

void refuse_unless_leading(const Call& call, const std::string& target) {
  if (call.options.registry == nullptr || call.core.ready()) return;
  const Standing standing(call.options);
  const std::size_t shard = call.options.shard;
  const std::string& leader = standing.leader(shard);
  const std::string url = standing.url(leader, shard);
  if (leader.empty() || leader == call.options.node) {
    const std::string outage = standing.outage(shard);
    throw Problem::passing(
        fmt::format("shard {} is not served just now: {}", shard, outage.empty() ? "its leader is changing" : outage));
  }
  if (url.empty()) throw Problem(503, fmt::format("node {} leads shard {}, and its httpPort is off", leader, shard));
  throw Problem::redirect(fmt::format("node {} leads shard {}; ask it at {}", leader, shard, url), url + target);
}

}  // namespace escrow::http
