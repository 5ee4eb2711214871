#pragma once

#include <functional>

#include "broker/topics.h"

namespace escrow::broker {

// Delivers delayed messages and retries when their time has come, and never before.
class Timers {
 public:
  Timers(Context& context, Topics& topics) : context_(context), topics_(topics) {}

  MessageId schedule(const Delivery& delivery, Timestamp due, store::Commit commit = {},
                     const Content* content = nullptr);

  // Takes back a delayed send that is still waiting. Doing so again fails like doing so too late.
  void recall(std::string topic, std::string unique_key, MessageId id, std::function<void(Status)> done);

  void run();
  [[nodiscard]] Timestamp next_work() const;

 private:
  [[nodiscard]] bool paused() const;

  Context& context_;
  Topics& topics_;
  bool warming_ = false;
};

}  // namespace escrow::broker
