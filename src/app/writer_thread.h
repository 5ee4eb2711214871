#pragma once

#include <atomic>
#include <chrono>

#include "base/thread_pool.h"

namespace escrow::app {

// Where the log is written. Handing a lone request to another thread and back costs about as much as a fast disk's
// sync, so while the disk is that fast the core thread writes it, right after its turn. A slow write ends that at once.
class WriterThread final : public Executor {
 public:
  explicit WriterThread(Executor& core) : core_(core) {}

  void post(Task task) override { thread_.post(std::move(task)); }

  void post_lone(Task task) override {
    (disk_is_fast_ ? core_ : thread_).post([this, task = std::move(task)] {
      const auto start = std::chrono::steady_clock::now();
      task();
      disk_is_fast_ = std::chrono::steady_clock::now() - start < kFast;
    });
  }

  void join() { thread_.join(); }

 private:
  static constexpr std::chrono::microseconds kFast{500};

  Executor& core_;
  std::atomic<bool> disk_is_fast_ = false;
  ThreadPool thread_{"escrow-writer", 1};
};

}  // namespace escrow::app
