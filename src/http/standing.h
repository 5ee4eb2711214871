#pragma once

#include <optional>

#include "cluster/report.h"
#include "http/server.h"

namespace escrow::http {

// Something about the cluster that an operator should look at.
struct Trouble {
  std::string_view kind;
  bool is_error = false;
  bool unsettles = true;  // While it lasts, no further node should be stopped.
  std::string message;
  std::string advice;
};

// How the cluster stands at one moment, as far as this node knows: from etcd, and from its own replicas.
class Standing {
 public:
  // Throws a Problem without a cluster.
  explicit Standing(const Options& options);

  [[nodiscard]] const cluster::View& view() const { return *view_; }
  [[nodiscard]] std::size_t shards() const { return reports_.size(); }
  [[nodiscard]] const cluster::ShardState& state(std::size_t shard) const { return view_->shards.at(shard).state; }
  [[nodiscard]] const cluster::Report& report(std::size_t shard) const { return reports_.at(shard); }

  // Empty before the shard's first.
  [[nodiscard]] const std::string& leader(std::size_t shard) const { return state(shard).leader.node; }
  [[nodiscard]] std::vector<std::string> in_sync(std::size_t shard) const;
  // Whether this node is or hears the leader, and so knows of lags and outages.
  [[nodiscard]] bool hears_leader(std::size_t shard) const;
  [[nodiscard]] bool has_leader(std::size_t shard) const;
  // Why clients are not served, or empty.
  [[nodiscard]] std::string outage(std::size_t shard) const;
  // In bytes, if it is known.
  [[nodiscard]] std::optional<std::uint64_t> lag(std::size_t shard, const std::string& node) const;
  // By its leader's setting.
  [[nodiscard]] std::size_t replicas_wanted(std::size_t shard) const;
  // Of the node's HTTP server for that shard. Empty if it has none.
  [[nodiscard]] std::string url(const std::string& node, std::size_t shard) const;

  // Who had best take over: of those in sync that are staying, one that leads the fewest shards.
  [[nodiscard]] std::optional<std::string> successor(std::size_t shard) const;
  // Errors first.
  [[nodiscard]] std::vector<Trouble> troubles() const;

 private:
  void examine_shard(std::size_t shard, std::vector<Trouble>& found) const;
  void examine_nodes(std::vector<Trouble>& found) const;

  std::shared_ptr<const cluster::View> view_;
  std::vector<cluster::Report> reports_;
};

std::string_view name_of(cluster::Role role);

}  // namespace escrow::http
