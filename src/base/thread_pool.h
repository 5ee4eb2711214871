#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/executor.h"

namespace escrow {

// Threads that start tasks in the order they were posted. With one thread they also finish in that order.
class ThreadPool final : public Executor {
 public:
  // `name` shows in top and debuggers, cut to the kernel's 15 characters.
  ThreadPool(const std::string& name, std::size_t threads);
  ~ThreadPool() override;

  void post(Task task) override;

  // Runs what is queued, and what that posts in turn, then ends the threads. A task posted afterwards never runs.
  // Only the owner may call it.
  void join();

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Task> tasks_;  // Guarded by `mutex_`, as is `joining_`.
  bool joining_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace escrow
