#include "http/core.h"

namespace escrow::http {

void Core::await(const std::function<void(broker::Broker&, const Task& done)>& work) {
  std::unique_lock lock(mutex_);
  if (phase_ == Phase::kStarting) throw Problem(503, "the broker is still recovering");
  if (phase_ != Phase::kReady) throw Problem(503, "the broker is stopping");

  bool finished = false;
  std::optional<Problem> problem;
  executor_.post([&] {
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
  changed_.wait(lock, [&] { return finished || phase_ == Phase::kClosed; });
  if (!finished) throw Problem(503, "the broker has stopped");
  if (problem) throw Problem(*problem);
}

void Core::settle() {
  bool settled = false;
  await([&](broker::Broker& broker, const Task& done) {
    const log::Log& log = broker.context.store.log();
    settling_.emplace_back(log.appended(), [&, done, position = log.appended()] {
      settled = log.settled() >= position;
      done();
    });
  });
  if (!settled) throw Problem(503, "the disk is full, so the change is not durable yet");
}

void Core::turn() {
  const log::Log& log = broker_->context.store.log();
  std::erase_if(settling_, [&](const auto& waiter) {
    if (waiter.first > log.settled() && !log.out_of_space()) return false;
    waiter.second();
    return true;
  });
}

bool Core::ready() {
  const std::lock_guard lock(mutex_);
  return phase_ == Phase::kReady;
}

void Core::attach(broker::Broker& broker) {
  broker_ = &broker;
  enter(Phase::kReady);
}

void Core::drain() { enter(Phase::kDraining); }
void Core::close() { enter(Phase::kClosed); }

void Core::enter(Phase phase) {
  const std::lock_guard lock(mutex_);
  phase_ = phase;
  changed_.notify_all();
}

}  // namespace escrow::http
