#include "broker/names.h"
#include "remoting/handlers.h"
#include "remoting/message_writer.h"

namespace escrow::remoting {
namespace {

using wire::ResultCode;

constexpr std::int64_t kMaxResults = 1024;

using OwnedFields = std::vector<std::pair<std::string, std::string>>;

// Passes a request on to a consumer, and its answer back.
void forward(const Responder& reply, wire::RequestCode code, ConnectionId to, const OwnedFields& fields,
             const broker::Message* message) {
  Session* consumer = reply.service().session(to);
  if (consumer == nullptr || consumer->congested())
    return reply.refuse(ResultCode::kSystemError, "the consumer is gone");
  const wire::Header header = consumer->begin_call(code, [reply](const wire::Frame* answer) {
    if (answer == nullptr) return reply.refuse(ResultCode::kSystemError, "the consumer did not answer");
    reply.send(When::kNow, answer->result(), answer->remark,
               [&](wire::FrameWriter& frame, Session&) { frame.body().append(answer->body); });
  });
  wire::FrameWriter frame(consumer->link().output(), header);
  for (const auto& [name, value] : fields) frame.field(name, value);
  if (message != nullptr) MessageWriter(reply.service(), consumer->store_host()).append(frame.body(), *message);
  frame.finish();
}

}  // namespace

Status view_message(Request& request) {
  const MessageId id = request.message_id("offset");
  ESCROW_TRY(request.valid());
  request.broker.lookup.by_id(id, [reply = request.reply.after_read(), caller = request.caller](const auto& message) {
    if (!message) return reply.refuse(message.error());
    const bool parked = message->delivery.cause == broker::Cause::kParked;
    const Status allowed = caller.may_read(parked ? broker::names::kParkedTopic : message->topic);
    if (!allowed) return reply.refuse(allowed.error());
    reply.send(When::kNow, ResultCode::kSuccess, {}, [&](wire::FrameWriter& frame, Session& session) {
      MessageWriter(reply.service(), session.store_host()).append(frame.body(), *message);
    });
  });
  return {};
}

Status query_messages(Request& request) {
  broker::KeyQuery query{
      .topic = std::string(request.text("topic")),
      .key = std::string(request.text("key")),
      .unique_key_only = request.frame.fields.is_true("_UNIQUE_KEY_QUERY"),
      .from = request.time("beginTimestamp"),
      .to = request.time("endTimestamp"),
      .max_messages = static_cast<std::size_t>(std::clamp<std::int64_t>(request.number("maxNum"), 1, kMaxResults))};
  ESCROW_TRY(request.valid());
  const auto records = std::make_shared<Buffer>();
  const auto each = [records, &service = request.service, host = request.session.store_host()](const auto& message) {
    if (!records->empty() && records->size() + message.delivery.body_size > wire::kMaxFrameSize / 2) return false;
    MessageWriter(service, host).append(*records, message);
    return true;
  };
  request.broker.lookup.by_key(
      std::move(query), each, [records, reply = request.reply.after_read()](const Status& status) {
        if (!status) return reply.refuse(status.error());
        if (records->empty()) return reply.refuse(ResultCode::kQueryNotFound, "no message has that key");
        const broker::Context& context = reply.service().broker().context;
        reply.send(When::kNow, ResultCode::kSuccess, {}, [&](wire::FrameWriter& frame, Session&) {
          frame.field("indexLastUpdateTimestamp", epoch_millis(context.now))
              .field("indexLastUpdatePhyoffset", context.store.log().settled().value);
          frame.body().append(records->view());
        });
      });
  return {};
}

Status relay_to_consumer(Request& request) {
  const std::string_view group = request.text("consumerGroup");
  const std::string_view client = request.text("clientId");
  ESCROW_TRY(request.valid());
  const ConnectionId to = request.broker.clients.with_id(client);
  if (!request.broker.members.roster(group).contains(to)) {
    return fail(Fault::kNotFound, "consumer '{}' of group '{}' is not connected", excerpt(client), excerpt(group));
  }
  const wire::RequestCode code = request.frame.request();
  OwnedFields fields{{"consumerGroup", std::string(group)}, {"clientId", std::string(client)}};
  if (code == wire::RequestCode::kGetConsumerRunningInfo) {
    fields.emplace_back("jstackEnable", request.frame.fields.is_true("jstackEnable") ? "true" : "false");
    forward(request.reply, code, to, fields, nullptr);
    return {};
  }

  const std::string_view text = request.frame.fields.text("msgId");
  const auto id = wire::parse_offset_id(text);
  if (!id) return fail(Fault::kInvalid, "msgId must be an offset id");
  fields.emplace_back("msgId", text);
  fields.emplace_back("brokerName", request.broker.context.config.broker_name);
  request.broker.lookup.by_id(
      MessageId(static_cast<std::uint64_t>(id->commit_log_offset)),
      [reply = request.reply.after_read(), code, to, fields](const Result<broker::Message>& message) {
        if (!message) return reply.refuse(message.error());
        if (message->delivery.cause == broker::Cause::kParked) {
          return reply.refuse(ResultCode::kNoPermission, "a parked transaction cannot be consumed");
        }
        forward(reply, code, to, fields, &*message);
      });
  return {};
}

}  // namespace escrow::remoting
