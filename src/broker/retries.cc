#include "broker/retries.h"

#include <limits>

#include "base/properties.h"
#include "broker/directives.h"
#include "broker/names.h"

namespace escrow::broker {
namespace {

constexpr std::int64_t kFirstRetryLevel = 3;

std::uint16_t as_attempt(std::int64_t count) {
  return static_cast<std::uint16_t>(std::clamp<std::int64_t>(count, 0, std::numeric_limits<std::uint16_t>::max()));
}

// The delivery after one that failed.
Delivery next_attempt(const Message& message) {
  Delivery delivery = message.delivery;
  if (!delivery.follows_failure()) delivery.origin = message.id;
  delivery.attempt = as_attempt(delivery.attempt + 1);
  return delivery;
}

}  // namespace

std::string_view first_topic(const Content& content) {
  return names::is_retry_topic(content.topic) ? properties::find(content.properties, properties::kFirstTopic)
                                              : content.topic;
}

std::int64_t Retries::limit(const store::Group& group, std::optional<std::int64_t> asked) {
  // Where upstream drops the message of a group without retry queues, it becomes a dead letter here.
  if (group.config.retry_queues == 0) return -1;
  return asked && *asked >= 0 ? *asked : group.config.max_retries;
}

void Retries::route(Delivery& delivery, const store::Group& group, Cause cause) {
  const bool dead = cause != Cause::kRetried;
  const store::Topic& topic = dead ? topics_.of_group(names::dead_topic(group.config.name))
                                   : topics_.of_group(names::retry_topic(group.config.name), group.config.retry_queues);
  delivery.topic = topic.config.id;
  delivery.queue = static_cast<std::uint16_t>(next_queue_++ % topic.config.read_queues);
  delivery.cause = cause;
  if (dead) ++context_.counters.dead_letters;
}

void Retries::send_back(SendBack request, std::function<void(Status)> done) {
  const MessageId id = request.id;
  context_.store.read_message(id, [this, request = std::move(request), done = std::move(done)](const auto& record) {
    if (!record) return done(record.error());
    if (record->type != store::Type::kPublished || record->delivery.cause == Cause::kParked) {
      return done(fail(Fault::kNotFound, "the message at offset {} has not been delivered", request.id.value));
    }
    const Status allowed = request.caller.may_read(context_.catalog().topic(record->delivery.topic).config.name);
    if (!allowed) return done(allowed);
    const auto group = groups_.use(request.group);
    if (!group) return done(group.error());
    const Message message{record->id, record->delivery};
    const bool exhausted = message.delivery.attempt >= limit(**group, request.max_retries);
    if (request.delay_level >= 0 && !exhausted) {
      retry(**group, request, message);
      return done({});
    }
    // A dead letter is found by its keys, which are with the body.
    const log::RecordRef body = message.delivery.body_ref();
    context_.store.log().read({&body, 1}, [this, request, exhausted, dead = message, done](const auto& read) mutable {
      if (dead.delivery.body < context_.store.start()) return send_back(request, done);  // It has been carried forward.
      if (!read) return done(read.error());
      const auto owner = groups_.use(request.group);
      if (!owner) return done(owner.error());
      dead.content = store::content_of(read->front());
      bury(**owner, dead, exhausted ? Cause::kRetriesExhausted : Cause::kRejected);
      done({});
    });
  });
}

void Retries::retry(const store::Group& group, const SendBack& request, const Message& message) {
  const std::int64_t level =
      request.delay_level > 0 ? request.delay_level : kFirstRetryLevel + message.delivery.attempt;
  Delivery delivery = next_attempt(message);
  route(delivery, group, Cause::kRetried);
  timers_.schedule(delivery, Delay{delay_of_level(context_.config, level)}.due(context_.now));
}

void Retries::bury(const store::Group& group, const Message& message, Cause cause) {
  store::Published record{.entry = {.delivery = next_attempt(message)}};
  if (cause == Cause::kPassedOver) record.entry.delivery.attempt = message.delivery.attempt;
  // First, because routing may append to the log, which may move the content.
  store::for_each_key(message.content.properties,
                      [&](std::string_view key) { record.keys.push_back(store::key_hash(key)); });
  route(record.entry.delivery, group, cause);
  topics_.publish(std::move(record));
}

bool Retries::is_dead_letter(QueueKey key, QueueOffset offset, MessageId id) const {
  const store::Queue& queue = context_.catalog().queue(key);
  if (!names::is_dead_topic(context_.catalog().topic(key.topic).config.name)) return false;
  if (offset < queue.begin || offset >= queue.visible) return false;
  const store::QueueEntry entry = context_.store.entry(key, offset);
  return entry.id == id && context_.has_body(entry.delivery);
}

Result<bool> Retries::replay(QueueKey queue, QueueOffset offset, MessageId id) {
  if (!is_dead_letter(queue, offset, id)) return false;
  const auto group = groups_.use(names::group_of_dead_topic(context_.catalog().topic(queue.topic).config.name));
  ESCROW_TRY(group);
  Delivery delivery = context_.store.entry(queue, offset).delivery;
  delivery.attempt = 0;
  route(delivery, **group, Cause::kRetried);
  topics_.publish({.entry = {.delivery = delivery}});  // First, so that a crash in between loses nothing.
  return discard(queue, offset, id);
}

bool Retries::discard(QueueKey queue, QueueOffset offset, MessageId id) {
  if (!is_dead_letter(queue, offset, id)) return false;
  context_.store.append(store::Discarded{queue, offset, id, context_.store.entry(queue, offset).time});
  return true;
}

Result<Delivery> Retries::place_resend(std::string_view name, std::int64_t attempt,
                                       std::optional<std::int64_t> max_retries) {
  const auto group = groups_.use(name);
  ESCROW_TRY(group);
  // An orderly consumer retries in place, and sends only once it gives up: in 4.9 without counting that last failure.
  const std::int64_t most = limit(**group, max_retries);
  const bool exhausted = as_attempt(attempt) > most || (attempt == most && locks_.any_held(**group));
  Delivery delivery{.attempt = as_attempt(attempt)};
  route(delivery, **group, exhausted ? Cause::kRetriesExhausted : Cause::kRetried);
  return delivery;
}

}  // namespace escrow::broker
