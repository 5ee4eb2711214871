#pragma once

#include <utility>
#include <vector>

#include "log/log.h"

namespace escrow::protocol {

enum class When : std::uint8_t {
  kNow,
  kSettled,  // The reply reports a change, and waits for the log.
};

// Decides how much of a connection's line of held replies may leave. The line is the caller's, in any unit.
class Holdback {
 public:
  // Call after the broker's turn, with the length of the line. Whatever has joined it since the last call waits for all
  // that the log holds now. Returns how much to take off its front.
  std::size_t release(std::size_t length, const log::Log& log) {
    if (length > stamped_) holds_.push_back({log.appended(), length - std::exchange(stamped_, length)});
    std::size_t ready = 0;
    auto hold = holds_.begin();
    for (; hold != holds_.end() && hold->until <= log.settled(); ++hold) ready += hold->size;
    holds_.erase(holds_.begin(), hold);
    stamped_ -= ready;
    return ready;
  }

 private:
  struct Hold {
    LogPosition until;
    std::size_t size = 0;
  };

  std::vector<Hold> holds_;
  std::size_t stamped_ = 0;  // How much of the line `holds_` cover.
};

}  // namespace escrow::protocol
