#pragma once

#include <chrono>
#include <cstdint>

namespace escrow {

using Millis = std::chrono::milliseconds;
using Timestamp = std::chrono::sys_time<Millis>;

constexpr Timestamp kNever = Timestamp::max();

constexpr std::int64_t epoch_millis(Timestamp time) { return time.time_since_epoch().count(); }
constexpr Timestamp from_epoch_millis(std::int64_t millis) { return Timestamp(Millis(millis)); }

// The seam for time. Only the event loop reads it; everything below is told the time.
class Clock {
 public:
  virtual ~Clock() = default;
  [[nodiscard]] virtual Timestamp now() const = 0;
};

class SystemClock final : public Clock {
 public:
  [[nodiscard]] Timestamp now() const override { return std::chrono::floor<Millis>(std::chrono::system_clock::now()); }
};

}  // namespace escrow
