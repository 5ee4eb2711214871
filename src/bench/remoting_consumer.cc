#include "bench/remoting_consumer.h"

namespace escrow::bench {
namespace {

using wire::RequestCode;
using wire::ResultCode;

// The stock push consumer's settings.
constexpr int kPullSize = 32;
constexpr std::size_t kPullBytes = 256 * kKiB;
constexpr int kSuspendMillis = 15000;

bool has_next_offset(ResultCode result) {
  return result == ResultCode::kSuccess || result == ResultCode::kPullNotFound ||
         result == ResultCode::kPullRetryImmediately || result == ResultCode::kPullOffsetMoved;
}

}  // namespace

RemotingConsumer::RemotingConsumer(Context& context)
    : Consumer(context),
      send_backs_(context),
      group_(context.options.consumer_group()),
      client_id_(context.client_id(context.options.connections)),
      subscription_version_(millis_of(read_clock())) {}

Status RemotingConsumer::connect() {
  const Options& options = context_.options;
  Network& network = context_.network;
  const Result<Connection*> connection =
      network.connect(context_.route.address, std::bind_front(&RemotingConsumer::handle, this));
  ESCROW_TRY(connection);
  connection_ = *connection;
  connection_->write_first();
  ESCROW_TRY(network.demand(*connection_, consumer_heartbeat(options, client_id_, subscription_version_)));
  for (std::uint32_t topic = 0; topic < options.topics; ++topic) {
    for (std::uint32_t id = 0; id < options.queues; ++id) ESCROW_TRY(add_queue({options.topic_name(topic), id}));
  }
  if (options.retries > 0) {
    ESCROW_TRY(add_queue({options.retry_topic(), 0}));
    ESCROW_TRY(send_backs_.connect());
  }
  if (options.orderly) return acquire_locks(network, *connection_, locks(RequestCode::kLockBatchMq), queues_.size());
  return {};
}

Status RemotingConsumer::add_queue(Queue queue) {
  const Result<QueueOffset> end = query_offset(context_.network, *connection_, RequestCode::kGetMaxOffset, queue);
  ESCROW_TRY(end);
  const Result<QueueOffset> start =
      context_.options.consume_only ? query_offset(context_.network, *connection_, RequestCode::kGetMinOffset, queue)
                                    : end;
  ESCROW_TRY(start);
  stored_ += static_cast<std::uint64_t>(*end - *start);
  paused_.push_back({.queue = queues_.size(), .resume_at = {}});
  queues_.push_back(std::move(queue));
  offsets_.push_back(*start);
  return {};
}

Request RemotingConsumer::locks(RequestCode which) const {
  return lock_request(which, context_.options, context_.route, client_id_, queues_);
}

void RemotingConsumer::keep_alive() {
  context_.network.tell(*connection_, consumer_heartbeat(context_.options, client_id_, subscription_version_));
  if (context_.options.orderly) context_.network.tell(*connection_, locks(RequestCode::kLockBatchMq));
}

Time RemotingConsumer::advance(Time now) {
  send_backs_.advance();
  for (; !paused_.empty() && paused_.front().resume_at <= now; paused_.pop_front()) pull(paused_.front().queue);
  return paused_.empty() ? Time::max() : paused_.front().resume_at;
}

Status RemotingConsumer::leave() {
  left_ = true;
  Network& network = context_.network;
  for (std::size_t index = 0; index < queues_.size(); ++index) {
    network.tell(*connection_, {RequestCode::kUpdateConsumerOffset,
                                {{"consumerGroup", group_},
                                 {"topic", queues_[index].topic},
                                 {"queueId", std::to_string(queues_[index].id)},
                                 {"commitOffset", std::to_string(offsets_[index])}}});
  }
  if (context_.options.orderly) ESCROW_TRY(network.demand(*connection_, locks(RequestCode::kUnlockBatchMq)));
  ESCROW_TRY(network.demand(*connection_,
                            {RequestCode::kUnregisterClient, {{"clientID", client_id_}, {"consumerGroup", group_}}}));
  return {};
}

void RemotingConsumer::pull(std::size_t index) {
  const Queue& queue = queues_[index];
  const bool filtered = context_.options.sql92 && !queue.topic.starts_with('%');
  wire::FrameWriter(connection_->out(),
                    wire::request_header(RequestCode::kPullMessage, static_cast<std::int32_t>(index)))
      .field("consumerGroup", group_)
      .field("topic", queue.topic)
      .field("queueId", queue.id)
      .field("queueOffset", offsets_[index])
      .field("maxMsgNums", kPullSize)
      .field("maxMsgBytes", kPullBytes)
      .field("sysFlag", wire::pull_flag::kCommitOffset | wire::pull_flag::kSuspend)
      .field("commitOffset", offsets_[index])
      .field("suspendTimeoutMillis", kSuspendMillis)
      .field("subVersion", subscription_version_)
      .field("expressionType", filtered ? "SQL92" : "TAG")
      .field("bname", context_.route.broker_name)
      .finish();
}

Status RemotingConsumer::handle(Connection& /*connection*/, const wire::Frame& frame) {
  const auto index = static_cast<std::size_t>(frame.opaque);
  if (left_ || !frame.is_response() || index >= queues_.size()) return {};
  if (is_busy(frame.result())) {
    ++context_.tally.busy;
    paused_.push_back({.queue = index, .resume_at = context_.network.arrival() + kBusyPause});
    return {};
  }
  if (!has_next_offset(frame.result())) return refusal(RequestCode::kPullMessage, frame.result(), frame.remark);
  const auto next = frame.fields.integer<QueueOffset>("nextBeginOffset");
  if (!next) return fail(Fault::kInvalid, "the answer to a pull has no nextBeginOffset");
  for (std::string_view records = frame.body; !records.empty();) {
    const Result<wire::MessageRecord> record = wire::parse_record(records);
    ESCROW_TRY(record);
    consume(*record);
  }
  offsets_[index] = *next;
  pull(index);
  return {};
}

void RemotingConsumer::consume(const wire::MessageRecord& record) {
  const std::optional<Stamp> stamp = verify(record.body, record.properties);
  if (!stamp) return;
  if (record.reconsume_count < context_.options.retries && stamp->fate == Fate::kDelivered) {
    send_backs_.add(*stamp, record.commit_log_offset);
  } else {
    context_.ledger.delivered(*stamp, record.commit_log_offset, context_.network.arrival());
  }
}

}  // namespace escrow::bench
