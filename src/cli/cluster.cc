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

// With --wait, a node that does not answer may only be restarting.
Status show_cluster(const Arguments& arguments) {
  Api api(arguments);
  if (!arguments.has("--wait")) {
    if (arguments.has("--timeout")) return fail(Fault::kInvalid, "--timeout needs --wait");
    return print_answer(arguments, api.get("/cluster"), print_cluster);
  }
  const std::uint64_t seconds = std::min(arguments.number("--timeout").value_or(kSettlingSeconds), kMaxSettlingSeconds);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(seconds);
  for (;; std::this_thread::sleep_for(kSettlingPoll)) {
    const auto cluster = api.get("/cluster");
    const bool over = cluster ? cluster->at("settled") == true : cluster.error().fault != Fault::kUnavailable;
    if (!over && std::chrono::steady_clock::now() < deadline) continue;
    ESCROW_TRY(print_answer(arguments, cluster, print_cluster));
    if (over) return {};
    return fail(Fault::kConflict, "the cluster has not settled within {} s", seconds);
  }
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
  return change_cluster(arguments, Api(arguments).call("POST", node_path(arguments) + "/drain"),
                        "{} is draining. `escrow cluster status --wait` returns once its shards have moved.",
                        "{} was already draining.");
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
  return {
      .name = "cluster",
      .help = "See and steer a cluster",
      .children = {{"status",
                    "Show each shard's leader and replicas, and what is wrong",
                    {{.name = "--wait",
                      .help = "First wait until it has settled, so that a node may be stopped; fail if it does not"},
                     {"--timeout", "N", fmt::format("The most seconds to wait ({})", kSettlingSeconds)}},
                    show_cluster},
                   {"transfer",
                    "Hand a shard's lead to another node, and wait until that serves",
                    {{"--to", "NODE", "A node that is in sync (the one that leads the fewest shards)"}},
                    transfer_lead},
                   {"drain", "Move all shards off a node, alive or not", {node}, drain_node},
                   {"undrain", "Let a drained node keep shards again", {node}, undrain_node},
                   {"remove", "Forget a node that is drained and stopped", {node}, remove_node},
                   {"grow",
                    "Add shards; none can be taken away",
                    {{.name = "shards", .value = "N", .help = "How many there are to be", .required = true}},
                    grow_cluster}}};
}

}  // namespace escrow::cli
