#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "base/executor.h"

namespace escrow::log {

// Stands before the writer's thread, and lets it rest between syncs while they follow one another without a break.
//
// A quick disk would otherwise be synced for every few records. Each sync costs a system call, two thread switches and
// a round of replies, which under a moderate load is most of the broker's work and lengthens its slowest answers. A
// lone request finds the writer idle and is never delayed, nor is anything on a disk whose sync outlasts
// `kLongestPeriod`.
class Pacer final : public Executor {
 public:
  using Time = std::chrono::steady_clock::time_point;
  struct Stopwatch {
    std::function<Time()> now = std::chrono::steady_clock::now;
    std::function<void(Time)> sleep_until = [](Time time) { std::this_thread::sleep_until(time); };
  };

  // A rest lasts as long as the sync before it, but ends this long after that began.
  static constexpr std::chrono::microseconds kLongestPeriod{300};
  // One client's verdict and its next half can queue behind each other, but not this many times in a row.
  static constexpr int kQueuedInARow = 3;

  // `thread` runs one task at a time, and must be drained before this is destroyed.
  Pacer(Executor& thread, Stopwatch stopwatch) : thread_(thread), stopwatch_(std::move(stopwatch)) {}

  void post(Task task) override;

 private:
  Executor& thread_;
  const Stopwatch stopwatch_;
  std::atomic<int> unfinished_ = 0;
  int queued_in_a_row_ = 0;  // Owned by `thread_`, as is `rested_at_`.
  Time rested_at_;
};

}  // namespace escrow::log
