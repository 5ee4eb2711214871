#include "log/tail.h"

#include <algorithm>

namespace escrow::log {

Tail::Tail(std::size_t block_size, std::size_t budget, LogPosition end, std::string_view last_page)
    : block_size_(page_ceiling(block_size)), budget_(budget), end_(end) {
  begin_block({allocate_pages(block_size_), block_size_}, last_page);
}

void Tail::add_block(std::size_t size, LogPosition written) {
  const std::size_t capacity = (size + kPageSize + block_size_ - 1) / block_size_ * block_size_;
  Block block;
  while (blocks_.size() > 1 && held_ + capacity > budget_ && blocks_[1].first <= written) {
    held_ -= blocks_.front().capacity;
    if (blocks_.front().capacity == capacity) block = std::move(blocks_.front());
    blocks_.pop_front();
  }
  if (!block.bytes) block = {allocate_pages(capacity), capacity};
  begin_block(std::move(block), {address(LogPosition(page_floor(end_.value))), end_.value % kPageSize});
}

void Tail::begin_block(Block block, std::string_view last_page) {
  block.start = LogPosition(page_floor(end_.value));
  block.first = end_;
  last_page.copy(block.bytes.get(), last_page.size());
  held_ += block.capacity;
  blocks_.push_back(std::move(block));
}

char* Tail::extend(std::size_t size) {
  char* bytes = address(end_);
  end_.value += size;
  return bytes;
}

std::string_view Tail::from(LogPosition position) const {
  if (position >= end_ || position < blocks_.front().first) return {};
  if (position >= blocks_.back().first) return {address(position), end_.value - position.value};
  const auto next = std::ranges::upper_bound(blocks_, position, {}, &Block::first);
  const Block& block = next[-1];
  return {block.bytes.get() + (position.value - block.start.value), next->first.value - position.value};
}

}  // namespace escrow::log
