#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "store/store.h"

namespace escrow::broker {

// The records that are indexed under one hash, newest first, in steps that let other work in. Some are there by chance,
// and a message that was carried forward can come twice.
class KeyWalk {
 public:
  // It ends after `most` records. With `before`, it goes on where an earlier walk gave that position.
  KeyWalk(std::uint32_t hash, std::size_t most, LogPosition before = {}) : hash_(hash), left_(most), before_(before) {}

  // Replaces `found`, perhaps with nothing, and calls `done` later: with false if the walk is over. It must live until
  // then.
  void step(store::Store& store, std::function<void(bool)> done);
  [[nodiscard]] const std::vector<LogPosition>& found() const { return found_; }
  // Whether `most` ends it, so that there may be more.
  [[nodiscard]] bool cut_short() const { return left_ == 0; }

 private:
  [[nodiscard]] bool needs_a_pass(const store::Store& store) const;

  const std::uint32_t hash_;
  std::size_t left_;
  const LogPosition before_;
  LogPosition next_;                  // Zero before a pass through the index, and after it.
  std::optional<LogPosition> start_;  // Of the log, when that pass began.
  std::vector<LogPosition> found_;
};

}  // namespace escrow::broker
