#include <algorithm>

#include "base/text.h"
#include "broker/limits.h"
#include "grpc/deliveries.h"
#include "grpc/handlers.h"
#include "grpc/limits.h"
#include "grpc/utf8.h"
#include "grpc_schema/times.h"

namespace escrow::grpc {
namespace {

constexpr Millis kReplyMargin{1000};

// Clients give a receive its poll time plus their request timeout. Some leave the poll time to be worked out from that.
Millis wait_of(const Request& request, const pb::ReceiveMessageRequest& poll) {
  const std::optional<Millis> timeout = request.call.metadata.timeout;
  if (!timeout) return millis_of(poll.long_polling_timeout());
  const auto before_deadline = [&](Millis margin) { return std::max(*timeout - margin, *timeout / 2); };
  if (!poll.has_long_polling_timeout()) return before_deadline(std::max(request.client->request_timeout, kReplyMargin));
  return std::min(millis_of(poll.long_polling_timeout()), before_deadline(kReplyMargin));
}

// The handle says which topic is acted on, whichever the request names.
Result<broker::Handle> parse_handle(const Request& request, std::string_view text, std::uint64_t scope) {
  const store::Catalog& catalog = request.broker.context.catalog();
  if (const auto handle = broker::HandleText::parse(text, scope);
      handle && handle->queue.topic && handle->queue.topic < catalog.next_topic_id() &&
      request.caller.may_read(catalog.topic(handle->queue.topic).config.name)) {
    return *handle;
  }
  return fail(Fault::kNotFound, "'{}' is not a receipt handle of this group", excerpt(text));
}

std::uint64_t scope_of(const Request& request, const pb::Resource& group) {
  return broker::HandleText::scope_of(request.broker.context.store, group.name());
}

// On any other code but OK, a push consumer tries again for ever.
Outcome handle_outcome(const Status& status) {
  return Outcome::of(status, Fault::kNotFound, pb::INVALID_RECEIPT_HANDLE);
}

Outcome check_invisibility(Millis span) {
  return Outcome::of(broker::limits::check_invisibility(span), Fault::kInvalid, pb::ILLEGAL_INVISIBLE_TIME);
}

}  // namespace

Outcome receive(Request& request, const pb::ReceiveMessageRequest& poll) {
  broker::Broker& broker = request.broker;
  const std::string& group = poll.group().name();
  const std::string& topic = poll.message_queue().topic().name();
  broker::Receive command{.connection = request.client->id,
                          .group = group,
                          .topic = topic,
                          .max_messages = poll.batch_size(),
                          .wait = wait_of(request, poll),
                          .filter_type = type_of(poll.filter_expression()),
                          .expression = poll.filter_expression().expression(),
                          .attempt_id = poll.attempt_id(),
                          .with_retries = true};
  if (!poll.auto_renew()) {
    if (!poll.has_invisible_duration()) return {pb::ILLEGAL_INVISIBLE_TIME, "a receive needs an invisible duration"};
    ESCROW_TRY(check_invisibility(command.invisibility.emplace(millis_of(poll.invisible_duration()))));
  }
  ESCROW_TRY(request.caller.may_consume(group, topic));
  ESCROW_TRY(subscribe(request, group, topic, poll.filter_expression()));
  ESCROW_TRY(broker.topics.create_for_receive(topic));
  // A push consumer works through such a batch in turn, so a message that keeps failing would hold up the other keys.
  const store::Group* stored = broker.groups.find(group);
  if (poll.auto_renew() && stored != nullptr && stored->config.ordered) command.max_messages = 1;

  Call& call = request.call;
  call.polling = true;
  request.client->reminders = 0;
  // The broker drops this when the client goes.
  const broker::PollId id = broker.receives.receive(
      command, [reply = request.reply, &client = *request.client, group](const Result<broker::Leased>& leased) {
        leased ? deliver(reply, client, group, *leased) : reply.finish(Outcome(leased.error()), When::kNow);
      });
  if (call.polling && !call.ended) call.on_abandoned = [&broker, id] { broker.polls.cancel(id); };
  return {};
}

Outcome acknowledge(Request& request, const pb::AckMessageRequest& ack) {
  ESCROW_TRY(request.caller.may_consume(ack.group().name(), ack.topic().name()));
  if (ack.entries().empty() || std::cmp_greater(ack.entries_size(), limits::kEntriesPerCall)) {
    return fail(Fault::kInvalid, "an acknowledgement has 1 to {} entries", limits::kEntriesPerCall);
  }
  const std::uint64_t scope = scope_of(request, ack.group());
  auto& response = reused<pb::AckMessageResponse>();
  for (const pb::AckMessageEntry& entry : ack.entries()) {
    pb::AckMessageResultEntry& result = *response.add_entries();
    assign_utf8(*result.mutable_message_id(), excerpt(entry.message_id()));
    assign_utf8(*result.mutable_receipt_handle(), excerpt(entry.receipt_handle()));
    const auto handle = parse_handle(request, entry.receipt_handle(), scope);
    handle_outcome(handle ? request.broker.leases.acknowledge(ack.group().name(), *handle) : handle.error())
        .write(*result.mutable_status());
  }
  sum_up(response);
  request.reply.finish(response, When::kSettled);
  return {};
}

Outcome change_invisibility(Request& request, const pb::ChangeInvisibleDurationRequest& change) {
  ESCROW_TRY(request.caller.may_consume(change.group().name(), change.topic().name()));
  const Millis span = millis_of(change.invisible_duration());
  ESCROW_TRY(check_invisibility(span));
  const std::uint64_t scope = scope_of(request, change.group());
  auto handle = parse_handle(request, change.receipt_handle(), scope);
  if (handle) handle = request.broker.leases.change(change.group().name(), *handle, span);
  if (!handle) return handle_outcome(handle.error());
  auto& response = reused<pb::ChangeInvisibleDurationResponse>();
  Outcome().write(*response.mutable_status());
  response.mutable_receipt_handle()->assign(broker::HandleText(*handle, scope).view());
  request.reply.finish(response, When::kSettled);
  return {};
}

Outcome reject(Request& request, const pb::ForwardMessageToDeadLetterQueueRequest& forward) {
  ESCROW_TRY(request.caller.may_consume(forward.group().name(), forward.topic().name()));
  ESCROW_TRY(request.check_room_for_read());
  const auto done = [reply = request.reply, token = request.session.work_token()](const Status& status) {
    reply.finish(Outcome(status), When::kSettled);
  };
  // Clients repeat this call until it succeeds, so it does for a handle that names nothing.
  const auto handle = parse_handle(request, forward.receipt_handle(), scope_of(request, forward.group()));
  handle ? request.broker.leases.reject(forward.group().name(), *handle, done) : done({});
  return {};
}

}  // namespace escrow::grpc
