#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <numeric>

#include "base/clock.h"

namespace escrow::simulator {

// SplitMix64. The standard distributions differ between libraries, and a seed must mean the same run everywhere.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) { state_ = next(); }

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31U);
  }

  template <class T>
  T below(T count) {
    return static_cast<T>(next() % static_cast<std::uint64_t>(count));
  }
  Millis up_to(Millis most) { return Millis(below(most.count() + 1)); }
  bool chance(int percent) { return below(100) < percent; }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::uint64_t state_;
};

// How often each value of an enum is chosen in one run. A third are left out altogether, because some faults show only
// when nothing else keeps disturbing them.
template <class Kind>
class Mix {
 public:
  Mix(Random& random, std::initializer_list<std::pair<Kind, int>> usual) {
    for (const auto& [kind, weight] : usual) {
      const int factor = random.one_of({0, 0, 1, 1, 2, 4});
      weights_.at(static_cast<std::size_t>(kind)) = weight * factor;
    }
    ++weights_[0];
  }

  [[nodiscard]] bool has(Kind kind) const { return weights_[static_cast<std::size_t>(kind)] != 0; }

  Kind pick(Random& random) const {
    int rest = random.below(std::accumulate(weights_.begin(), weights_.end(), 0));
    std::size_t index = 0;
    while ((rest -= weights_[index]) >= 0) ++index;
    return static_cast<Kind>(index);
  }

 private:
  std::array<int, 16> weights_{};
};

}  // namespace escrow::simulator
