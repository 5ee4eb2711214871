#pragma once

#include <algorithm>
#include <future>
#include <memory>
#include <variant>

#include "base/clock.h"
#include "base/executor.h"

// Three ways to wait: for a callback, for several, and for a failure to pass.
namespace escrow::client {

// Calls `start(done)`, and blocks until some thread has called `done(value)`.
template <class T, class Start>
T await(Start start) {
  const auto promise = std::make_shared<std::promise<T>>();
  std::future<T> future = promise->get_future();
  start([promise](T value) { promise->set_value(std::move(value)); });
  return future.get();
}

// Runs `start(done)` on `executor`, and blocks until `done()` has been called.
template <class Start>
void await_on(Executor& executor, Start start) {
  await<std::monostate>([&](auto done) { executor.post([start, done] { start(Task([done] { done({}); })); }); });
}

// Runs `then` once it has been closed and every step has been called. For one thread.
class Steps {
 public:
  explicit Steps(Task then) : state_(std::make_shared<State>(State{1, std::move(then)})) {}

  [[nodiscard]] Task add() const {
    ++state_->left;
    return [state = state_] { state->step(); };
  }
  void close() const { state_->step(); }

 private:
  struct State {
    void step() {
      if (--left == 0) then();
    }

    std::size_t left;
    Task then;
  };

  std::shared_ptr<State> state_;
};

// Pauses between attempts, which double up to a second.
class Backoff {
 public:
  Millis next() { return std::exchange(pause_, std::min(2 * pause_, Millis(1000))); }

 private:
  Millis pause_{25};
};

}  // namespace escrow::client
