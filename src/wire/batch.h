#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/result.h"

// The body of a batch send: entries back to back, each being i32 size (counting itself), two unused i32, i32 flag,
// i32 body length, body, i16 properties length, properties.
namespace escrow::wire {

struct BatchEntry {
  std::int32_t flag = 0;
  std::string_view body;
  std::string_view properties;  // At most kMaxPropertiesSize.

  bool operator==(const BatchEntry&) const = default;
};

void append_batch_entry(Buffer& out, const BatchEntry& entry);

// Replaces `entries` with views into `body`; pass the same vector each time to keep its memory. A malformed or empty
// batch leaves it empty, and fails with kBadMessage, naming the entry (counted from 1) and the cause.
Status parse_batch(std::string_view body, std::vector<BatchEntry>& entries);

}  // namespace escrow::wire
