#pragma once

#include <charconv>
#include <concepts>
#include <optional>
#include <string_view>

namespace escrow {

// The whole of `text` as a number, or nothing if it is anything else or out of range.
template <std::integral T>
std::optional<T> parse_integer(std::string_view text, int base = 10) {
  T value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value, base);
  if (error != std::errc() || stop != end) return {};
  return value;
}

// The start of a client's text, short enough to quote in an error, and cut between UTF-8 characters.
constexpr std::string_view excerpt(std::string_view text) {
  std::size_t size = 160;
  if (text.size() <= size) return text;
  while (size > 0 && (text[size] & 0xC0) == 0x80) --size;
  return text.substr(0, size);
}

}  // namespace escrow
