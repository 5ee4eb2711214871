#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace escrow::client {

// The items of a list, without the empty ones. Unless spaces separate them, they are trimmed.
inline std::vector<std::string> split_list(std::string_view text, std::string_view separator) {
  std::vector<std::string> items;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(separator), text.size());
    const std::string_view item = separator == " " ? text.substr(0, end) : trim(text.substr(0, end));
    if (!item.empty()) items.emplace_back(item);
    text.remove_prefix(std::min(end + separator.size(), text.size()));
  }
  return items;
}

}  // namespace escrow::client
