#include "base/logging.h"
#include "protocol/recall_handle.h"
#include "remoting/handlers.h"
#include "wire/batch.h"
#include "wire/codec.h"
#include "wire/message_record.h"

namespace escrow::remoting {
namespace {

using wire::RequestCode;
using wire::ResultCode;
namespace sys_flag = wire::sys_flag;

// The two spellings of a send's fields.
struct SendNames {
  std::string_view group, topic, template_topic, template_queues, queue, sys_flag, born_at, flag, properties, attempt,
      max_retries, batch;
};
constexpr SendNames kLetters{"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "l", "m"};
constexpr SendNames kWords{"producerGroup", "topic",          "defaultTopic",      "defaultTopicQueueNums",
                           "queueId",       "sysFlag",        "bornTimestamp",     "flag",
                           "properties",    "reconsumeTimes", "maxReconsumeTimes", "batch"};

template <const SendNames& Names>
Result<broker::Send> decode_send(Request& request) {
  const wire::Fields& fields = request.frame.fields;
  const std::int64_t flags = request.number(Names.sys_flag);
  const auto codec = wire::codec_of(flags);
  ESCROW_TRY(codec);
  constexpr std::int64_t kBodyBits = sys_flag::kCompressed | sys_flag::kMultiTags | sys_flag::kCodecMask;
  broker::Send send{
      .connection = request.session.id(),
      .producer_group = fields.text(Names.group),
      .topic = request.text(Names.topic),
      .template_topic = fields.text(Names.template_topic),
      .template_queues = request.optional_number(Names.template_queues).value_or(0),
      .queue = request.number(Names.queue),
      .born_at = request.time(Names.born_at),
      .born_host = request.session.link().remote(),
      .sys_flag = static_cast<std::uint32_t>(flags & kBodyBits),
      .codec = *codec,
      .attempt = request.optional_number(Names.attempt).value_or(0),
      .max_retries = request.optional_number(Names.max_retries),
      .is_batch = request.frame.request() == RequestCode::kSendBatchMessage || fields.is_true(Names.batch),
      .is_bundle = request.frame.request() == RequestCode::kSendHalves};
  auto& parts = request.service.scratch.parts;
  parts.assign(
      {{static_cast<std::uint32_t>(request.number(Names.flag)), fields.text(Names.properties), request.frame.body}});
  ESCROW_TRY(request.valid());

  if (send.is_batch || send.is_bundle) {
    std::vector<wire::BatchEntry> entries;
    ESCROW_TRY(wire::parse_batch(request.frame.body, entries));
    if (send.is_batch) send.batch_properties = parts.front().properties;
    parts.clear();
    for (const auto& entry : entries)
      parts.push_back({static_cast<std::uint32_t>(entry.flag), entry.properties, entry.body});
  }
  for (broker::Send::Part& part : send.is_bundle ? std::span(parts) : std::span<broker::Send::Part>()) {
    part.topic = properties::find(part.properties, properties::kPartTopic);
    part.queue = parse_integer<std::int64_t>(properties::find(part.properties, properties::kPartQueue)).value_or(-1);
    if (part.topic.empty()) return fail(Fault::kBadMessage, "a message of the transaction lacks ESCROW_TOPIC");
    ESCROW_TRY(request.caller.may_publish(part.topic));
  }
  send.parts = parts;
  return send;
}

Result<broker::Send> decode_send(Request& request) {
  const RequestCode code = request.frame.request();
  const bool in_words = code == RequestCode::kSendMessage || code == RequestCode::kSendReplyMessage;
  return in_words ? decode_send<kWords>(request) : decode_send<kLetters>(request);
}

void write_receipt(wire::FrameWriter& frame, Service& service, const Session& session, const broker::Receipt& receipt) {
  Buffer& ids = service.scratch.text;
  ids.clear();
  for (const MessageId id : receipt.ids) {
    if (!ids.empty()) ids.append(',');
    ids.append(wire::OffsetIdText(session.store_host(), static_cast<std::int64_t>(id.value)).view());
  }
  const broker::Context& context = service.broker().context;
  // A client echoes a half's queue offset in its verdict, which then needs no search.
  frame.field("msgId", ids.view())
      .field("queueId", receipt.queue)
      .field("queueOffset", receipt.txn ? static_cast<QueueOffset>(receipt.txn.value) : receipt.offset)
      .field("MSG_REGION", "DefaultRegion")
      .field("TRACE_ON", true);
  if (receipt.txn) frame.field("transactionId", broker::TxnIdText(context.store, receipt.txn).view());
  if (receipt.recall) frame.field("recallHandle", protocol::RecallHandle::of(context.config, receipt).encode());
}

// No client learns of a refusal that it does not wait for, so the operator should.
void mention_unheard(const Responder& reply, std::string_view what, const Error& error) {
  if (reply.service().first_mention(fmt::format("{} {}", what, static_cast<int>(error.fault)))) {
    say::warning("refused {} (more of this kind are not logged): {}", what, error.message);
  }
}

void submit(Request& request, const broker::Send& send) {
  request.broker.sends.send(send, [reply = request.reply](const Result<broker::Receipt>& receipt) {
    if (!receipt) {
      if (reply.one_way()) mention_unheard(reply, "a one-way send", receipt.error());
      return reply.refuse(receipt.error());
    }
    reply.send(When::kSettled, ResultCode::kSuccess, {}, [&](wire::FrameWriter& frame, Session& session) {
      if (receipt->txn) session.chase().note_half(receipt->txn);
      write_receipt(frame, reply.service(), session, *receipt);
    });
  });
  if (request.broker.sends.under_pressure()) request.session.slow_down();
}

}  // namespace

Status send(Request& request) {
  const auto command = decode_send(request);
  ESCROW_TRY(command);
  request.session.note_send();
  const bool in_the_way = request.session.chase().chasing() && !request.reply.one_way();
  if (const Status taken = in_the_way ? request.broker.sends.shed(*command) : Status(); !taken) {
    // Held, so that it leaves at the end of the chase.
    request.reply.send(When::kSettled, ResultCode::kServiceNotAvailable, taken.error().message,
                       [](wire::FrameWriter&, Session&) {});
  } else {
    submit(request, *command);
  }
  return {};
}

// The answer to a request message goes straight to the client that waits for it, and is stored as well.
Status send_reply(Request& request) {
  const auto command = decode_send(request);
  ESCROW_TRY(command);
  const broker::Send::Part& reply = command->parts.front();
  const std::string_view client = properties::find(reply.properties, "REPLY_TO_CLIENT");
  Session* requester = request.service.session(request.broker.clients.with_id(client));
  if (requester == nullptr || requester->congested()) {
    return fail(Fault::kNotFound, "client '{}', which sent the request, cannot be reached", excerpt(client));
  }

  const std::int64_t now = epoch_millis(request.broker.context.now);
  std::string with_time;
  properties::append(with_time, "PUSH_REPLY_TIME", std::to_string(now));
  wire::FrameWriter(requester->link().output(),
                    requester->begin_call(RequestCode::kPushReplyMessageToClient, [](const wire::Frame*) {}))
      .field(kWords.group, command->producer_group)
      .field(kWords.topic, command->topic)
      .field(kWords.template_topic, command->template_topic)
      .field(kWords.template_queues, command->template_queues)
      .field(kWords.queue, command->queue)
      .field(kWords.sys_flag, command->sys_flag)
      .field(kWords.born_at, epoch_millis(command->born_at))
      .field(kWords.flag, static_cast<std::int32_t>(reply.flag))
      .field(kWords.properties, with_time.append(reply.properties))
      .field(kWords.attempt, command->attempt)
      .field("unitMode", false)
      .field("bornHost", command->born_host.text())
      .field("storeHost", requester->store_host().text())
      .field("storeTimestamp", now)
      .finish(reply.body);
  submit(request, *command);
  return {};
}

Status end_transaction(Request& request) {
  const wire::Fields& fields = request.frame.fields;
  const std::int64_t answer = request.number("commitOrRollback");
  broker::Verdict verdict{
      .connection = request.session.id(),
      .txn = TxnId(static_cast<std::uint64_t>(request.number("tranStateTableOffset"))),
      .half = request.message_id("commitLogOffset"),
      .credentials = broker::Credentials::of(request.text("producerGroup"), fields.text("msgId")),
      .source = fields.is_true("fromTransactionCheck") ? broker::Source::kCheck : broker::Source::kSender,
      .fenced = fields.is_true(wire::kFencedField),
      .caller = request.caller};
  ESCROW_TRY(request.valid());
  if (answer == sys_flag::kTransactionCommit) {
    verdict.answer = broker::Answer::kCommit;
  } else if (answer == sys_flag::kTransactionRollback) {
    verdict.answer = broker::Answer::kRollback;
  } else if (answer != sys_flag::kTransactionNone) {
    return fail(Fault::kInvalid, "commitOrRollback must be 0, 8 or 12, not {}", answer);
  }
  request.session.chase().note_verdict(verdict.txn);
  request.broker.transactions.end(verdict, [reply = request.reply](const Status& status) {
    if (!status && status.error().fault != Fault::kConflict) mention_unheard(reply, "a verdict", status.error());
    reply.done(status);
  });
  return {};
}

Status resume_checks(Request& request) {
  const auto id = wire::parse_offset_id(request.text("msgId"));
  ESCROW_TRY(request.valid());
  if (!id) return fail(Fault::kInvalid, "msgId must be an offset id");
  request.broker.transactions.resume(
      MessageId(static_cast<std::uint64_t>(id->commit_log_offset)),
      [reply = request.reply.after_read()](const Status& status) { reply.done(status); });
  return {};
}

Status recall(Request& request) {
  const std::string_view topic = request.text("topic");
  const auto handle = protocol::RecallHandle::decode(request.text("recallHandle"));
  ESCROW_TRY(request.valid());
  ESCROW_TRY(handle);
  request.broker.timers.recall(std::string(topic), handle->unique_key, handle->id,
                               [reply = request.reply.after_read(), key = handle->unique_key](const Status& status) {
                                 if (!status)
                                   return reply.refuse(ResultCode::kIllegalOperation, status.error().message);
                                 reply.send(When::kSettled, ResultCode::kSuccess, {},
                                            [&](wire::FrameWriter& frame, Session&) { frame.field("msgId", key); });
                               });
  return {};
}

}  // namespace escrow::remoting
