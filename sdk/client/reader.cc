#include "client/reader.h"

#include "base/properties.h"
#include "client/envelope.h"
#include "client/selection.h"

namespace escrow::client {
namespace {

constexpr std::size_t kMostPulled = 128;
constexpr Millis kPullWait{15'000};
// Java's figures. A broker keeps a lock for 60 s, and for 30 s after its restart.
constexpr Millis kLockRenewal{20'000};
constexpr Millis kLockTrusted{30'000};
constexpr Millis kLockPause{200};

}  // namespace

Reader::Reader(Reading& reading, const Subscription& subscription, QueueName queue, Task on_closed)
    : reading_(reading),
      subscription_(subscription),
      tags_(tags_of(subscription)),
      queue_(std::move(queue)),
      on_closed_(std::move(on_closed)) {}

void Reader::start() {
  if (reading_.options.ordered) return lock();
  find_start(wire::RequestCode::kQueryConsumerOffset);
}

Request& Reader::about_queue(Request& request) const {
  return request.text("consumerGroup", reading_.options.group)
      .text("topic", queue_.topic)
      .number("queueId", queue_.id)
      .text("bname", queue_.broker);
}

void Reader::later(Millis delay, Task task) {
  reading_.cluster.loop().after(delay, [this, self = shared_from_this(), task = std::move(task)] {
    if (!closing_) task();
  });
}

void Reader::try_again(const Error& error, Millis pause, Task task) {
  reading_.cluster.report_trouble({error.cause, fmt::format("consuming '{}': {}", queue_.topic, error.text)});
  reading_.cluster.refresh_soon();
  later(pause, std::move(task));
}

void Reader::lock() {
  const std::string body = lock_request(reading_.cluster.client_id(), reading_.options.group, queue_);
  Request request(wire::RequestCode::kLockBatchMq, body);
  ++busy_;  // Or the unlock could overtake it.
  channel().call(request, [this, self = shared_from_this(), asked_at = now()](const Reply& reply) {
    --busy_;
    if (closing_) return finish_closing();
    if (!reply.ok()) return try_again(reply.error(), lock_backoff_.next(), [this] { lock(); });
    if (parse_lock_granted(reply.frame->body).value_or(false)) {
      locked_until_ = asked_at + kLockTrusted;
      lock_backoff_ = {};
      later(kLockRenewal, [this] { lock(); });
      if (!std::exchange(has_locked_, true)) find_start(wire::RequestCode::kQueryConsumerOffset);
    } else if (has_locked_) {
      has_lost_lock_ = true;
      close();
    } else {
      later(lock_backoff_.next(), [this] { lock(); });  // The last holder is still finishing.
    }
  });
}

void Reader::find_start(wire::RequestCode code) {
  Request request(code);
  channel().call(about_queue(request), [this, self = shared_from_this(), code](const Reply& reply) {
    if (closing_) return;
    if (reply.is(wire::ResultCode::kQueryNotFound) && code == wire::RequestCode::kQueryConsumerOffset) {
      const bool is_retry_topic = &subscription_ == &reading_.options.subscriptions.back();
      const bool skips = reading_.options.start_from == StartFrom::kLast && !is_retry_topic;
      return find_start(skips ? wire::RequestCode::kGetMaxOffset : wire::RequestCode::kGetMinOffset);
    }
    if (!reply.ok()) return try_again(reply.error(), backoff_.next(), [this, code] { find_start(code); });
    next_ = std::max<std::int64_t>(0, reply.frame->fields.integer<std::int64_t>("offset").value_or(0));
    pull();
  });
}

void Reader::pull() {
  const ConsumerOptions& options = reading_.options;
  if (closing_ || is_pulling_) return;
  const std::size_t share = std::max<std::size_t>(1, options.max_buffered / reading_.readers);
  if (buffered_ >= share || buffered_bytes_ > options.max_buffered_bytes / reading_.readers) return;
  is_pulling_ = true;
  Request request(wire::RequestCode::kPullMessage);
  about_queue(request)
      .number("queueOffset", next_)
      .number("maxMsgNums", static_cast<std::int64_t>(std::min(share, kMostPulled)))
      .number("sysFlag", wire::pull_flag::kCommitOffset | wire::pull_flag::kSuspend | wire::pull_flag::kSubscription)
      .number("commitOffset", stored_ = first_unfinished())
      .number("suspendTimeoutMillis", kPullWait.count())
      .text("subscription", expression_of(subscription_))
      .text("expressionType", type_of(subscription_))
      .number("subVersion", reading_.version);
  // RocketMQ looks at its waiting pulls only every five seconds.
  channel().call(request, now() + (2 * kPullWait) + reading_.cluster.options().timeout,
                 [this, self = shared_from_this()](const Reply& reply) {
                   if (!closing_) take_pulled(reply);
                 });
}

void Reader::take_pulled(const Reply& reply) {
  using enum wire::ResultCode;
  const auto pull_again = [this] {
    is_pulling_ = false;
    pull();
  };
  if (!reply.ok() && !reply.is(kPullNotFound) && !reply.is(kPullRetryImmediately) && !reply.is(kPullOffsetMoved)) {
    return try_again(reply.error(), backoff_.next(), pull_again);
  }
  const auto next = reply.frame->fields.integer<std::int64_t>("nextBeginOffset");
  if (!next || *next < 0)
    return try_again({Cause::kRefused, "a pull came back without an offset"}, backoff_.next(), pull_again);
  if (const auto error = take_batch(reply.frame->body)) return try_again(*error, backoff_.next(), pull_again);
  if (reply.is(kPullOffsetMoved) && *next != next_) {
    reading_.cluster.report({Cause::kRefused, fmt::format("{} moved the offset in queue {} of '{}' from {} to {}",
                                                          reply.address, queue_.id, queue_.topic, next_, *next)});
  }
  next_ = *next;
  backoff_ = {};
  pull_again();
}

std::optional<Error> Reader::take_batch(std::string_view body) {
  const auto batch = std::make_shared<Batch>();
  batch->bytes = body;
  for (std::string_view rest = batch->bytes; !rest.empty();) {
    const auto record = wire::parse_record(rest);
    if (!record) return Error{Cause::kRefused, record.error().message};
    // RocketMQ compares only the tags' hashes.
    if (!tags_.empty() && std::ranges::count(tags_, properties::find(record->properties, properties::kTag)) == 0)
      continue;
    batch->records.push_back(*record);
  }
  if (batch->records.empty()) return {};
  batch->unfinished = batch->records.size();
  batch->finished = std::vector<std::atomic<bool>>(batch->unfinished);
  buffered_ += batch->records.size();
  buffered_bytes_ += batch->bytes.size();
  batches_.push_back(batch);
  if (!reading_.options.ordered || batches_.size() == 1) dispatch(batch);
  return {};
}

// A worker is woken for a batch, not for each message.
void Reader::dispatch(const BatchPtr& batch) {
  if (closing_) return;
  const ConsumerOptions& options = reading_.options;
  for (std::size_t count = options.ordered ? 1 : std::min(options.threads, batch->records.size()); count > 0; --count) {
    ++busy_;
    reading_.workers.post([self = shared_from_this(), batch] { self->work(batch); });
  }
}

// On a worker. When ordered, it stops at a failure or a lapsed lock, and the loop dispatches the batch again.
void Reader::work(const BatchPtr& batch) {
  const bool ordered = reading_.options.ordered;
  Loop& loop = reading_.cluster.loop();
  Received message;
  std::size_t finished = 0;
  Task then;
  while (!closing_ && !then) {
    if (ordered && now() > locked_until_.load() && batch->claimed < batch->records.size()) {
      then = [this, batch] { later(kLockPause, [this, batch] { dispatch(batch); }); };
      break;
    }
    const std::size_t index = batch->claimed++;
    if (index >= batch->records.size()) break;
    const Disposition disposition = handle(batch->records[index], batch->failures, message);
    if (disposition == Disposition::kDone) {
      batch->finished[index].store(true, std::memory_order_release);
      ++finished;
      if (ordered) batch->failures = 0;
      continue;
    }
    Task failure = [this, batch, index, disposition] { take_failure(batch, index, disposition); };
    if (ordered) {
      then = std::move(failure);
    } else {
      loop.post(std::move(failure));
    }
  }
  loop.post([this, self = shared_from_this(), batch, finished, then = std::move(then)] {
    if (then) then();
    --busy_;
    advance(batch, finished);
  });
}

Disposition Reader::handle(const wire::MessageRecord& record, int failures, Received& message) const {
  if (const auto error = unpack(record, message)) {
    reading_.cluster.report({error->cause, error->text + "; it becomes a dead letter"});
    return Disposition::kDeadLetter;
  }
  message.attempt = record.reconsume_count + failures + 1;
  message.broker = queue_.broker;
  message.queue = queue_.id;
  message.offset = record.queue_offset;
  message.sent_at = record.born_at;
  message.stored_at = record.stored_at;
  try {
    return reading_.handler(message);
  } catch (...) {
    reading_.cluster.report_thrown("the handler of message " + message.id);
    return Disposition::kRetry;
  }
}

void Reader::take_failure(const BatchPtr& batch, std::size_t index, Disposition disposition) {
  const ConsumerOptions& options = reading_.options;
  if (!options.ordered) return send_back(batch, index, disposition == Disposition::kDeadLetter, {});
  if (disposition == Disposition::kRetry &&
      batch->records[index].reconsume_count + batch->failures < options.max_retries) {
    ++batch->failures;
    batch->claimed = index;
    return later(options.ordered_retry_delay, [this, batch] { dispatch(batch); });
  }
  batch->failures = 0;
  send_back(batch, index, true, {});
}

// The offset stays behind the message until the broker has taken it.
void Reader::send_back(const BatchPtr& batch, std::size_t index, bool is_dead, Backoff backoff) {
  const ConsumerOptions& options = reading_.options;
  Request request(wire::RequestCode::kConsumerSendMsgBack);
  request.text("group", options.group)
      .number("offset", batch->records[index].commit_log_offset)
      .number("delayLevel", is_dead ? -1 : options.retry_delay_level)
      .number("maxReconsumeTimes", options.max_retries)
      .text("originTopic", queue_.topic)
      .text("bname", queue_.broker);
  ++busy_;
  channel().call(request, [=, this, self = shared_from_this()](const Reply& reply) mutable {
    --busy_;
    if (!reply.ok()) {
      const Millis pause = backoff.next();
      try_again(reply.error(), pause, [=, this] { send_back(batch, index, is_dead, backoff); });
      return finish_closing();
    }
    batch->finished[index] = true;
    if (reading_.options.ordered && batch->unfinished > 1) dispatch(batch);
    advance(batch, 1);
  });
}

void Reader::advance(const BatchPtr& batch, std::size_t finished) {
  batch->unfinished -= finished;
  if (finished != 0 && batch->unfinished == 0) {
    buffered_ -= batch->records.size();
    buffered_bytes_ -= batch->bytes.size();
    batches_.remove(batch);
    if (reading_.options.ordered && !batches_.empty()) dispatch(batches_.front());
    pull();
  }
  finish_closing();
}

// The least over all batches, since a reset may have moved the offset back.
std::int64_t Reader::first_unfinished() const {
  std::int64_t offset = next_;
  for (const BatchPtr& batch : batches_) {
    const auto open = std::ranges::find_if(batch->finished, [](const auto& finished) { return !finished; });
    if (open != batch->finished.end())
      offset = std::min(offset, batch->records[open - batch->finished.begin()].queue_offset);
  }
  return offset;
}

void Reader::store_offset(std::int64_t offset, OnReply on_reply) {
  Request request(wire::RequestCode::kUpdateConsumerOffset);
  about_queue(request).number("commitOffset", stored_ = offset);
  if (!on_reply) return channel().tell(request);
  channel().call(request, std::move(on_reply));
}

void Reader::checkpoint() {
  if (const std::int64_t offset = first_unfinished(); offset != stored_ && !closing_) store_offset(offset, nullptr);
}

void Reader::close() {
  if (!closing_.exchange(true)) reading_.cluster.loop().post([self = shared_from_this()] { self->finish_closing(); });
}

void Reader::finish_closing() {
  if (!closing_ || busy_ != 0) return;
  ++busy_;  // For good, so that this happens once.
  // Without the lock, the offset is another member's to store.
  if (next_ < 0 || has_lost_lock_) return unlock();
  store_offset(first_unfinished(), [this, self = shared_from_this()](const Reply& reply) {
    if (!reply.ok()) {
      const Error error = reply.error();
      reading_.cluster.report_trouble(
          {error.cause, fmt::format("cannot store the last offsets of '{}', so some messages may come again: {}",
                                    queue_.topic, error.text)});
    }
    unlock();
  });
}

void Reader::unlock() {
  if (!reading_.options.ordered) return on_closed_();
  const std::string body = lock_request(reading_.cluster.client_id(), reading_.options.group, queue_);
  Request request(wire::RequestCode::kUnlockBatchMq, body);
  channel().call(request, [this, self = shared_from_this()](const Reply&) { on_closed_(); });
}

}  // namespace escrow::client
