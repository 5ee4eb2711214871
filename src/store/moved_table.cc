#include "store/moved_table.h"

namespace escrow::store {
namespace {

constexpr std::uint64_t kMaxRun = 1 << 20;  // So that trimming can free part of the table.

}  // namespace

void MovedTable::add(MessageId id, LogPosition position) {
  if (runs_.empty() || id <= runs_.back().highest || end_ - runs_.back().begin == kMaxRun) {
    runs_.push_back({.begin = end_, .lowest = id});
  }
  entries_.set(pages_, end_++, Entry{id, position}, position);
  Run& run = runs_.back();
  run.end = end_;
  run.highest = id;
  run.last_position = position;
}

LogPosition MovedTable::find(MessageId id) const {
  for (std::size_t count = runs_.size(); count > 0; --count) {
    const Run& run = runs_[count - 1];
    if (id < run.lowest || id > run.highest) continue;
    const auto is_before = [&](std::uint64_t index) { return entries_.get(pages_, index).id < id; };
    const Entry entry = entries_.get(pages_, first_not(run.begin, run.end, is_before));
    if (entry.id == id) return entry.position;
  }
  return {};
}

void MovedTable::trim(LogPosition start) {
  while (!runs_.empty() && runs_.front().last_position < start) runs_.pop_front();
  entries_.free_below(pages_, runs_.empty() ? end_ : runs_.front().begin);
}

}  // namespace escrow::store
