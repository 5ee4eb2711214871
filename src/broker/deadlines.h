#pragma once

#include <deque>
#include <functional>
#include <queue>

#include "base/clock.h"

namespace escrow::broker {

// Things to look at again at a set time. Nothing is ever taken out early: whoever pops one checks that it still holds.
template <class T>
class Deadlines {
 public:
  void add(Timestamp at, T what) {
    if (at != kNever) heap_.emplace(at, std::move(what));
  }
  [[nodiscard]] Timestamp next() const { return heap_.empty() ? kNever : heap_.top().first; }
  [[nodiscard]] const T& first() const { return heap_.top().second; }
  T pop() {
    T what = first();
    heap_.pop();
    return what;
  }

 private:
  using Entry = std::pair<Timestamp, T>;
  std::priority_queue<Entry, std::deque<Entry>, std::greater<>> heap_;
};

}  // namespace escrow::broker
