#pragma once

#include <functional>
#include <optional>

#include "broker/groups.h"
#include "broker/locks.h"
#include "broker/timers.h"

namespace escrow::broker {

// A consumer could not handle a delivery.
struct SendBack {
  std::string group;
  MessageId id;
  std::int64_t delay_level = 0;  // Zero lets the broker choose. Below zero asks for the dead-letter queue.
  std::optional<std::int64_t> max_retries;
  Caller caller;
};

// The topic that a message was first sent to. A client that sends one to its retry topic itself names it in a property.
std::string_view first_topic(const Content& content);

// Retries and dead letters. Both refer to the stored body, and do not copy it.
class Retries {
 public:
  Retries(Context& context, Topics& topics, Groups& groups, const Locks& locks, Timers& timers)
      : context_(context), topics_(topics), groups_(groups), locks_(locks), timers_(timers) {}

  // How many retries the group gives a message, unless a consumer asks for another number.
  static std::int64_t limit(const store::Group& group, std::optional<std::int64_t> asked = {});

  void send_back(SendBack request, std::function<void(Status)> done);
  void bury(const store::Group& group, const Message& message, Cause cause);

  // An operator's actions on the dead letter at this offset. False if there is none, or none any more. A replay goes
  // to the retry topic of the group that failed, with all its retries ahead of it.
  Result<bool> replay(QueueKey queue, QueueOffset offset, MessageId id);
  bool discard(QueueKey queue, QueueOffset offset, MessageId id);
  [[nodiscard]] bool is_dead_letter(QueueKey queue, QueueOffset offset, MessageId id) const;

  // Clients also retry by sending the message to the group's retry topic themselves. This sets where that goes: the
  // topic and queue, the attempt and the cause.
  Result<Delivery> place_resend(std::string_view group, std::int64_t attempt, std::optional<std::int64_t> max_retries);

 private:
  void retry(const store::Group& group, const SendBack& request, const Message& message);
  void route(Delivery& delivery, const store::Group& group, Cause cause);

  Context& context_;
  Topics& topics_;
  Groups& groups_;
  const Locks& locks_;
  Timers& timers_;
  std::uint32_t next_queue_ = 0;
};

}  // namespace escrow::broker
