#pragma once

#include <chrono>
#include <cstdint>

namespace escrow::bench {

using Nanos = std::chrono::nanoseconds;
using Seconds = std::chrono::duration<double>;
using Time = std::chrono::sys_time<Nanos>;

// Wall-clock time, which timers need, that never jumps, which latencies need.
inline Time read_clock() {
  static const Time kOrigin = std::chrono::system_clock::now() - std::chrono::steady_clock::now().time_since_epoch();
  return kOrigin + std::chrono::steady_clock::now().time_since_epoch();
}

constexpr Nanos nanos(Seconds span) { return std::chrono::duration_cast<Nanos>(span); }

constexpr std::int64_t millis_of(Time time) {
  return std::chrono::floor<std::chrono::milliseconds>(time).time_since_epoch().count();
}

}  // namespace escrow::bench
