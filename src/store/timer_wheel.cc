#include "store/timer_wheel.h"

namespace escrow::store {
namespace {

constexpr Millis kFarWidth{1 << 20};
constexpr Millis kFarLead{1 << 17};  // How long before its start a bucket is opened.
constexpr Millis kNearWidth{1 << 10};
constexpr Millis kNearLead{1 << 8};
constexpr std::uint64_t kStep = 2048;
// Bounds memory when millions share one second. They then fire out of order within that second, but never early.
constexpr std::size_t kMaxImminent = 1 << 18;

bool later(const Timer& a, const Timer& b) { return std::tie(a.due, a.id) > std::tie(b.due, b.id); }

}  // namespace

void TimerWheel::add(const Timer& timer, Timestamp now) {
  skip_ids_below(TimerId(timer.id.value + 1));
  waiting_.insert(timer.id);
  if (timer.due - now > kFarWidth) {
    put(far_, kFarWidth, timer);
  } else if (timer.due - now <= kNearLead + kNearWidth && imminent_.size() < kMaxImminent / 2) {
    make_imminent(timer);  // Its bucket may be open already, and would be made and freed again for each such timer.
  } else {
    put(near_, kNearWidth, timer);
  }
}

void TimerWheel::put(Level& level, Millis width, const Timer& timer) {
  Bucket& bucket = level[timer.due - timer.due.time_since_epoch() % width];
  bucket.timers.set(pages_, bucket.end++, timer, timer.delivery.body);
}

ColdPages TimerWheel::cold(Timestamp now) {
  ColdPages cold;
  const auto look_at = [&](const Level& level, Millis lead) {
    if (level.empty() || level.begin()->first > now + lead) return;
    const Bucket& bucket = level.begin()->second;
    bucket.timers.find_cold(pages_, bucket.begin, std::min(bucket.end, bucket.begin + kStep), cold);
  };
  look_at(far_, kFarLead);
  look_at(near_, kNearLead);
  return cold;
}

void TimerWheel::advance(Timestamp now) {
  drain(far_, now + kFarLead, [&](const Timer& timer) { put(near_, kNearWidth, timer); });
  // After an outage a far bucket may hold what is due first.
  const bool far_is_behind = !far_.empty() && far_.begin()->first <= now;
  if (imminent_.size() >= kMaxImminent || far_is_behind) return;
  drain(near_, now + kNearLead, [&](const Timer& timer) { make_imminent(timer); });
}

void TimerWheel::make_imminent(const Timer& timer) {
  imminent_.push_back(timer);
  std::ranges::push_heap(imminent_, later);
}

void TimerWheel::drain(Level& level, Timestamp until, absl::FunctionRef<void(const Timer&)> take) {
  if (level.empty() || level.begin()->first > until) return;
  Bucket& bucket = level.begin()->second;
  for (const std::uint64_t stop = std::min(bucket.end, bucket.begin + kStep); bucket.begin < stop; ++bucket.begin) {
    const Timer timer = bucket.timers.get(pages_, bucket.begin);
    if (waiting_.contains(timer.id)) take(timer);
  }
  if (bucket.begin < bucket.end) return bucket.timers.free_below(pages_, bucket.begin);
  bucket.timers.clear(pages_);
  level.erase(level.begin());
}

std::optional<Timer> TimerWheel::first_due(Timestamp now) {
  while (!imminent_.empty() && !waiting_.contains(imminent_.front().id)) {
    std::ranges::pop_heap(imminent_, later);
    imminent_.pop_back();
  }
  if (imminent_.empty() || imminent_.front().due > now) return {};
  return imminent_.front();
}

Timestamp TimerWheel::next_work() const {
  Timestamp next = imminent_.empty() ? kNever : imminent_.front().due;
  if (!far_.empty()) next = std::min(next, far_.begin()->first - kFarLead);
  if (!near_.empty() && imminent_.size() < kMaxImminent) next = std::min(next, near_.begin()->first - kNearLead);
  return next;
}

void TimerWheel::visit_waiting_before(LogPosition position, absl::FunctionRef<void(const Timer&)> visit) {
  const auto consider = [&](std::uint64_t /*index*/, const Timer& timer) {
    if (!waiting_.contains(timer.id)) return FlatArray<Timer>::kNothing;
    if (timer.delivery.body < position) visit(timer);
    return timer.delivery.body;
  };
  for (const Timer& timer : imminent_) consider(0, timer);
  for (Level* level : {&near_, &far_}) {
    for (auto& [start, bucket] : *level)
      bucket.timers.visit_older(pages_, bucket.begin, bucket.end, position, consider);
  }
}

}  // namespace escrow::store
