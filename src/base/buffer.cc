#include "base/buffer.h"

#include <algorithm>
#include <utility>

namespace escrow {

void Buffer::swap(Buffer& other) noexcept {
  std::swap(bytes_, other.bytes_);
  std::swap(begin_, other.begin_);
  std::swap(end_, other.end_);
  std::swap(capacity_, other.capacity_);
}

void Buffer::grow(std::size_t count) {
  const std::size_t used = size();
  // Sliding down costs no more than what was consumed, which keeps appending linear.
  if (used + count <= capacity_ && used <= begin_) {
    std::memcpy(bytes_.get(), data(), used);
  } else {
    capacity_ = std::max({used + count, 2 * used, std::size_t{448}});
    auto larger = std::make_unique_for_overwrite<char[]>(capacity_ + kSlack);
    if (used != 0) std::memcpy(larger.get(), data(), used);
    bytes_ = std::move(larger);
  }
  begin_ = 0;
  end_ = used;
}

}  // namespace escrow
