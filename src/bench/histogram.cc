#include "bench/histogram.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace escrow::bench {

// A bucket's number is the value as a small floating-point number: a shift, then the leading bits.
void Histogram::record(Nanos duration) {
  const auto value = static_cast<std::uint64_t>(std::max(duration, Nanos(0)).count());
  const std::uint64_t shift = std::bit_width(value >> (kPrecisionBits + 1));
  ++buckets_[(shift << kPrecisionBits) + (value >> shift)];
  ++count_;
  longest_ = std::max(longest_, duration);
}

Nanos Histogram::percentile(double share) const {
  const auto rank = static_cast<std::uint64_t>(std::ceil(share * static_cast<double>(count_)));
  std::uint64_t bucket = 0;
  for (std::uint64_t passed = buckets_[0]; passed < rank;) passed += buckets_[++bucket];
  const std::uint64_t shift = std::max<std::uint64_t>(bucket >> kPrecisionBits, 1) - 1;
  const std::uint64_t highest = ((bucket - (shift << kPrecisionBits) + 1) << shift) - 1;
  return std::min(Nanos(highest), longest_);
}

}  // namespace escrow::bench
