#pragma once

#include <cstdint>
#include <random>

namespace escrow {

// From the system's entropy, for ids, salts and seeds. Never zero, which as an id means "none".
inline std::uint64_t random_id() {
  std::random_device entropy;
  return std::uniform_int_distribution<std::uint64_t>(1)(entropy);
}

}  // namespace escrow
