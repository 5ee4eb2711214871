#pragma once

#include <cstddef>
#include <deque>
#include <utility>

#include "base/executor.h"

namespace escrow::testing {

// A thread that runs only when the test says so.
class SimExecutor final : public Executor {
 public:
  void post(Task task) override { tasks_.push_back(std::move(task)); }

  // Runs the oldest task. False if there was none.
  bool run_one() {
    if (tasks_.empty()) return false;
    const Task task = std::move(tasks_.front());
    tasks_.pop_front();
    task();
    return true;
  }

  // Runs tasks until none is left, those they post included, and returns how many ran.
  std::size_t run_all() {
    std::size_t count = 0;
    while (run_one()) ++count;
    return count;
  }

  // Drops what is queued, as a crash does. A dropped task's destructor may post.
  void clear() {
    while (!tasks_.empty()) std::exchange(tasks_, {}).clear();
  }

  [[nodiscard]] bool empty() const { return tasks_.empty(); }
  [[nodiscard]] std::size_t size() const { return tasks_.size(); }

 private:
  std::deque<Task> tasks_;
};

}  // namespace escrow::testing
