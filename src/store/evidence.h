#pragma once

#include <map>

#include "log/salvage.h"
#include "store/state.h"

namespace escrow::store {

// Stretches of the log that do not overlap.
class Stretches {
 public:
  void add(LogPosition begin, LogPosition end) { begins_[end] = begin; }

  [[nodiscard]] bool contains(LogPosition position) const;
  [[nodiscard]] std::uint64_t bytes_between(LogPosition begin, LogPosition end) const;
  [[nodiscard]] LogPosition end() const { return begins_.empty() ? LogPosition() : begins_.rbegin()->first; }

 private:
  std::map<LogPosition, LogPosition> begins_;  // By end.
};

// What the records that survived tell about those that did not.
class Evidence {
 public:
  explicit Evidence(const log::Salvage& salvage);

  // For each record in turn, before `state` has it.
  void note(const log::Record& record, const State& state);

  struct Trace {
    TxnState state = TxnState::kUnknown;  // The last that a record gave.
    bool skipped = false;                 // Its id was handed out in a lost stretch.

    // Retention also leaves records without their half, but only once the transaction is decided.
    [[nodiscard]] bool is_loss() const { return skipped || TxnStatus{.state = state}.open(); }
  };

  Stretches lost;
  Stretches gaps;                              // What earlier repairs found lost.
  std::map<TopicId, std::string> topic_names;  // As messages give them. Empty for the list of parked transactions.
  std::map<TxnId, Trace> txns_without_half;
  IdSet<TimerId> timers_without_record;  // That no later record has fired or cancelled.
  TimerId first_timer_after_loss;        // Zero if the loss is at the end.
  Timestamp first_time_after_loss = kNever;
  TxnId first_txn;  // These two are the first that a surviving record handed out. Zero for none.
  TimerId first_timer;

 private:
  // The newest id that was handed out, and where.
  struct Counter {
    std::uint64_t value = 0;
    LogPosition position;
  };

  template <class Skipped>
  void advance(Counter& counter, std::uint64_t value, LogPosition position, Skipped skipped) const;
  void note_message(const MessageRecord& message, LogPosition position);
  void note_txn(TxnId id, TxnState reached, const State& state);

  Counter txns_;
  Counter timers_;
};

}  // namespace escrow::store
