#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/buffer.h"
#include "base/text.h"

// The hexadecimal of message ids, in the caller's memory: every send formats or parses one.
namespace escrow::wire {

// Writes two upper-case digits for each byte.
inline void write_hex(std::string_view bytes, char* to) {
  static constexpr auto kPairs = [] {
    std::array<std::array<char, 2>, 256> pairs{};
    for (std::size_t byte = 0; byte < pairs.size(); ++byte)
      pairs[byte] = {kHexDigits[byte >> 4], kHexDigits[byte & 0xF]};
    return pairs;
  }();
  for (const char byte : bytes) {
    store_at(to, kPairs[static_cast<std::uint8_t>(byte)]);
    to += 2;
  }
}

// Writes one byte for each two digits of either case. False if `digits` holds anything else.
inline bool read_hex(std::string_view digits, char* to) {
  static constexpr std::uint8_t kNoDigit = 0xF0;
  static constexpr auto kValues = [] {
    std::array<std::uint8_t, 256> values{};
    values.fill(kNoDigit);
    for (std::uint8_t value = 0; value < 16; ++value) {
      values[kHexDigits[value]] = values[kHexDigits[value] | ('a' - 'A')] = value;
    }
    return values;
  }();
  int seen = 0;
  for (; digits.size() >= 2; digits.remove_prefix(2)) {
    const std::uint8_t high = kValues[static_cast<std::uint8_t>(digits[0])];
    const std::uint8_t low = kValues[static_cast<std::uint8_t>(digits[1])];
    seen |= high | low;
    *to++ = static_cast<char>((high << 4) | low);
  }
  return digits.empty() && (seen & kNoDigit) == 0;
}

}  // namespace escrow::wire
