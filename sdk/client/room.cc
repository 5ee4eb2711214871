#include "client/room.h"

#include <fmt/format.h>

#include "client/failures.h"

namespace escrow::client {

Room::Room(std::size_t max_sends, std::size_t max_bytes) : max_sends_(max_sends), max_bytes_(max_bytes) {
  require_option(max_sends > 0 && max_bytes > 0, "the limits on what is in flight must not be 0");
}

std::optional<Error> Room::enter(std::size_t bytes, Millis patience) {
  std::unique_lock lock(mutex_);
  const auto may_go = [&] { return closed_ || sends_ == 0 || (sends_ < max_sends_ && bytes_ + bytes <= max_bytes_); };
  if (!may_go() && !changed_.wait_for(lock, patience, may_go)) {
    return Error{Cause::kBusy, fmt::format("{} sends of {} bytes in all are still in flight", sends_, bytes_)};
  }
  if (closed_) return Error{Cause::kStopped, "the producer has been stopped"};
  ++sends_;
  bytes_ += bytes;
  return {};
}

void Room::leave(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  --sends_;
  bytes_ -= bytes;
  changed_.notify_all();
}

bool Room::is_half_empty() {
  const std::lock_guard lock(mutex_);
  return sends_ < max_sends_ / 2 && bytes_ < max_bytes_ / 2;
}

void Room::drain() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  changed_.notify_all();
  changed_.wait(lock, [this] { return sends_ == 0; });
}

}  // namespace escrow::client
