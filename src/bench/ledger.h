#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <vector>

#include "bench/histogram.h"
#include "bench/payload.h"

namespace escrow::bench {

// A set of numbers that fills from zero up, and keeps only the part above its first gap.
class SequenceSet {
 public:
  // False if it was there already.
  bool insert(std::uint64_t number);
  [[nodiscard]] std::size_t bytes_held() const { return words_.size() * sizeof(std::uint64_t); }

 private:
  std::deque<std::uint64_t> words_;
  std::uint64_t dropped_words_ = 0;
};

// One stage that messages pass: how many did, how fast, and how long after they were due.
struct Stage {
  std::uint64_t total = 0;
  std::uint64_t in_window = 0;
  Time last{};
  Histogram latency;
};

// Everything that a run found out.
struct Tally {
  Time window_start = Time::max();
  Time window_end = Time::max();

  Stage acknowledged;
  Stage delivered;
  std::uint64_t expected = 0;  // Sent, and meant to be delivered.
  std::uint64_t busy = 0;
  std::uint64_t checks = 0;
  std::uint64_t early = 0;

  std::uint64_t unanswered = 0;
  std::uint64_t duplicated = 0;
  std::uint64_t corrupt = 0;
  std::uint64_t rolled_back_delivered = 0;  // Or undecided.
  std::uint64_t filtered_delivered = 0;
  std::uint64_t out_of_order = 0;
  std::uint64_t lookups_missed = 0;

  std::int64_t first_log_offset = std::numeric_limits<std::int64_t>::max();
  std::int64_t last_log_offset = 0;
  Histogram lookup_latency;
  Seconds own_cpu{0};

  // During a run the backlog, and after it the loss.
  [[nodiscard]] std::uint64_t undelivered() const {
    return expected > delivered.total ? expected - delivered.total : 0;
  }
};

// Judges each event of a run and keeps the tally. It has no socket or clock.
class Ledger {
 public:
  // With `ordered_lanes` above 0, each of that many lanes must deliver in order.
  Ledger(Tally& tally, std::uint32_t ordered_lanes) : tally_(tally), next_in_lane_(ordered_lanes) {}

  void sent(const Stamp& stamp);
  void acknowledged(std::uint32_t messages, Time due, Time now);
  void delivered(const Stamp& stamp, std::int64_t log_offset, Time now);

 private:
  void pass(Stage& stage, std::uint32_t messages, Time due, Time now) const;

  Tally& tally_;
  SequenceSet settled_;
  std::vector<std::uint64_t> next_in_lane_;
};

}  // namespace escrow::bench
