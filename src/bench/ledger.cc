#include "bench/ledger.h"

#include <algorithm>

namespace escrow::bench {
namespace {

constexpr std::uint64_t kWordBits = 64;

}  // namespace

bool SequenceSet::insert(std::uint64_t number) {
  if (number / kWordBits < dropped_words_) return false;
  const std::size_t index = (number / kWordBits) - dropped_words_;
  if (index >= words_.size()) words_.resize(index + 1);
  std::uint64_t& word = words_[index];
  const std::uint64_t bit = std::uint64_t{1} << (number % kWordBits);
  if ((word & bit) != 0) return false;
  word |= bit;
  for (; !words_.empty() && ~words_.front() == 0; words_.pop_front()) ++dropped_words_;
  return true;
}

void Ledger::sent(const Stamp& stamp) {
  if (stamp.fate == Fate::kDelivered) {
    ++tally_.expected;
  } else {
    settled_.insert(stamp.sequence);
  }
}

void Ledger::acknowledged(std::uint32_t messages, Time due, Time now) { pass(tally_.acknowledged, messages, due, now); }

void Ledger::delivered(const Stamp& stamp, std::int64_t log_offset, Time now) {
  if (stamp.fate != Fate::kDelivered) {
    ++(stamp.fate == Fate::kFilteredOut ? tally_.filtered_delivered : tally_.rolled_back_delivered);
    return;
  }
  if (!settled_.insert(stamp.sequence)) {
    ++tally_.duplicated;
    return;
  }
  if (stamp.lane < next_in_lane_.size()) {
    std::uint64_t& next = next_in_lane_[stamp.lane];
    if (stamp.sequence < next) ++tally_.out_of_order;
    next = std::max(next, stamp.sequence + 1);
  }
  if (now < stamp.due) ++tally_.early;
  tally_.first_log_offset = std::min(tally_.first_log_offset, log_offset);
  tally_.last_log_offset = std::max(tally_.last_log_offset, log_offset);
  pass(tally_.delivered, 1, stamp.due, now);
}

// A latency counts by when its message was due, so a stall that outlasts the window is not left out.
void Ledger::pass(Stage& stage, std::uint32_t messages, Time due, Time now) const {
  stage.total += messages;
  stage.last = now;
  if (now >= tally_.window_start && now < tally_.window_end) stage.in_window += messages;
  if (due >= tally_.window_start) stage.latency.record(now - due);
}

}  // namespace escrow::bench
