#include "bench/remoting_producer.h"

#include "wire/message_record.h"

namespace escrow::bench {
namespace {

using wire::RequestCode;

std::int32_t verdict_for(Fate fate) {
  if (fate == Fate::kLeftPending) return wire::sys_flag::kTransactionNone;
  return fate == Fate::kRolledBack ? wire::sys_flag::kTransactionRollback : wire::sys_flag::kTransactionCommit;
}

}  // namespace

struct RemotingProducer::Ending {
  const Stamp& stamp;
  std::string_view topic;
  std::int64_t commit_log_offset;
  std::string_view table_offset;
  std::string_view transaction_id;
  bool from_check;
};

Status RemotingProducer::connect() {
  const Options& options = context_.options;
  for (std::uint32_t index = 0; index < options.connections; ++index) {
    const Result<Connection*> connection =
        context_.network.connect(context_.route.address, std::bind_front(&RemotingProducer::handle, this));
    ESCROW_TRY(connection);
    ESCROW_TRY(context_.network.demand(**connection, producer_heartbeat(options, context_.client_id(index))));
    connections_.push_back(*connection);
  }
  return {};
}

void RemotingProducer::keep_alive() {
  for (std::size_t index = 0; index < connections_.size(); ++index) {
    context_.network.tell(*connections_[index], producer_heartbeat(context_.options, context_.client_id(index)));
  }
}

void RemotingProducer::send(std::span<const Stamp> stamps, Time now) {
  writer_.append(connections_[stamps.front().lane % connections_.size()]->out(), stamps, now);
}

Status RemotingProducer::handle(Connection& connection, const wire::Frame& frame) {
  if (frame.is_response()) return handle_answer(connection, frame);
  if (frame.request() == RequestCode::kCheckTransactionState) return handle_check(connection, frame);
  return {};
}

Status RemotingProducer::handle_answer(Connection& connection, const wire::Frame& frame) {
  const auto index = static_cast<std::uint32_t>(frame.opaque);
  const Stamp* sent = first_in(index);
  if (sent == nullptr) return fail(Fault::kInvalid, "the broker answered request {}, which is not in flight", index);
  if (is_busy(frame.result())) {
    note_busy(index);
    return {};
  }
  if (frame.result() != wire::ResultCode::kSuccess)
    return refusal(RequestCode::kSendMessageV2, frame.result(), frame.remark);

  const Stamp& stamp = *sent;
  if (!context_.options.plain && stamp.fate != Fate::kLeftPending) {
    const std::optional<wire::OffsetId> id = wire::parse_offset_id(frame.fields.text("msgId"));
    if (!id) return fail(Fault::kInvalid, "the answer to a send has no readable msgId");
    end_transaction(connection, {.stamp = stamp,
                                 .topic = writer_.topic_of(stamp),
                                 .commit_log_offset = id->commit_log_offset,
                                 .table_offset = frame.fields.text("queueOffset"),
                                 .transaction_id = frame.fields.text("transactionId"),
                                 .from_check = false});
  }
  note_acknowledged(index);
  return {};
}

Status RemotingProducer::handle_check(Connection& connection, const wire::Frame& frame) {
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

void RemotingProducer::end_transaction(Connection& connection, const Ending& ending) {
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
