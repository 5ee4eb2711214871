#pragma once

#include <optional>

#include "broker/disk_budget.h"
#include "broker/owed.h"

namespace escrow::broker {

// Deletes the oldest segments when they have expired or the disk needs the space. What is still owed in them is first
// carried forward: written again at the end of the log, under its old id.
//
// Only ever the oldest, because a gap could hold the verdict of a half that is still there.
class Retention {
 public:
  Retention(Context& context, DiskBudget& disk) : context_(context), disk_(disk) {}

  void run();
  [[nodiscard]] Timestamp next_work() const { return reading_ ? kNever : next_round_; }

 private:
  struct Plan {
    LogPosition start;  // Where the log will start.
    std::vector<Debt> debts;
    std::size_t carried = 0;
  };

  void begin_round();
  [[nodiscard]] std::optional<Plan> plan(const Owed& owed, std::size_t eligible, std::size_t wanted) const;
  void carry_some();
  void carry(const Debt& debt, const Content& content);
  void report_pinned(const Owed& owed);

  Context& context_;
  DiskBudget& disk_;
  std::optional<Plan> plan_;
  bool reading_ = false;
  Timestamp next_round_;
  Timestamp next_attempt_;  // After finding that too much is owed.
  Timestamp next_report_;
};

}  // namespace escrow::broker
