#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

// Java's properties format, which is what RocketMQ's broker.conf is, read as UTF-8.
namespace escrow::app {

struct Property {
  std::string key;
  std::string value;     // Trimmed, as RocketMQ trims it.
  std::size_t line = 0;  // Where it starts, from 1.

  bool operator==(const Property&) const = default;
};

// In the order of the text, repeated keys included. Errors name the text as `origin`.
Result<std::vector<Property>> parse_properties(std::string_view text, std::string_view origin);

Result<std::vector<Property>> read_properties_file(const std::string& path);

}  // namespace escrow::app
