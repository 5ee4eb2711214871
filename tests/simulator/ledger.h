#pragma once

#include "cluster/view.h"
#include "simulator/machine.h"

namespace escrow::simulator {

// The promises of replication, in terms of bytes: the one log that all leaders together have settled. What a leader
// settles it may acknowledge, so this covers the deposed too, whom the Model no longer hears.
class Ledger {
 public:
  // Watches one leader's store. It is made before the term's first record.
  class Term {
   public:
    Term(Ledger& ledger, Machine& machine, store::Store& store, cluster::Epoch epoch);

    // Call at the end of each turn. True if it has settled more than any leader before.
    bool follow();
    // Notes the state that a successor must have, should its log end here.
    void note_state();

   private:
    Ledger& ledger_;
    store::Store& store_;
    const cluster::Epoch epoch_;
    const std::uint64_t inherited_;
    const std::uint64_t base_;
    std::string bytes_;  // Its log from `base_` on.
    std::uint64_t settled_;
    std::deque<std::pair<LogPosition, LogPosition>> trims_;  // Not yet settled: where each ends, and the start it sets.
  };

  Ledger(World& world, const ClusterPlan& plan) : world_(world), plan_(plan) {}

  [[nodiscard]] bool covers(std::uint64_t position) const { return position >= first_ && position < bytes_.size(); }
  // How this disk falls short of all that is settled and still needed. Empty if it does not.
  [[nodiscard]] std::string shortfall(testing::SimDisk& disk) const { return compare(disk, given_up_); }
  // The same, and what it still has of older segments is right too.
  [[nodiscard]] bool is_flawless(testing::SimDisk& disk) const;

 private:
  using Summary = std::array<std::uint64_t, 5>;

  [[nodiscard]] Summary summarise(store::Store& store) const;
  [[nodiscard]] std::string compare(testing::SimDisk& disk, std::uint64_t from) const;

  World& world_;
  const ClusterPlan& plan_;
  std::string bytes_;           // By position.
  std::uint64_t first_ = 0;     // Before this, `bytes_` are only padding.
  std::uint64_t start_ = 0;     // By the latest trim that has settled.
  std::uint64_t given_up_ = 0;  // By any trim.
  std::map<std::pair<cluster::Epoch, std::uint64_t>, Summary> states_;
};

// The first positions of the segments on a disk.
std::vector<LogPosition> segments_on(testing::SimDisk& disk);

}  // namespace escrow::simulator
