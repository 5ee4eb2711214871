#pragma once

#include <deque>
#include <string_view>
#include <vector>

#include "log/format.h"

namespace escrow::log {

// The newest part of the log, in memory. Records are built here, the writer hands these very pages to the disk, and
// consumers that keep up are served from them. A byte never changes or moves once it is appended.
//
// Owned by the core thread.
class Tail {
 public:
  Tail(std::size_t block_size, std::size_t budget, LogPosition end, std::string_view last_page);

  [[nodiscard]] LogPosition end() const { return end_; }

  [[nodiscard]] bool has_room(std::size_t size) const {
    return end_.value + size <= blocks_.back().start.value + blocks_.back().capacity;
  }
  // Continues in a new block with room for `size`. It may reuse one that ends before `written`.
  void add_block(std::size_t size, LogPosition written);
  // Takes `size` bytes at the end, for the caller to fill. There must be room.
  char* extend(std::size_t size);

  // The memory of a position in the newest block. It is aligned to pages as the position is.
  [[nodiscard]] char* address(LogPosition position) const {
    return blocks_.back().bytes.get() + (position.value - blocks_.back().start.value);
  }

  // The bytes from `position` to the end of its block, or none if they are not in memory.
  [[nodiscard]] std::string_view from(LogPosition position) const;

 private:
  // Each record lies whole in one block. A block begins with a copy of the unfinished page of the one before.
  struct Block {
    Pages bytes;
    std::size_t capacity = 0;
    LogPosition start;  // Of its first byte: a page boundary.
    LogPosition first;  // Of its first record.
  };

  void begin_block(Block block, std::string_view last_page);

  std::size_t block_size_;
  std::size_t budget_;
  std::size_t held_ = 0;
  LogPosition end_;
  std::deque<Block> blocks_;
};

}  // namespace escrow::log
