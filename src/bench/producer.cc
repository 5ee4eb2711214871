#include "bench/producer.h"

#include <algorithm>

#include "bench/plan.h"

namespace escrow::bench {
namespace {

// The consumer shares this thread. A producer that is behind its schedule would keep it ever longer.
constexpr std::size_t kSendsAtOnce = 256;

}  // namespace

Producer::Producer(Context& context)
    : context_(context), backlog_limit_(backlog_limit(context.options)), lanes_(context.options.in_flight) {
  for (std::uint32_t lane = 0; lane < lanes_.size(); ++lane) free_lanes_.push_back(lane);
}

void Producer::begin(const Phase& phase) {
  phase_ = phase;
  sent_in_phase_ = 0;
  stopped_ = false;
}

Time Producer::advance(Time now) {
  for (; !refused_.empty() && refused_.front().retry_at <= now; refused_.pop_front()) {
    send(lanes_[refused_.front().lane].stamps, now);
  }
  const Time next_retry = refused_.empty() ? Time::max() : refused_.front().retry_at;
  for (std::size_t started = 0; started < kSendsAtOnce; ++started) {
    // A paced send that is late keeps its place in the schedule, so its latency includes the time it was held up.
    const Time meant_at =
        phase_.rate > 0 ? phase_.start + nanos(Seconds(static_cast<double>(sent_in_phase_) / phase_.rate)) : now;
    stopped_ = stopped_ || meant_at >= phase_.end || sent_in_phase_ >= phase_.count;
    if (stopped_ || free_lanes_.empty() || context_.tally.undelivered() >= backlog_limit_) return next_retry;
    if (meant_at > now) return std::min(meant_at, next_retry);
    start_send(meant_at, now);
  }
  return now;
}

void Producer::start_send(Time meant_at, Time now) {
  const Options& options = context_.options;
  const std::uint32_t index = free_lanes_.front();
  free_lanes_.pop_front();
  Lane& lane = lanes_[index];
  lane.meant_at = meant_at;
  for (; lane.stamps.size() < options.batch && sent_in_phase_ < phase_.count; ++sent_in_phase_) {
    const std::uint64_t sequence = next_sequence_++;
    const Stamp stamp{.run = context_.run,
                      .sequence = sequence,
                      .due = options.has_timers() ? timer_of(options, sequence, meant_at) : meant_at,
                      .lane = index,
                      .fate = fate_of(options, sequence)};
    latest_due_ = std::max(latest_due_, stamp.due);
    context_.ledger.sent(stamp);
    lane.stamps.push_back(stamp);
  }
  send(lane.stamps, now);
}

const Stamp* Producer::first_in(std::uint32_t lane) const {
  return lane < lanes_.size() && !lanes_[lane].stamps.empty() ? &lanes_[lane].stamps.front() : nullptr;
}

void Producer::note_busy(std::uint32_t lane) {
  ++context_.tally.busy;
  refused_.push_back({.lane = lane, .retry_at = context_.network.arrival() + kBusyPause});
}

void Producer::note_acknowledged(std::uint32_t index) {
  Lane& lane = lanes_[index];
  context_.ledger.acknowledged(static_cast<std::uint32_t>(lane.stamps.size()), lane.meant_at,
                               context_.network.arrival());
  lane.stamps.clear();
  free_lanes_.push_back(index);
}

}  // namespace escrow::bench
