#pragma once

#include <algorithm>

#include "base/clock.h"
#include "grpc_schema/messaging.pb.h"

// Between the schema's durations and timestamps and ours.
namespace escrow::grpc {

// Rounds up, so that nothing comes early, and saturates at some thousands of years.
template <class Time>
Millis millis_of(const Time& time) {
  constexpr std::int64_t kMostSeconds = std::int64_t{1} << 38U;
  return std::chrono::seconds(std::clamp<std::int64_t>(time.seconds(), -kMostSeconds, kMostSeconds)) +
         std::chrono::ceil<Millis>(std::chrono::nanoseconds(time.nanos()));
}

inline void set_time(pb::Duration& to, Millis span) {
  to.set_seconds(span.count() / 1000);
  to.set_nanos(static_cast<std::int32_t>(span.count() % 1000 * 1'000'000));
}

// Within the years 1970 to 9999: Java throws on a time outside the type's range, and Remoting producers can state any.
inline void set_time(pb::Timestamp& to, Timestamp time) {
  const std::int64_t millis = std::clamp<std::int64_t>(epoch_millis(time), 0, 253'402'300'799'000);
  to.set_seconds(millis / 1000);
  to.set_nanos(static_cast<std::int32_t>(millis % 1000 * 1'000'000));
}

}  // namespace escrow::grpc
