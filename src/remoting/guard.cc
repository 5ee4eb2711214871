#include "remoting/guard.h"

#include "base/logging.h"
#include "remoting/json.h"
#include "wire/signature.h"

namespace escrow::remoting {
namespace {

Status check_rights_in_body(const Request& request) {
  const auto body = json::Value::parse(request.frame.body);
  ESCROW_TRY(body);
  const std::string group = (*body)["consumerGroup"].text();
  if (request.frame.request() == wire::RequestCode::kQueryAssignment) {
    return request.caller.may_consume(group, (*body)["topic"].text());
  }
  for (const json::Value& queue : (*body)["mqSet"].elements()) {
    ESCROW_TRY(request.caller.may_read(queue["topic"].text()));
  }
  return request.caller.may_join(group);
}

Status check_rights(const Request& request) {
  using enum wire::RequestCode;
  const broker::Caller& caller = request.caller;
  const wire::Fields& fields = request.frame.fields;
  switch (request.frame.request()) {
    case kSendMessageV2:
    case kSendBatchMessage:
    case kSendHalves:
    case kSendReplyMessageV2:
      return caller.may_publish(fields.text("b"));
    case kSendMessage:
    case kSendReplyMessage:
    case kRecallMessage:
      return caller.may_publish(fields.text("topic"));

    case kPullMessage:
    case kLitePullMessage:
    case kPopMessage:
    case kAckMessage:
    case kChangeMessageInvisibleTime:
    case kQueryConsumerOffset:
    case kUpdateConsumerOffset:
      return caller.may_consume(fields.text("consumerGroup"), fields.text("topic"));
    case kGetConsumerListByGroup:
      return caller.may_join(fields.text("consumerGroup"));
    case kLockBatchMq:
    case kUnlockBatchMq:
    case kQueryAssignment:
      return check_rights_in_body(request);
    case kQueryMessage:
      return caller.may_read(fields.text("topic"));
    case kGetMaxOffset:
    case kGetMinOffset:
    case kSearchOffsetByTimestamp:
    case kGetEarliestMsgStoreTime:
      return caller.may_measure(fields.text("topic"));

    // Their handlers check the topic of the stored message, or each group of a heartbeat or of a batch of acks.
    case kConsumerSendMsgBack:
      return caller.may_join(fields.text("group"));
    case kEndTransaction:
    case kBatchAckMessage:
    case kViewMessageById:
    case kHeartBeat:
    // These touch nothing but the client's own connection.
    case kUnregisterClient:
    case kCheckClientConfig:
      return {};

    case kGetAllTopicListFromNameserver:
    case kGetKvConfig:
    case kGetTopicConfig:
    case kGetAllTopicConfig:
    case kGetTopicStatsInfo:
    case kGetBrokerRuntimeInfo:
    case kGetSubscriptionGroupConfig:
    case kGetAllSubscriptionGroupConfig:
    case kQueryTopicConsumeByWho:
    case kGetConsumeStats:
    case kGetConsumerConnectionList:
    case kGetProducerConnectionList:
      return caller.may_act_as(broker::Rank::kReader);
    default:
      return caller.may_act_as(broker::Rank::kAdmin);
  }
}

Status check_access(Request& request) {
  const wire::Frame& frame = request.frame;
  auto caller = request.broker.context.access.sign_in(
      request.session.id(), request.session.link().remote(), frame.fields.text(wire::kAccessKeyField),
      [&frame](std::string_view secret_key) { return wire::is_signed_with(frame, secret_key); });
  ESCROW_TRY(caller);
  request.caller = std::move(*caller);
  return check_rights(request);
}

// Java 4.9 takes any error for "no offset" and skips its backlog. Go takes any answer to a send-back for success, and
// drops the message. Both try again after a closed connection.
bool would_misread_a_refusal(const wire::Frame& frame) {
  return frame.request() == wire::RequestCode::kQueryConsumerOffset ||
         (frame.request() == wire::RequestCode::kConsumerSendMsgBack && frame.language == wire::Language::kGo);
}

}  // namespace

bool asks_for_route(wire::RequestCode code) {
  return code == wire::RequestCode::kGetRouteInfoByTopic || code == wire::RequestCode::kGetBrokerClusterInfo;
}

bool guard(Request& request) {
  // RocketMQ's name server asks for no keys, so clients expect routes without. That also lets a client with wrong keys
  // get as far as an error that says so.
  if (asks_for_route(request.frame.request())) return true;
  const Status allowed = check_access(request);
  if (allowed) return true;

  const net::Link& link = request.session.link();
  if (request.service.refusals.worth_logging(link.remote().host() + allowed.error().message,
                                             request.broker.context.now)) {
    say::warning("refused request {} from {}: {}", request.frame.code, link.remote().text(), allowed.error().message);
  }
  turn_away(request, allowed.error());
  return false;
}

void turn_away(const Request& request, const Error& error) {
  would_misread_a_refusal(request.frame) ? request.session.link().close() : request.reply.refuse(error);
}

}  // namespace escrow::remoting
