#include "bench/producer.h"

#include <algorithm>

#include "bench/plan.h"
#include "wire/message_record.h"

namespace escrow::bench {
namespace {

using wire::RequestCode;

std::int32_t verdict_for(Fate fate) {
  if (fate == Fate::kLeftPending) return wire::sys_flag::kTransactionNone;
  return fate == Fate::kRolledBack ? wire::sys_flag::kTransactionRollback : wire::sys_flag::kTransactionCommit;
}

}  // namespace

struct Producer::Ending {
  const Stamp& stamp;
  std::string_view topic;
  std::int64_t commit_log_offset;
  std::string_view table_offset;
  std::string_view transaction_id;
  bool from_check;
};

Producer::Producer(Context& context)
    : context_(context), writer_(context), backlog_limit_(backlog_limit(context.options)) {}

Status Producer::connect() {
  const Options& options = context_.options;
  for (std::uint32_t index = 0; index < options.connections; ++index) {
    const Result<Connection*> connection =
        context_.network.connect(context_.route.address, std::bind_front(&Producer::handle, this));
    ESCROW_TRY(connection);
    ESCROW_TRY(context_.network.demand(**connection, producer_heartbeat(options, context_.client_id(index))));
    connections_.push_back(*connection);
  }
  for (std::uint32_t lane = 0; lane < options.in_flight; ++lane) {
    lanes_.push_back({.connection = connections_[lane % connections_.size()]});
    free_lanes_.push_back(lane);
  }
  return {};
}

void Producer::keep_alive() {
  for (std::size_t index = 0; index < connections_.size(); ++index) {
    context_.network.tell(*connections_[index], producer_heartbeat(context_.options, context_.client_id(index)));
  }
}

void Producer::begin(const Phase& phase) {
  phase_ = phase;
  sent_in_phase_ = 0;
  stopped_ = false;
}

Time Producer::advance(Time now) {
  for (; !refused_.empty() && refused_.front().retry_at <= now; refused_.pop_front()) {
    const Lane& lane = lanes_[refused_.front().lane];
    writer_.append(lane.connection->out(), lane.stamps, now);
  }
  const Time next_retry = refused_.empty() ? Time::max() : refused_.front().retry_at;
  while (true) {
    // A paced send that is late keeps its place in the schedule, so its latency includes the time it was held up.
    const Time meant_at =
        phase_.rate > 0 ? phase_.start + nanos(Seconds(static_cast<double>(sent_in_phase_) / phase_.rate)) : now;
    stopped_ = stopped_ || meant_at >= phase_.end || sent_in_phase_ >= phase_.count;
    if (stopped_ || free_lanes_.empty() || context_.tally.undelivered() >= backlog_limit_) return next_retry;
    if (meant_at > now) return std::min(meant_at, next_retry);
    start_send(meant_at, now);
  }
}

void Producer::start_send(Time meant_at, Time now) {
  const Options& options = context_.options;
  const std::uint32_t index = free_lanes_.front();
  free_lanes_.pop_front();
  Lane& lane = lanes_[index];
  lane.meant_at = meant_at;
  for (; lane.stamps.size() < options.batch && sent_in_phase_ < phase_.count; ++sent_in_phase_) {
    const std::uint64_t sequence = next_sequence_++;
    const Stamp stamp{.run = context_.run,
                      .sequence = sequence,
                      .due = options.has_timers() ? timer_of(options, sequence, meant_at) : meant_at,
                      .lane = index,
                      .fate = fate_of(options, sequence)};
    latest_due_ = std::max(latest_due_, stamp.due);
    context_.ledger.sent(stamp);
    lane.stamps.push_back(stamp);
  }
  writer_.append(lane.connection->out(), lane.stamps, now);
}

Status Producer::handle(Connection& connection, const wire::Frame& frame) {
  if (frame.is_response()) return handle_answer(frame);
  if (frame.request() == RequestCode::kCheckTransactionState) return handle_check(connection, frame);
  return {};
}

Status Producer::handle_answer(const wire::Frame& frame) {
  const auto index = static_cast<std::uint32_t>(frame.opaque);
  if (index >= lanes_.size() || lanes_[index].stamps.empty()) {
    return fail(Fault::kInvalid, "the broker answered request {}, which is not in flight", index);
  }
  const Time now = context_.network.arrival();
  if (is_busy(frame.result())) {
    ++context_.tally.busy;
    refused_.push_back({.lane = index, .retry_at = now + kBusyPause});
    return {};
  }
  if (frame.result() != wire::ResultCode::kSuccess)
    return refusal(RequestCode::kSendMessageV2, frame.result(), frame.remark);

  Lane& lane = lanes_[index];
  const Stamp& stamp = lane.stamps.front();
  if (!context_.options.plain && stamp.fate != Fate::kLeftPending) {
    const std::optional<wire::OffsetId> id = wire::parse_offset_id(frame.fields.text("msgId"));
    if (!id) return fail(Fault::kInvalid, "the answer to a send has no readable msgId");
    end_transaction(*lane.connection, {.stamp = stamp,
                                       .topic = writer_.topic_of(stamp),
                                       .commit_log_offset = id->commit_log_offset,
                                       .table_offset = frame.fields.text("queueOffset"),
                                       .transaction_id = frame.fields.text("transactionId"),
                                       .from_check = false});
  }
  context_.ledger.acknowledged(static_cast<std::uint32_t>(lane.stamps.size()), lane.meant_at, now);
  lane.stamps.clear();
  free_lanes_.push_back(index);
  return {};
}

Status Producer::handle_check(Connection& connection, const wire::Frame& frame) {
  ++context_.tally.checks;
  std::string_view body = frame.body;
  const Result<wire::MessageRecord> record = wire::parse_record(body);
  ESCROW_TRY(record);
  const std::optional<Stamp> stamp = Payloads::peek(record->body);
  const auto commit_log_offset = frame.fields.integer<std::int64_t>("commitLogOffset");
  if (!stamp || !commit_log_offset) {
    ++context_.tally.corrupt;
    return {};
  }
  end_transaction(connection, {.stamp = *stamp,
                               .topic = record->topic,
                               .commit_log_offset = *commit_log_offset,
                               .table_offset = frame.fields.text("tranStateTableOffset"),
                               .transaction_id = frame.fields.text("transactionId"),
                               .from_check = true});
  return {};
}

void Producer::end_transaction(Connection& connection, const Ending& ending) {
  // An overloaded RocketMQ answers even a one-way request when it sheds it. As for any client, a check must follow.
  wire::FrameWriter frame(connection.out(), wire::one_way_header(RequestCode::kEndTransaction, kIgnoredOpaque));
  frame.field("producerGroup", writer_.group())
      .field("commitLogOffset", ending.commit_log_offset)
      .field("bname", context_.route.broker_name)
      .field("msgId", MessageKey(ending.stamp.run, ending.stamp.sequence).unique())
      .field("topic", ending.topic)
      .field("tranStateTableOffset", ending.table_offset)
      .field("commitOrRollback", verdict_for(ending.stamp.fate))
      .field("fromTransactionCheck", ending.from_check);
  if (!ending.transaction_id.empty()) frame.field("transactionId", ending.transaction_id);
  frame.finish();
}

}  // namespace escrow::bench
