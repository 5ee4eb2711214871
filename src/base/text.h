#pragma once

#include <charconv>
#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace escrow {

// The whole of `text` as a number, or nothing if it is anything else or out of range.
template <std::integral T>
[[gnu::always_inline, gnu::flatten]] inline std::optional<T> parse_integer(std::string_view text, int base = 10) {
  T value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value, base);
  if (error != std::errc() || stop != end) return {};
  return value;
}

// The whole of `text` as a finite number, which may have a fraction and an exponent.
inline std::optional<double> parse_decimal(std::string_view text) {
  double value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end || !__builtin_isfinite(value)) return {};
  return value;
}

constexpr std::string_view kHexDigits = "0123456789ABCDEF";

// Fills `digits` with the lowest digits of `value`, in upper case.
constexpr void write_hex(std::span<char> digits, std::uint64_t value) {
  for (std::size_t end = digits.size(); end > 0; value >>= 4U) digits[--end] = kHexDigits[value & 15U];
}

// Without spaces and control characters at either end, like Java's String.trim.
constexpr std::string_view trim(std::string_view text) {
  while (!text.empty() && static_cast<unsigned char>(text.front()) <= ' ') text.remove_prefix(1);
  while (!text.empty() && static_cast<unsigned char>(text.back()) <= ' ') text.remove_suffix(1);
  return text;
}

constexpr char ascii_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

constexpr bool equal_ignoring_case(std::string_view left, std::string_view right) {
  if (left.size() != right.size()) return false;
  for (std::size_t i = 0; i < left.size(); ++i) {
    if (ascii_lower(left[i]) != ascii_lower(right[i])) return false;
  }
  return true;
}

// The start of a client's text, short enough to quote in an error, and cut between UTF-8 characters.
constexpr std::string_view excerpt(std::string_view text) {
  std::size_t size = 160;
  if (text.size() <= size) return text;
  while (size > 0 && (text[size] & 0xC0) == 0x80) --size;
  return text.substr(0, size);
}

}  // namespace escrow
