#pragma once

#include <cstddef>

#include "base/clock.h"
#include "base/ids.h"

namespace escrow::protocol {

// Keeps one connection's verdicts from waiting behind its sends when the core is saturated. By the connection's next
// visit their bodies would have left memory, and every delivery would need the disk.
//
// A visit stores all the sends that the connection has queued, and their answers leave together at its end. So the
// verdicts come next, and the chase reads on for them. It refuses the sends that are in the way, and those answers
// leave at its end in turn: a retry waits for the next visit, and is not refused again.
class VerdictChase {
 public:
  // Reading a few bodies back from the disk is cheaper than troubling a client.
  static constexpr std::size_t kLeastHalves = 64;
  // About as long as a body stays in memory at full speed.
  static constexpr Millis kPatience{100};

  void begin_visit() {
    stage_ = Stage::kVisit;
    owed_ = 0;
  }
  void end_visit(bool worth_chasing, Timestamp now) {
    stage_ = worth_chasing && owed_ >= kLeastHalves ? Stage::kChase : Stage::kNone;
    began_at_ = now;
  }

  void note_half(TxnId txn) {
    if (stage_ == Stage::kVisit && owed_++ == 0) first_ = txn;
  }
  void note_verdict(TxnId txn) {
    if (stage_ == Stage::kChase && owed_ > 0 && txn >= first_) --owed_;
  }
  // Call between reads, so that no send slips in behind the last verdict, ahead of a queue that its own must follow.
  void review(Timestamp now) {
    if (stage_ == Stage::kChase && (owed_ == 0 || abs(now - began_at_) >= kPatience)) stage_ = Stage::kNone;
  }

  [[nodiscard]] bool chasing() const { return stage_ == Stage::kChase; }
  [[nodiscard]] bool holds_answers() const { return stage_ != Stage::kNone; }

 private:
  enum class Stage : std::uint8_t { kNone, kVisit, kChase };

  Stage stage_ = Stage::kNone;
  std::size_t owed_ = 0;
  TxnId first_;
  Timestamp began_at_;
};

}  // namespace escrow::protocol
