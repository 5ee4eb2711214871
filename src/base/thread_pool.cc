#include "base/thread_pool.h"

#include <pthread.h>

#include <utility>

#include "base/result.h"

namespace escrow {

ThreadPool::ThreadPool(const std::string& name, std::size_t threads) {
  ESCROW_CHECK(threads > 0);
  for (std::size_t i = 0; i < threads; ++i) {
    threads_.emplace_back([this, label = name.substr(0, 15)] {
      pthread_setname_np(pthread_self(), label.c_str());
      work();
    });
  }
}

ThreadPool::~ThreadPool() { join(); }

void ThreadPool::post(Task task) {
  {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  // Outside the lock, or the woken thread would block on it at once.
  wake_.notify_one();
}

void ThreadPool::join() {
  {
    const std::lock_guard lock(mutex_);
    joining_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
}

void ThreadPool::work() {
  while (true) {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [this] { return joining_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    const Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace escrow
