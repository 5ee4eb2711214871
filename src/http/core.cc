#include "http/core.h"

namespace escrow::http {

void Core::await(const std::function<void(broker::Broker&, const Task& done)>& work) {
  std::unique_lock lock(mutex_);
  if (phase_ == Phase::kStarting) throw Problem(503, "the broker is still recovering");
  if (phase_ != Phase::kReady) throw Problem(503, "the broker is stopping");

  bool finished = false;
  std::optional<Problem> problem;
  const std::uint64_t term = term_;
  executor_.post([&, this, term] {
    if (term != term_) return;
    const Task done = [&] {
      const std::lock_guard guard(mutex_);
      finished = true;
      changed_.notify_all();
    };
    try {
      return work(*broker_, done);
    } catch (const Problem& thrown) {
      problem = thrown;
    }
    done();  // Only now, because the copy shares its text with the exception until that is gone.
  });
  changed_.wait(lock, [&] { return finished || phase_ == Phase::kClosed || term != term_; });
  if (!finished) throw Problem(503, term == term_ ? "the broker has stopped" : "this node no longer leads");
  if (problem) throw Problem(*problem);
}

void Core::settle() {
  std::optional<std::string> hindrance;
  await([&](broker::Broker& broker, const Task& done) {
    const log::Log& log = broker.context.store.log();
    settling_.emplace_back(log.appended(), [&, done, position = log.appended()] {
      const std::optional<Error>& outage = broker.context.outage;
      if (log.settled() < position) hindrance = outage ? outage->message : "the disk is full";
      done();
    });
  });
  if (hindrance) throw Problem(503, *hindrance + ", so the change is not durable yet");
}

void Core::turn() {
  const log::Log& log = broker_->context.store.log();
  std::erase_if(settling_, [&](const auto& waiter) {
    if (waiter.first > log.settled() && !log.out_of_space() && !broker_->context.outage) return false;
    waiter.second();
    return true;
  });
}

bool Core::ready() {
  const std::lock_guard lock(mutex_);
  return phase_ == Phase::kReady;
}

bool Core::stopping() {
  const std::lock_guard lock(mutex_);
  return phase_ >= Phase::kDraining;
}

void Core::wait_until(Millis patience, const std::function<bool()>& condition) {
  constexpr Millis kPoll{10};
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!condition() && std::chrono::steady_clock::now() < deadline) {
    std::unique_lock lock(mutex_);
    if (changed_.wait_for(lock, kPoll, [&] { return phase_ == Phase::kClosed; })) return;
  }
}

void Core::attach(broker::Broker& broker) {
  broker_ = &broker;
  enter(Phase::kReady);
}

void Core::detach() {
  broker_ = nullptr;
  settling_.clear();
  const std::lock_guard lock(mutex_);
  ++term_;
  if (phase_ == Phase::kReady) phase_ = Phase::kStarting;
  changed_.notify_all();
}

void Core::drain() { enter(Phase::kDraining); }
void Core::close() { enter(Phase::kClosed); }

void Core::enter(Phase phase) {
  const std::lock_guard lock(mutex_);
  phase_ = phase;
  changed_.notify_all();
}

}  // namespace escrow::http
