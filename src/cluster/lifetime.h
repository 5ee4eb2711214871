#pragma once

#include <atomic>
#include <memory>

#include "base/executor.h"

namespace escrow::cluster {

// Executors for one opening of a store, which let it be destroyed while their threads go on. After `end`, what it
// posts to the core thread is dropped. What it gave the other threads still runs, and it may go once that has.
class Lifetime {
 public:
  explicit Lifetime(Executors real)
      : core_(real.core, state_),
        writer_(real.writer, real.core, state_),
        readers_(real.readers, real.core, state_),
        background_(real.background, real.core, state_) {}

  [[nodiscard]] Executors executors() { return {core_, writer_, readers_, background_}; }
  void end() { state_->ended = true; }
  // The core thread gets a turn when this becomes true.
  [[nodiscard]] bool over() const { return state_->ended && state_->working == 0; }

 private:
  struct State {
    std::atomic<bool> ended = false;
    std::atomic<int> working = 0;
  };

  struct Core final : Executor {
    Core(Executor& its_real, std::shared_ptr<State> its_state) : real(its_real), state(std::move(its_state)) {}
    void post(Task task) override {
      real.post([state = state, task = std::move(task)] {
        if (!state->ended) task();
      });
    }
    Executor& real;
    const std::shared_ptr<State> state;
  };

  struct Worker final : Executor {
    Worker(Executor& its_real, Executor& its_core, std::shared_ptr<State> its_state)
        : real(its_real), core(its_core), state(std::move(its_state)) {}
    void post(Task task) override {
      ++state->working;
      real.post([&core = core, state = state, task = std::move(task)] {
        task();
        if (--state->working == 0 && state->ended) core.post([] {});
      });
    }
    Executor& real;
    Executor& core;
    const std::shared_ptr<State> state;
  };

  const std::shared_ptr<State> state_ = std::make_shared<State>();
  Core core_;
  Worker writer_;
  Worker readers_;
  Worker background_;
};

}  // namespace escrow::cluster
