#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "base/buffer.h"

namespace escrow::net {

// What all connections together hold: requests that are not whole yet, and replies that are not read yet.
//
// From half the limit on it is tight. Buffers shrink, large requests gather one at a time, a peer that is behind gets
// nothing more, and one that is stuck is closed. Past the limit nobody is served until the turn ends, and then the
// costliest connections are closed.
class MemoryBudget {
 public:
  explicit MemoryBudget(std::size_t limit) : limit_(limit) {}

  // Replaces one connection's share.
  void change(std::size_t& share, std::size_t size) {
    holders_ = holders_ - (share == 0 ? 0 : 1) + (size == 0 ? 0 : 1);
    used_ = used_ - std::exchange(share, size) + size;
    was_exhausted_ = was_exhausted_ || exhausted();
  }

  [[nodiscard]] std::size_t limit() const { return limit_; }
  [[nodiscard]] std::size_t used() const { return used_; }
  [[nodiscard]] bool tight() const { return used_ > limit_ / 2; }
  [[nodiscard]] bool exhausted() const { return used_ > limit_; }
  // Whether it has been exhausted since the last call.
  bool take_exhaustion() { return std::exchange(was_exhausted_, exhausted()); }

  // What one connection may take in at once. Idle ones hold nothing, and do not lessen it.
  [[nodiscard]] std::size_t allowance() const { return tight() ? std::max(limit_ / 4 / holders_, 2 * kKiB) : limit_; }

 private:
  const std::size_t limit_;
  std::size_t used_ = 0;
  std::size_t holders_ = 0;
  bool was_exhausted_ = false;
};

}  // namespace escrow::net
