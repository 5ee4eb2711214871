#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

namespace escrow {

// A thread that takes a step at once, and again after each pause or when it is woken.
class Worker {
 public:
  Worker(std::chrono::milliseconds pause, std::function<void()> step)
      : thread_([this, pause, step = std::move(step)] {
          do {
            step();
          } while (rest(pause));
        }) {}

  // Waits for the step under way.
  ~Worker() {
    raise(stopping_);
    thread_.join();
  }

  void wake() { raise(woken_); }

 private:
  void raise(bool& flag) {
    const std::lock_guard lock(mutex_);
    flag = true;
    raised_.notify_one();
  }

  bool rest(std::chrono::milliseconds pause) {
    std::unique_lock lock(mutex_);
    raised_.wait_for(lock, pause, [this] { return woken_ || stopping_; });
    woken_ = false;
    return !stopping_;
  }

  std::mutex mutex_;
  std::condition_variable raised_;
  bool woken_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace escrow
