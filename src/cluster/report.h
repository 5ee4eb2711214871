#pragma once

#include <mutex>
#include <optional>

#include "cluster/view.h"

namespace escrow::cluster {

enum class Role : std::uint8_t {
  kNone,        // The shard is placed on other nodes.
  kRecovering,  // Its log is being opened, cut back or mended.
  kSeeking,     // It has no link to a leader.
  kFollower,
  kLeader,
};

// How far a follower is behind what its leader has appended.
struct Lag {
  std::string node;
  std::uint64_t bytes = 0;

  static void fields(auto& self, auto& io) { io(self.node, self.bytes); }
};

// What one node knows of one shard.
struct Report {
  Role role = Role::kNone;
  Epoch epoch;
  bool in_sync = false;
  LogPosition appended;
  LogPosition settled;
  std::vector<Lag> lags;  // Of the followers that are linked to the leader, if this node is or hears the leader.
  std::string outage;     // Why the leader refuses clients, or empty. Known as the lags are.
  // False once the clients of this node have had no way to the leader for a while. A handover or a short election
  // leaves it true.
  bool reachable = false;

  // Since this run began.
  std::uint64_t terms_led = 0;
  std::uint64_t bytes_shipped = 0;
  std::uint64_t truncations = 0;
  std::uint64_t mended = 0;  // Stretches of its log that it has fetched again.
};

// Where each shard's thread leaves its report, about ten times a second, for any thread to read.
class Reports {
 public:
  void put(std::size_t shard, Report report) {
    const std::lock_guard lock(mutex_);
    if (shard >= reports_.size()) reports_.resize(shard + 1);
    reports_[shard] = std::move(report);
  }
  [[nodiscard]] Report get(std::size_t shard) const {
    const std::lock_guard lock(mutex_);
    return shard < reports_.size() ? reports_[shard] : Report();
  }

 private:
  mutable std::mutex mutex_;
  std::vector<Report> reports_;
};

}  // namespace escrow::cluster
