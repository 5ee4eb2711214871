#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

// Tests on eight bytes of text at once. A result marks bytes by their top bit; only its first mark is exact.
namespace escrow::wire {

constexpr std::uint64_t kLowBits = 0x0101010101010101;
constexpr std::uint64_t kTopBits = 0x8080808080808080;

constexpr std::uint64_t bytes_below(std::uint64_t word, std::uint8_t limit) {
  return (word - (kLowBits * limit)) & ~word & kTopBits;
}

constexpr std::uint64_t bytes_equal(std::uint64_t word, std::uint8_t byte) {
  return bytes_below(word ^ (kLowBits * byte), 1);
}

constexpr std::size_t first_marked(std::uint64_t marks) {
  return static_cast<std::size_t>(std::countr_zero(marks)) / 8;
}

}  // namespace escrow::wire
