#include "grpc/methods.h"

#include <algorithm>
#include <array>

#include "grpc/handlers.h"
#include "grpc/utf8.h"

namespace escrow::grpc {
namespace {

template <class Message>
void refuse(const Request& request, const Message& /*message*/, const Outcome& outcome) {
  request.reply.finish(outcome, When::kNow);
}

// Simple consumers keep the handle of this reply even when it is a refusal.
void refuse(const Request& request, const pb::ChangeInvisibleDurationRequest& change, const Outcome& outcome) {
  auto& response = reused<pb::ChangeInvisibleDurationResponse>();
  outcome.write(*response.mutable_status());
  assign_utf8(*response.mutable_receipt_handle(), change.receipt_handle());
  request.reply.finish(response, When::kNow);
}

template <class Message>
void run(Outcome (*handler)(Request&, const Message&), Request& request, std::string_view bytes) {
  constexpr std::size_t kReusedSize = 16 * kKiB;  // A larger request would leave too much behind.
  std::optional<Message> fresh;
  Message& message = bytes.size() > kReusedSize ? fresh.emplace() : reused<Message>();
  if (!parse(bytes, message)) {
    return request.session.abort(request.call, Ending::kInternal, "the request is malformed protobuf");
  }
  Outcome outcome = request.service.clients().admit(request);
  // Without these two a client could not start, and so would not be there when the outage ends.
  constexpr bool kNeedsNoLog =
      std::is_same_v<Message, pb::QueryRouteRequest> || std::is_same_v<Message, pb::TelemetryCommand>;
  if (outcome && request.broker.context.outage && !kNeedsNoLog) outcome = *request.broker.context.outage;
  if (outcome) outcome = handler(request, message);
  if (outcome) return;
  request.mention(outcome);
  refuse(request, message, outcome);
}

template <auto Handler>
void handle(Service& service, Session& session, Call& call, std::string_view bytes) {
  Request request(service, session, call);
  run(Handler, request, bytes);
}

// The busiest first.
constexpr auto kMethods = std::to_array<Method>({
    {.name = "SendMessage", .handle = handle<send>, .has_bodies = true},
    {"EndTransaction", handle<end_transaction>},
    {"AckMessage", handle<acknowledge>},
    {"ReceiveMessage", handle<receive>},
    {"ChangeInvisibleDuration", handle<change_invisibility>},
    {"ForwardMessageToDeadLetterQueue", handle<reject>},
    {"RecallMessage", handle<recall>},
    {"Heartbeat", handle<heartbeat>},
    {"QueryAssignment", handle<query_assignment>},
    {"QueryRoute", handle<query_route>},
    {.name = "Telemetry", .handle = handle<telemetry>, .streams = true},
    {"NotifyClientTermination", handle<terminate>},
});

}  // namespace

const Method* find_method(std::string_view path) {
  if (!path.starts_with(kServicePath)) return nullptr;
  const auto* method = std::ranges::find(kMethods, path.substr(kServicePath.size()), &Method::name);
  return method == kMethods.end() ? nullptr : method;
}

}  // namespace escrow::grpc
