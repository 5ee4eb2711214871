#include "base/logging.h"
#include "remoting/handlers.h"
#include "remoting/message_writer.h"

namespace escrow::remoting {
namespace {

using Outcome = broker::Pulled::Outcome;
using wire::RequestCode;
using wire::ResultCode;

ResultCode code_of(Outcome outcome) {
  switch (outcome) {
    case Outcome::kFound:
      return ResultCode::kSuccess;
    case Outcome::kNothingNew:
      return ResultCode::kPullNotFound;
    case Outcome::kNoneMatched:
      return ResultCode::kPullRetryImmediately;
    default:
      return ResultCode::kPullOffsetMoved;
  }
}

void answer_pull(const Responder& reply, const Result<broker::Pulled>& pulled) {
  if (!pulled) return reply.refuse(pulled.error());
  reply.send(When::kNow, code_of(pulled->outcome), {}, [&](wire::FrameWriter& frame, Session& session) {
    frame.field("nextBeginOffset", pulled->next)
        .field("minOffset", pulled->begin)
        .field("maxOffset", pulled->end)
        .field("suggestWhichBrokerId", 0);
    Buffer& body = frame.body();
    MessageWriter writer(reply.service(), session.store_host());
    for (const broker::Message& message : pulled->messages) writer.append(body, message);
  });
}

}  // namespace

Status pull(Request& request) {
  const wire::Fields& fields = request.frame.fields;
  const std::int64_t flags = request.number("sysFlag");
  broker::Pull command{.connection = request.session.id(),
                       .group = request.text("consumerGroup"),
                       .topic = request.text("topic"),
                       .queue = request.number("queueId"),
                       .offset = request.number("queueOffset"),
                       .max_messages = request.number("maxMsgNums"),
                       .max_bytes = request.optional_number("maxMsgBytes").value_or(0),
                       .filter_type = fields.text("expressionType"),
                       .filter_version = request.optional_number("subVersion").value_or(0)};
  if ((flags & wire::pull_flag::kCommitOffset) != 0) command.commit = request.number("commitOffset");
  if ((flags & wire::pull_flag::kSuspend) != 0) command.wait = Millis(request.number("suspendTimeoutMillis"));
  if ((flags & wire::pull_flag::kSubscription) != 0) command.expression = fields.text("subscription");
  ESCROW_TRY(request.valid());
  request.broker.pulls.pull(command, [reply = request.reply](const auto& pulled) { answer_pull(reply, pulled); });
  return {};
}

Status query_offset(Request& request) {
  const std::string_view group = request.text("consumerGroup");
  const std::string_view topic = request.text("topic");
  const std::int64_t queue = request.number("queueId");
  ESCROW_TRY(request.valid());
  const bool stored_only = request.frame.fields.text("setZeroIfNotFound") == "false";
  // Java 4.9 takes every error here for "no offset" and may skip its backlog, so that is the only one there is.
  if (const auto offset = request.broker.groups.offset(group, topic, queue, stored_only)) {
    request.reply.number("offset", *offset);
  } else {
    request.reply.refuse(ResultCode::kQueryNotFound, offset.error().message);
  }
  return {};
}

Status update_offset(Request& request) {
  const std::string_view group = request.text("consumerGroup");
  const std::string_view topic = request.text("topic");
  const std::int64_t queue = request.number("queueId");
  const QueueOffset offset = request.number("commitOffset");
  ESCROW_TRY(request.valid());
  ESCROW_TRY(request.broker.progress.commit(group, topic, queue, offset));
  if (!request.reply.one_way()) request.broker.context.store.log_offsets();  // What is acknowledged is durable.
  request.reply.done();
  return {};
}

Status describe_queue(Request& request) {
  const RequestCode code = request.frame.request();
  const auto key = request.broker.topics.queue(request.text("topic"), request.number("queueId"));
  const Timestamp time = code == RequestCode::kSearchOffsetByTimestamp ? request.time("timestamp") : Timestamp();
  ESCROW_TRY(request.valid());
  store::Store& store = request.broker.context.store;
  // A queue that does not exist yet is an empty one: an error would keep a consumer from starting.
  const store::Queue empty;
  const store::Queue& queue = key ? store.catalog().queue(*key) : empty;

  if (code == RequestCode::kGetEarliestMsgStoreTime) {
    const bool any = queue.begin < queue.visible;
    request.reply.number("timestamp", any ? epoch_millis(store.entry(*key, queue.begin).time) : -1);
  } else if (code != RequestCode::kSearchOffsetByTimestamp || !key) {
    request.reply.number("offset", code == RequestCode::kGetMinOffset ? queue.begin : queue.visible);
  } else if (request.frame.fields.text("boundaryType") == "UPPER") {
    const QueueOffset after = store.first_at(*key, std::min(time, kNever - Millis(1)) + Millis(1));
    request.reply.number("offset", std::max(queue.begin, after - 1));
  } else {
    request.reply.number("offset", store.first_at(*key, time));
  }
  return {};
}

Status send_back(Request& request) {
  broker::SendBack command{std::string(request.text("group")), request.message_id("offset"),
                           request.number("delayLevel"), request.optional_number("maxReconsumeTimes"), request.caller};
  const auto done = [reply = request.reply.after_read(), language = request.frame.language](const Status& status) {
    if (status || language != wire::Language::kGo) return reply.done(status);
    // Go 2.1.2 takes any response for success and drops the message. Without one it consumes the message again.
    say::warning("closing a consumer's connection, since its retry failed: {}", status.error().message);
    if (Session* session = reply.session()) session->link().close();
  };
  if (const Status valid = request.valid(); valid) {
    request.broker.retries.send_back(std::move(command), done);
  } else {
    done(valid);
  }
  return {};
}

}  // namespace escrow::remoting
