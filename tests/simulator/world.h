#pragma once

#include <fmt/core.h>

#include <map>
#include <stdexcept>

#include "base/executor.h"
#include "simulator/coverage.h"
#include "simulator/random.h"

namespace escrow::simulator {

using namespace std::chrono_literals;

// A broken promise. It ends the run.
class Violation : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Args>
void require(bool holds, fmt::format_string<Args...> otherwise, Args&&... args) {
  if (!holds) throw Violation(fmt::format(otherwise, std::forward<Args>(args)...));
}

// Time and chance. All that happens in a run is a task here, so the seed decides everything.
class World {
 public:
  World(std::uint64_t seed, Coverage& coverage, bool tracing) : random(seed), coverage_(coverage), tracing_(tracing) {}

  void after(Millis delay, Task task) { tasks_.emplace(elapsed_ + delay, std::move(task)); }

  void run_for(Millis span) {
    const Millis end = elapsed_ + span;
    for (int without_pause = 0; !tasks_.empty() && tasks_.begin()->first <= end; ++without_pause) {
      const auto next = tasks_.extract(tasks_.begin());
      if (std::exchange(elapsed_, next.key()) != next.key()) without_pause = 0;
      require(without_pause < 100'000, "the broker keeps working without time passing");
      next.mapped()();
    }
    elapsed_ = end;
  }

  // True time, since the run began.
  [[nodiscard]] Millis elapsed() const { return elapsed_; }
  // What the machines believe, and the latest that it ever has.
  [[nodiscard]] Timestamp clock() const { return origin_ + elapsed_; }
  [[nodiscard]] Timestamp latest_clock() const { return std::max(latest_, clock()); }
  void shift_clock(Millis by) {
    trace("the clock jumps by {} ms", by.count());
    latest_ = latest_clock();
    origin_ += by;
  }

  void count(Situation situation) { ++coverage_[situation.index]; }

  template <class... Args>
  void trace(fmt::format_string<Args...> text, Args&&... args) const {
    if (tracing_) fmt::print("{:7} {:1} {}\n", elapsed_.count(), actor, fmt::format(text, std::forward<Args>(args)...));
  }

  Random random;
  bool calm = false;       // Faults and new work have ended, and all that is owed must now arrive.
  bool damaged = false;    // A disk has spoilt what was synced.
  std::string_view actor;  // The node whose code is running, for the trace.

 private:
  Coverage& coverage_;
  const bool tracing_;
  std::multimap<Millis, Task> tasks_;
  Millis elapsed_{};
  Timestamp origin_ = from_epoch_millis(1'800'000'000'000);
  Timestamp latest_;
};

}  // namespace escrow::simulator
