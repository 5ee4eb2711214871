#pragma once

#include <escrow/error.h>

#include <condition_variable>
#include <mutex>
#include <optional>

#include "base/clock.h"

namespace escrow::client {

// Bounds the sends that a producer has in flight, by number and by size. Any thread may call it.
class Room {
 public:
  // Throws Exception for a limit of 0.
  Room(std::size_t max_sends, std::size_t max_bytes);

  // Waits at most `patience` for a place. A send that is alone gets one whatever its size.
  std::optional<Error> enter(std::size_t bytes, Millis patience);
  void leave(std::size_t bytes);
  [[nodiscard]] bool is_half_empty();
  // Lets no more in, and waits until all have left.
  void drain();

 private:
  const std::size_t max_sends_;
  const std::size_t max_bytes_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t sends_ = 0;  // Guarded by `mutex_`, as are the next two.
  std::size_t bytes_ = 0;
  bool closed_ = false;
};

}  // namespace escrow::client
