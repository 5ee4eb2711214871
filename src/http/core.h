#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>

#include "broker/broker.h"
#include "http/problem.h"

namespace escrow::http {

// The way from a request's thread to the broker. The caller blocks while the core thread does the work, so that work
// may use the caller's variables.
class Core {
 public:
  explicit Core(Executor& executor) : executor_(executor) {}

  // Runs `work(broker, done)`, and returns once that has called `done` or thrown a Problem.
  void await(const std::function<void(broker::Broker&, const Task& done)>& work);

  // Returns `work(broker)`.
  template <class Work>
  auto call(Work work) {
    std::optional<std::invoke_result_t<Work, broker::Broker&>> result;
    await([&](broker::Broker& broker, const Task& done) {
      result.emplace(work(broker));
      done();
    });
    return std::move(*result);
  }

  // Returns once all that is in the log by now has settled.
  void settle();

  // Returns once `condition` holds, the patience has run out, or the server is closing.
  void wait_until(Millis patience, const std::function<bool()>& condition);

  [[nodiscard]] bool ready();
  [[nodiscard]] bool stopping();

  // For the core thread. After `close` it must run no more tasks.
  void attach(broker::Broker& broker);
  void detach();
  void turn();
  void drain();
  void close();

 private:
  enum class Phase : std::uint8_t { kStarting, kReady, kDraining, kClosed };
  void enter(Phase phase);

  Executor& executor_;
  broker::Broker* broker_ = nullptr;
  std::vector<std::pair<LogPosition, Task>> settling_;  // Owned by the core thread.

  std::mutex mutex_;
  std::condition_variable changed_;
  Phase phase_ = Phase::kStarting;
  std::uint64_t term_ = 0;  // Counts the brokers that have gone. Changed only by the core thread.
};

}  // namespace escrow::http
