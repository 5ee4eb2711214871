#pragma once

#include <array>
#include <cstdint>

#include "bench/timing.h"

namespace escrow::bench {

// Durations in fixed memory, each kept to within 1%.
class Histogram {
 public:
  // A negative duration counts as zero.
  void record(Nanos duration);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  // The least duration that `share` (0 to 1) of those recorded do not exceed; zero if there are none.
  [[nodiscard]] Nanos percentile(double share) const;

 private:
  static constexpr int kPrecisionBits = 7;

  std::array<std::uint64_t, std::size_t{64} << kPrecisionBits> buckets_{};
  std::uint64_t count_ = 0;
  Nanos longest_{0};
};

}  // namespace escrow::bench
