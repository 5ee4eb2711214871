#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "base/worker.h"

namespace escrow::etcd {

// Calls those who follow the view, on a thread of its own, so that none of them can hold up the work with etcd.
class Subscribers {
 public:
  // Destroying the result waits for a call that is under way on another thread. It may outlive this object.
  std::shared_ptr<void> add(std::function<void()> changed) {
    const auto subscriber = std::make_shared<Subscriber>(std::move(changed));
    const std::lock_guard lock(mutex_);
    std::erase_if(subscribers_, [](const auto& other) { return other.expired(); });
    subscribers_.push_back(subscriber);
    return {subscriber.get(), [subscriber](void*) {
              const std::lock_guard calling(subscriber->mutex);
              subscriber->gone = true;
            }};
  }

  void notify() {
    due_ = true;
    worker_.wake();
  }

 private:
  struct Subscriber {
    explicit Subscriber(std::function<void()> call) : changed(std::move(call)) {}
    std::function<void()> changed;
    std::recursive_mutex mutex;
    bool gone = false;
  };

  void call_all() {
    if (!due_.exchange(false)) return;
    std::unique_lock lock(mutex_);
    const auto present = subscribers_;
    lock.unlock();
    for (const auto& weak : present) {
      const auto subscriber = weak.lock();
      if (!subscriber) continue;
      const std::lock_guard calling(subscriber->mutex);
      if (!subscriber->gone) subscriber->changed();
    }
  }

  std::mutex mutex_;
  std::vector<std::weak_ptr<Subscriber>> subscribers_;
  std::atomic<bool> due_ = false;
  Worker worker_{std::chrono::hours(1), [this] { call_all(); }};
};

}  // namespace escrow::etcd
