#include "log/pacer.h"

#include <algorithm>

namespace escrow::log {

void Pacer::post(Task task) {
  const bool queued = unfinished_++ > 0;
  thread_.post([this, queued, task = std::move(task)] {
    queued_in_a_row_ = queued ? std::min(queued_in_a_row_ + 1, kQueuedInARow) : 0;
    if (queued_in_a_row_ == kQueuedInARow) stopwatch_.sleep_until(rested_at_);
    const Time began = stopwatch_.now();
    task();
    rested_at_ = began + std::min<Time::duration>(2 * (stopwatch_.now() - began), kLongestPeriod);
    --unfinished_;
  });
}

}  // namespace escrow::log
