#include "broker/timers.h"

#include "broker/limits.h"

namespace escrow::broker {
namespace {

constexpr int kFiredPerTurn = 2048;

}  // namespace

MessageId Timers::schedule(const Delivery& delivery, Timestamp due, store::Commit commit, const Content* content) {
  const store::Timer timer{delivery, context_.store.timers().next_id(), due};
  return context_.store.append(store::Scheduled{.timer = timer, .time = context_.now, .commit = commit}, content);
}

void Timers::recall(std::string topic, std::string unique_key, MessageId id, std::function<void(Status)> done) {
  context_.store.read_message(
      id, [this, topic = std::move(topic), key = std::move(unique_key), done = std::move(done)](const auto& message) {
        if (!message) return done(message.error());
        if (message->type != store::Type::kScheduled || message->delivery.cause != Cause::kSent ||
            message->content->topic != topic ||
            properties::find(message->content->properties, properties::kUniqueKey) != key) {
          return done(fail(Fault::kInvalid, "the handle names no delayed message of this topic"));
        }
        if (!context_.store.timers().waiting().contains(message->timer.id)) {
          return done(fail(Fault::kConflict, "the message has already been delivered or recalled"));
        }
        context_.store.append(store::TimerCancelled{message->timer.id});
        done({});
      });
}

// Either way a task will come back to the core thread, and bring another turn.
bool Timers::paused() const { return warming_ || context_.store.backlog() > 2 * limits::kSlowingBacklog; }

Timestamp Timers::next_work() const { return paused() ? kNever : context_.store.timers().next_work(); }

void Timers::run() {
  if (next_work() > context_.now) return;
  store::TimerWheel& wheel = context_.store.timers();
  if (store::ColdPages cold = wheel.cold(context_.now); cold.empty()) {
    wheel.advance(context_.now);
  } else {
    warming_ = true;
    context_.store.warm(std::move(cold), [this, &wheel] {
      warming_ = false;
      wheel.advance(context_.now);
    });
  }
  for (int fired = 0; fired < kFiredPerTurn; ++fired) {
    const auto timer = wheel.first_due(context_.now);
    if (!timer) break;
    topics_.publish({.entry = {.delivery = timer->delivery}, .fired = timer->id});
  }
}

}  // namespace escrow::broker
