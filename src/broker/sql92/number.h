#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "base/text.h"

namespace escrow::broker::sql92 {

// Holds every 64-bit integer and every double exactly, so that long ids do not compare equal to their neighbours.
using Number = long double;
static_assert(std::numeric_limits<Number>::digits >= 64);

// Reads literals and properties alike, so that the same digits always give the same number.
inline std::optional<Number> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (const std::optional<std::int64_t> whole = parse_integer<std::int64_t>(text)) return static_cast<Number>(*whole);
  return parse_decimal(text);
}

}  // namespace escrow::broker::sql92
