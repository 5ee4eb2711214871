#include "base/text.h"
#include "broker/limits.h"
#include "broker/names.h"
#include "grpc/deliveries.h"
#include "grpc/handlers.h"
#include "grpc/limits.h"
#include "grpc/utf8.h"
#include "grpc_schema/times.h"
#include "protocol/recall_handle.h"

namespace escrow::grpc {
namespace {

// The broker has one fault for a message that it cannot take, and clients have a code for each cause.
Outcome refusal_of(const Error& error, const broker::Config& config, const pb::Message& head,
                   const broker::Send::Part& part) {
  if (error.fault != Fault::kBadMessage) return error;
  if (part.body.size() > config.max_body_size) return {pb::MESSAGE_BODY_TOO_LARGE, error.message};
  if (part.properties.size() > broker::limits::kPropertiesSize)
    return {pb::MESSAGE_PROPERTIES_TOO_LARGE, error.message};
  if (head.system_properties().has_delivery_timestamp()) return {pb::ILLEGAL_DELIVERY_TIME, error.message};
  return error;
}

void write_receipt(pb::SendResultEntry& entry, const broker::Context& context, const broker::Receipt& receipt) {
  entry.set_offset(receipt.offset);
  if (receipt.txn) entry.mutable_transaction_id()->assign(broker::TxnIdText(context.store, receipt.txn).view());
  if (receipt.recall) entry.set_recall_handle(protocol::RecallHandle::of(context.config, receipt).encode());
}

Outcome send_one(Request& request, const SendRequest::Part& sent, pb::SendResultEntry& entry) {
  thread_local std::string packed;
  auto& head = reused<pb::Message>();
  const Outcome read = read_message(sent, head, packed);
  assign_utf8(*entry.mutable_message_id(), head.system_properties().message_id());
  ESCROW_TRY(read);
  const std::string& topic = head.topic().name();
  ESCROW_TRY(request.caller.may_publish(topic));

  const broker::Context& context = request.broker.context;
  Client& client = *request.client;
  const broker::Send::Part part{.properties = packed, .body = sent.body};
  // The topic is the producer group. Naming it enrols the client, which is of no use unless it can be asked.
  const broker::Send send{.connection = client.id,
                          .producer_group = client.telemetry() ? std::string_view(topic) : std::string_view(),
                          .topic = topic,
                          .template_topic = broker::names::kTemplateTopic,
                          .template_queues = context.config.default_queues,
                          .born_at = Timestamp(millis_of(head.system_properties().born_timestamp())),
                          .born_host = request.session.link().remote(),
                          .parts = {&part, 1}};
  Outcome outcome;
  // This answers at once, since none of the client's bodies is compressed.
  request.broker.sends.send(send, [&](const Result<broker::Receipt>& receipt) {
    if (receipt) return write_receipt(entry, context, *receipt);
    outcome = refusal_of(receipt.error(), context.config, head, part);
  });
  if (entry.has_transaction_id() && !client.telemetry()) client.publishes(topic);
  return outcome;
}

broker::Answer answer_of(pb::TransactionResolution resolution) {
  if (resolution == pb::COMMIT) return broker::Answer::kCommit;
  return resolution == pb::ROLLBACK ? broker::Answer::kRollback : broker::Answer::kUnknown;
}

}  // namespace

Outcome send(Request& request, const SendRequest& sent) {
  if (sent.parts.empty() || sent.parts.size() > limits::kEntriesPerCall) {
    return fail(Fault::kInvalid, "a send has 1 to {} messages", limits::kEntriesPerCall);
  }
  request.client->reminders = 0;
  auto& response = reused<pb::SendMessageResponse>();
  bool stored = false;
  for (const SendRequest::Part& part : sent.parts) {
    pb::SendResultEntry& entry = *response.add_entries();
    const Outcome outcome = send_one(request, part, entry);
    outcome.write(*entry.mutable_status());
    if (!outcome) request.mention(outcome);
    stored = stored || outcome;
  }
  sum_up(response);
  request.reply.finish(response, stored ? When::kSettled : When::kNow);
  if (request.broker.sends.under_pressure()) request.session.slow_down();
  return {};
}

Outcome end_transaction(Request& request, const pb::EndTransactionRequest& end) {
  std::string_view id = end.transaction_id();
  const bool asked = id.ends_with(kCheckSuffix);
  if (asked) id.remove_suffix(kCheckSuffix.size());
  const TxnId txn = broker::TxnIdText::parse(request.broker.context.store, id);
  if (!txn) {
    return {pb::INVALID_TRANSACTION_ID, fmt::format("'{}' is not a transaction id of this broker", excerpt(id))};
  }
  const broker::Verdict verdict{
      .connection = request.client->id,
      .txn = txn,
      .credentials = broker::Credentials::of(end.topic().name(), end.message_id()),
      .answer = answer_of(end.resolution()),
      .source = asked || end.source() == pb::SOURCE_SERVER_CHECK ? broker::Source::kCheck : broker::Source::kSender,
      .caller = request.caller};
  request.broker.transactions.end(verdict, [reply = request.reply](const Status& status) {
    // A conflict tells of the other verdict, which may not have settled either.
    const bool tells = status || status.error().fault == Fault::kConflict;
    reply.finish(Outcome::of(status, Fault::kNotFound, pb::INVALID_TRANSACTION_ID),
                 tells ? When::kSettled : When::kNow);
  });
  return {};
}

Outcome recall(Request& request, const pb::RecallMessageRequest& recalled) {
  ESCROW_TRY(request.caller.may_publish(recalled.topic().name()));
  ESCROW_TRY(request.check_room_for_read());
  const auto handle = protocol::RecallHandle::decode(recalled.recall_handle());
  ESCROW_TRY(handle);
  request.broker.timers.recall(
      recalled.topic().name(), handle->unique_key, handle->id,
      [reply = request.reply, token = request.session.work_token(), key = handle->unique_key](const Status& status) {
        pb::RecallMessageResponse response;
        Outcome(status).write(*response.mutable_status());
        assign_utf8(*response.mutable_message_id(), key);
        reply.finish(response, status ? When::kSettled : When::kNow);
      });
  return {};
}

}  // namespace escrow::grpc
