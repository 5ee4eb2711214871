#include <thread>

#include "cli/api.h"
#include "cli/commands.h"

namespace escrow::cli {
namespace {

constexpr std::uint64_t kSettlingSeconds = 120;
constexpr std::uint64_t kMaxSettlingSeconds = 1'000'000'000;
constexpr std::chrono::milliseconds kSettlingPoll{100};

std::string as_lags(const Json& lags) {
  Json parts = Json::array();
  for (const auto& lag : lags.items()) {
    if (lag.value() != 0) parts.push_back(lag.key() + ": " + (lag.value().is_null() ? "?" : as_bytes(lag.value())));
  }
  return parts.empty() ? "none" : as_text(parts);
}

std::string as_node_state(const Json& node) {
  return std::string(node.at("alive") == true ? "up" : "down") + (node.at("draining") == true ? ", draining" : "");
}

void print_cluster(const Json& cluster) {
  const auto as_reach = [](const Json& etcd) -> std::string {
    return etcd.at("reachable") == true ? "reachable" : "unreachable";
  };
  print_fields(
      cluster,
      {{"Cluster", "/clusterName"}, {"As seen by", "/node"}, {"etcd", "/etcd", as_reach}, {"Settled", "/settled"}});
  print_section(cluster.at("shards"), {{"SHARD", "/shard"},
                                       {"BROKER", "/brokerName"},
                                       {"LEADER", "/leader"},
                                       {"EPOCH", "/epoch"},
                                       {"SERVING", "/serving"},
                                       {"IN SYNC", "/inSync"},
                                       {"REPLICAS", "/nodes"},
                                       {"LAG", "/lagBytes", as_lags}});
  print_section(cluster.at("nodes"),
                {{"NODE", "/name"}, {"STATE", "", as_node_state}, {"RELEASE", "/release"}, {"URL", "/url"}});
  if (cluster.at("findings").empty()) return;
  print_line();
  print_findings(cluster);
}

std::vector<Option> waiting_options(std::string help) {
  return {{.name = "--wait", .help = std::move(help)},
          {"--timeout", "N", fmt::format("The most seconds to wait, before it fails ({})", kSettlingSeconds)}};
}

// The cluster once `is_over` holds, or the time is up. A node that does not answer may only be restarting.
Result<Json> await_cluster(const Arguments& arguments, const std::function<bool(const Json&)>& is_over) {
  const std::uint64_t seconds = std::min(arguments.number("--timeout").value_or(kSettlingSeconds), kMaxSettlingSeconds);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(seconds);
  for (Api api(arguments);; std::this_thread::sleep_for(kSettlingPoll)) {
    auto cluster = api.get("/cluster");
    const bool over = cluster ? is_over(*cluster) : cluster.error().fault != Fault::kUnavailable;
    if (over || std::chrono::steady_clock::now() >= deadline) return cluster;
  }
}

bool wants_to_wait(const Arguments& arguments) { return arguments.has("--wait") || arguments.has("--timeout"); }

Status show_cluster(const Arguments& arguments) {
  if (!wants_to_wait(arguments)) return print_answer(arguments, Api(arguments).get("/cluster"), print_cluster);
  const auto is_settled = [](const Json& cluster) { return cluster.at("settled") == true; };
  const auto cluster = await_cluster(arguments, is_settled);
  ESCROW_TRY(print_answer(arguments, cluster, print_cluster));
  if (is_settled(*cluster)) return {};
  return fail(Fault::kConflict, "the cluster has not settled in time");
}

Status transfer_lead(const Arguments& arguments) {
  Api api(arguments);
  const auto cluster = api.get("/cluster");
  ESCROW_TRY(cluster);
  const std::string shard = arguments.text("--shard").value_or(as_text(cluster->at("shard")));
  Json body = Json::object();
  if (const auto to = arguments.text("--to")) body["to"] = *to;
  return print_answer(arguments, api.call("POST", item_path("/cluster/shards", shard) + "/transfer", body),
                      [](const Json& answer) {
                        const Json& now = answer.at("shard");
                        print_line(fmt::format("{} {} shard {}, in epoch {}.", as_text(now.at("leader")),
                                               answer.at("outcome") == "done" ? "now leads" : "already leads",
                                               as_text(now.at("shard")), as_text(now.at("epoch"))));
                      });
}

// `done` and `unchanged` are what to say of each outcome, with {} for its id.
Status change_cluster(const Arguments& arguments, const Result<Json>& outcome, std::string_view done,
                      std::string_view unchanged) {
  ESCROW_TRY(outcome);
  if (arguments.has("--json")) {
    print_json(*outcome);
  } else {
    print_line(
        fmt::format(fmt::runtime(outcome->at("outcome") == "done" ? done : unchanged), as_text(outcome->at("id"))));
  }
  return {};
}

std::string node_path(const Arguments& arguments) { return item_path("/cluster/nodes", arguments.required("node")); }

Status drain_node(const Arguments& arguments) {
  const auto outcome = Api(arguments).call("POST", node_path(arguments) + "/drain");
  ESCROW_TRY(outcome);
  if (!wants_to_wait(arguments))
    return change_cluster(arguments, outcome, "{} is draining.", "{} was already draining.");

  const std::string& node = arguments.required("node");
  const auto is_drained = [&](const Json& cluster) {
    const auto keeps = [&](const Json& shard) {
      return std::count(shard.at("nodes").begin(), shard.at("nodes").end(), node) != 0;
    };
    return std::none_of(cluster.at("shards").begin(), cluster.at("shards").end(), keeps);
  };
  const auto cluster = await_cluster(arguments, is_drained);
  ESCROW_TRY(cluster);
  if (!is_drained(*cluster)) return fail(Fault::kConflict, "{} is still draining; see `escrow cluster status`", node);
  return change_cluster(arguments, outcome, "{} keeps no shard now.", "{} keeps no shard.");
}

Status undrain_node(const Arguments& arguments) {
  return change_cluster(arguments, Api(arguments).call("POST", node_path(arguments) + "/undrain"),
                        "{} may keep shards again.", "{} was not draining.");
}

Status remove_node(const Arguments& arguments) {
  return change_cluster(arguments, Api(arguments).call("DELETE", node_path(arguments)), "Removed {}.",
                        "The cluster has no node {}.");
}

Status grow_cluster(const Arguments& arguments) {
  const Json body = {{"shards", arguments.number("shards").value_or(0)}};
  return change_cluster(arguments, Api(arguments).call("POST", "/cluster/grow", body), "The cluster now has {} shards.",
                        "The cluster already has that many shards: {}.");
}

}  // namespace

Command cluster_command() {
  const Option node{.name = "node", .value = "NODE", .help = "Its nodeName", .required = true};
  const Option heir{"--to", "NODE", "A node that is in sync (the one that leads the fewest shards)"};
  const Option count{.name = "shards", .value = "N", .help = "How many there are to be", .required = true};
  std::vector<Option> draining = waiting_options("Return only once it keeps no shard");
  draining.push_back(node);
  return {.name = "cluster",
          .help = "See and steer a cluster",
          .children = {
              {"status", "Show each shard's leader and replicas, and what is wrong",
               waiting_options("First wait until all is in sync, so that a node may be stopped"), show_cluster},
              {"transfer", "Hand a shard's lead to another node, and wait until that serves", {heir}, transfer_lead},
              {"drain", "Move all shards off a node, alive or not", draining, drain_node},
              {"undrain", "Let a drained node keep shards again", {node}, undrain_node},
              {"remove", "Forget a node that is drained and stopped", {node}, remove_node},
              {"grow", "Add shards; none can be taken away", {count}, grow_cluster}}};
}

}  // namespace escrow::cli
