#pragma once

#include <escrow/database.h>

#include <string_view>

namespace escrow::client {

// What the tables can hold without cutting it short, which would take two keys for one.
inline bool fits_inbox(std::string_view name) {
  return !name.empty() && name.size() <= 255 && name.find('\0') == std::string_view::npos;
}

inline void require_inbox_key(std::string_view key) {
  if (!fits_inbox(key)) throw TransactionError("an inbox key must have 1 to 255 bytes and no NUL", State::kRolledBack);
}

}  // namespace escrow::client
