#include "remoting/handlers.h"

#include <algorithm>
#include <array>

#include "base/logging.h"
#include "remoting/guard.h"

namespace escrow::remoting {
namespace {

using enum wire::RequestCode;

struct Route {
  wire::RequestCode code;
  Status (*handler)(Request&);
};

// The busiest first.
constexpr auto kRoutes = std::to_array<Route>({
    {kSendMessage, send},
    {kSendMessageV2, send},
    {kSendBatchMessage, send},
    {kEndTransaction, end_transaction},
    {kPullMessage, pull},
    {kLitePullMessage, pull},
    {kSendHalves, send},
    {kAckMessage, acknowledge},
    {kPopMessage, pop},
    {kBatchAckMessage, acknowledge_many},
    {kChangeMessageInvisibleTime, change_invisibility},
    {kSendReplyMessage, send_reply},
    {kSendReplyMessageV2, send_reply},
    {kResumeCheckHalfMessage, resume_checks},
    {kRecallMessage, recall},
    {kQueryConsumerOffset, query_offset},
    {kUpdateConsumerOffset, update_offset},
    {kGetMaxOffset, describe_queue},
    {kGetMinOffset, describe_queue},
    {kSearchOffsetByTimestamp, describe_queue},
    {kGetEarliestMsgStoreTime, describe_queue},
    {kConsumerSendMsgBack, send_back},
    {kHeartBeat, heartbeat},
    {kUnregisterClient, unregister},
    {kGetConsumerListByGroup, list_consumers},
    {kCheckClientConfig, check_filter},
    {kLockBatchMq, lock_queues},
    {kUnlockBatchMq, lock_queues},
    {kQueryAssignment, assign_queues},
    {kSetMessageRequestMode, set_request_mode},
    {kGetRouteInfoByTopic, get_route},
    {kGetBrokerClusterInfo, get_cluster},
    {kGetAllTopicListFromNameserver, list_topics},
    {kPutKvConfig, order_config},
    {kGetKvConfig, order_config},
    {kDeleteKvConfig, order_config},
    {kViewMessageById, view_message},
    {kQueryMessage, query_messages},
    {kGetConsumerRunningInfo, relay_to_consumer},
    {kConsumeMessageDirectly, relay_to_consumer},
    {kUpdateAndCreateTopic, put_topic},
    {kDeleteTopicInBroker, delete_topic},
    {kDeleteTopicInNamesrv, delete_topic},
    {kGetTopicConfig, get_topic},
    {kGetAllTopicConfig, get_all_topics},
    {kGetTopicStatsInfo, get_topic_stats},
    {kGetBrokerRuntimeInfo, get_runtime_info},
    {kUpdateAndCreateSubscriptionGroup, put_group},
    {kDeleteSubscriptionGroup, delete_group},
    {kGetSubscriptionGroupConfig, get_group},
    {kGetAllSubscriptionGroupConfig, get_all_groups},
    {kQueryTopicConsumeByWho, groups_of_topic},
    {kGetConsumeStats, get_progress},
    {kInvokeBrokerToResetOffset, reset_offsets},
    {kGetConsumerConnectionList, get_consumer_connections},
    {kGetProducerConnectionList, get_producer_connections},
});

Status unsupported(Request& request) {
  const std::string_view name = wire::name_of(request.frame.request());
  Error error = fail(Fault::kUnsupported, "request {} ({}) is not supported", request.frame.code,
                     name.empty() ? "unknown" : name);
  Service& service = request.service;
  if (name.empty() ? service.refusals.worth_logging(error.message, request.broker.context.now)
                   : service.first_mention(error.message)) {
    say::warning("{}; first sent by {}", error.message, request.session.link().remote().text());
  }
  return error;
}

}  // namespace

void dispatch(Request& request) {
  if (request.broker.context.access.enabled() && !guard(request)) return;
  const auto* route = std::ranges::find(kRoutes, request.frame.request(), &Route::code);
  if (const auto& outage = request.broker.context.outage; outage && !asks_for_route(request.frame.request())) {
    return turn_away(request, *outage);
  }
  const Status handled = route == kRoutes.end() ? unsupported(request) : route->handler(request);
  if (!handled) request.reply.refuse(handled.error());
}

}  // namespace escrow::remoting
