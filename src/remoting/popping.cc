#include <absl/strings/escaping.h>

#include "broker/limits.h"
#include "remoting/handlers.h"
#include "remoting/json.h"
#include "remoting/message_writer.h"

// POP: leases over Remoting. The client puts its own handle, the checkpoint, together from the fields of the answer.
namespace escrow::remoting {
namespace {

using wire::ResultCode;

constexpr std::int64_t kFromFirst = 0;

void write_times(wire::FrameWriter& frame, Timestamp given_at, Timestamp until) {
  frame.field("popTime", epoch_millis(given_at))
      .field("invisibleTime", (until - given_at).count())
      .field("reviveQid", 0)
      .field("restNum", 0);
}

broker::Handle handle_of(store::QueueKey queue, QueueOffset offset, std::int64_t pop_time,
                         std::int64_t invisible_time) {
  // Narrow enough that no sum overflows.
  const auto bounded = [](std::int64_t millis) { return std::clamp<std::int64_t>(millis, 0, std::int64_t{1} << 48); };
  const Timestamp given_at = from_epoch_millis(bounded(pop_time));
  return {queue, offset, given_at, given_at + Millis(bounded(invisible_time))};
}

// A checkpoint starts with an offset, the pop time and the invisible time.
Result<broker::Handle> decode_handle(Request& request) {
  const auto queue = request.broker.topics.queue(request.text("topic"), request.number("queueId"));
  const QueueOffset offset = request.number("offset");
  std::string_view rest = request.text("extraInfo");
  ESCROW_TRY(request.valid());
  ESCROW_TRY(queue);
  std::array<std::int64_t, 3> values{};
  for (std::int64_t& value : values) {
    const std::string_view word = rest.substr(0, rest.find(' '));
    rest.remove_prefix(std::min(rest.size(), word.size() + 1));
    const auto number = parse_integer<std::int64_t>(word);
    if (!number) return fail(Fault::kInvalid, "extraInfo must be the checkpoint of a popped message");
    value = *number;
  }
  return handle_of(*queue, offset, values[1], values[2]);
}

Status refuse_handle(const Request& request, const Error& error) {
  if (error.fault != Fault::kNotFound) return error;
  request.reply.refuse(ResultCode::kNoMessage, error.message);
  return {};
}

}  // namespace

Status pop(Request& request) {
  const wire::Fields& fields = request.frame.fields;
  const broker::Receive command{.connection = request.session.id(),
                                .group = request.text("consumerGroup"),
                                .topic = request.text("topic"),
                                .queue = request.number("queueId"),
                                .max_messages = request.number("maxMsgNums"),
                                .wait = Millis(request.number("pollTime")),
                                .invisibility = Millis(request.number("invisibleTime")),
                                .filter_type = fields.text("expType"),
                                .expression = fields.text("exp"),
                                .attempt_id = fields.text("attemptId"),
                                .from_first = request.number("initMode") == kFromFirst,
                                .ordered = fields.is_true("order")};
  ESCROW_TRY(request.valid());
  request.broker.receives.receive(command, [reply = request.reply](const Result<broker::Leased>& leased) {
    if (!leased) return reply.refuse(leased.error());
    if (leased->messages.empty()) return reply.refuse(ResultCode::kPollingTimeout, {});
    reply.send(When::kSettled, ResultCode::kSuccess, {}, [&](wire::FrameWriter& frame, Session& session) {
      write_times(frame, leased->given_at, leased->until);
      Buffer& body = frame.body();
      MessageWriter writer(reply.service(), session.store_host());
      for (const broker::Message& message : leased->messages) writer.append(body, message);
    });
  });
  return {};
}

Status acknowledge(Request& request) {
  const std::string_view group = request.text("consumerGroup");
  const auto handle = decode_handle(request);
  ESCROW_TRY(handle);
  if (const Status ended = request.broker.leases.acknowledge(group, *handle); !ended) {
    return refuse_handle(request, ended.error());
  }
  request.reply.done();
  return {};
}

// Like upstream, it reports no stale handle: that message simply comes again.
Status acknowledge_many(Request& request) {
  const auto body = json::Value::parse(request.frame.body);
  ESCROW_TRY(body);
  for (const json::Value& ack : (*body)["acks"].elements()) {
    const std::string group = ack["c"].text();
    const std::string topic = ack["t"].text();
    ESCROW_TRY(request.caller.may_consume(group, topic));
    const auto queue = request.broker.topics.queue(topic, ack["q"].number(-1));
    ESCROW_TRY(queue);
    const QueueOffset start = std::clamp<QueueOffset>(ack["so"].number(0), 0, QueueOffset{1} << 60);
    std::string bits;
    if (!absl::Base64Unescape(ack["b"].text(), &bits) || bits.size() > broker::limits::kLeasesPerQueue / 8) {
      return fail(Fault::kInvalid, "the field b of an ack must be base64, of at most {} bits",
                  broker::limits::kLeasesPerQueue);
    }
    broker::Handle handle = handle_of(*queue, start, ack["pt"].number(0), ack["it"].number(0));
    for (std::size_t bit = 0; bit < 8 * bits.size(); ++bit, ++handle.offset) {
      if ((bits[bit / 8] >> bit % 8 & 1) != 0) static_cast<void>(request.broker.leases.acknowledge(group, handle));
    }
  }
  request.reply.done();
  return {};
}

Status change_invisibility(Request& request) {
  const std::string_view group = request.text("consumerGroup");
  const Millis invisibility(request.number("invisibleTime"));
  const auto handle = decode_handle(request);
  ESCROW_TRY(handle);
  const auto next = request.broker.leases.change(group, *handle, invisibility);
  if (!next) return refuse_handle(request, next.error());
  request.reply.send(When::kSettled, ResultCode::kSuccess, {},
                     [&](wire::FrameWriter& frame, Session&) { write_times(frame, next->given_at, next->until); });
  return {};
}

}  // namespace escrow::remoting
