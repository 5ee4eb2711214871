#include "wire/codes.h"

#include <algorithm>
#include <array>
#include <utility>

namespace escrow::wire {
namespace {

constexpr auto kLanguages =
    std::to_array<std::string_view>({"JAVA", "CPP", "DOTNET", "PYTHON", "DELPHI", "ERLANG", "RUBY", "OTHER", "HTTP",
                                     "GO", "PHP", "OMS", "RUST", "NODE_JS"});

constexpr auto kRequests = std::to_array<std::pair<RequestCode, std::string_view>>({
    {RequestCode::kSendMessage, "SEND_MESSAGE"},
    {RequestCode::kPullMessage, "PULL_MESSAGE"},
    {RequestCode::kQueryMessage, "QUERY_MESSAGE"},
    {RequestCode::kQueryConsumerOffset, "QUERY_CONSUMER_OFFSET"},
    {RequestCode::kUpdateConsumerOffset, "UPDATE_CONSUMER_OFFSET"},
    {RequestCode::kUpdateAndCreateTopic, "UPDATE_AND_CREATE_TOPIC"},
    {RequestCode::kGetAllTopicConfig, "GET_ALL_TOPIC_CONFIG"},
    {RequestCode::kUpdateBrokerConfig, "UPDATE_BROKER_CONFIG"},
    {RequestCode::kGetBrokerConfig, "GET_BROKER_CONFIG"},
    {RequestCode::kGetBrokerRuntimeInfo, "GET_BROKER_RUNTIME_INFO"},
    {RequestCode::kSearchOffsetByTimestamp, "SEARCH_OFFSET_BY_TIMESTAMP"},
    {RequestCode::kGetMaxOffset, "GET_MAX_OFFSET"},
    {RequestCode::kGetMinOffset, "GET_MIN_OFFSET"},
    {RequestCode::kGetEarliestMsgStoreTime, "GET_EARLIEST_MSG_STORETIME"},
    {RequestCode::kViewMessageById, "VIEW_MESSAGE_BY_ID"},
    {RequestCode::kHeartBeat, "HEART_BEAT"},
    {RequestCode::kUnregisterClient, "UNREGISTER_CLIENT"},
    {RequestCode::kConsumerSendMsgBack, "CONSUMER_SEND_MSG_BACK"},
    {RequestCode::kEndTransaction, "END_TRANSACTION"},
    {RequestCode::kGetConsumerListByGroup, "GET_CONSUMER_LIST_BY_GROUP"},
    {RequestCode::kCheckTransactionState, "CHECK_TRANSACTION_STATE"},
    {RequestCode::kNotifyConsumerIdsChanged, "NOTIFY_CONSUMER_IDS_CHANGED"},
    {RequestCode::kLockBatchMq, "LOCK_BATCH_MQ"},
    {RequestCode::kUnlockBatchMq, "UNLOCK_BATCH_MQ"},
    {RequestCode::kCheckClientConfig, "CHECK_CLIENT_CONFIG"},
    {RequestCode::kPutKvConfig, "PUT_KV_CONFIG"},
    {RequestCode::kGetKvConfig, "GET_KV_CONFIG"},
    {RequestCode::kDeleteKvConfig, "DELETE_KV_CONFIG"},
    {RequestCode::kGetRouteInfoByTopic, "GET_ROUTEINFO_BY_TOPIC"},
    {RequestCode::kGetBrokerClusterInfo, "GET_BROKER_CLUSTER_INFO"},
    {RequestCode::kUpdateAndCreateSubscriptionGroup, "UPDATE_AND_CREATE_SUBSCRIPTIONGROUP"},
    {RequestCode::kGetAllSubscriptionGroupConfig, "GET_ALL_SUBSCRIPTIONGROUP_CONFIG"},
    {RequestCode::kGetTopicStatsInfo, "GET_TOPIC_STATS_INFO"},
    {RequestCode::kGetConsumerConnectionList, "GET_CONSUMER_CONNECTION_LIST"},
    {RequestCode::kGetProducerConnectionList, "GET_PRODUCER_CONNECTION_LIST"},
    {RequestCode::kGetAllTopicListFromNameserver, "GET_ALL_TOPIC_LIST_FROM_NAMESERVER"},
    {RequestCode::kDeleteSubscriptionGroup, "DELETE_SUBSCRIPTIONGROUP"},
    {RequestCode::kGetConsumeStats, "GET_CONSUME_STATS"},
    {RequestCode::kDeleteTopicInBroker, "DELETE_TOPIC_IN_BROKER"},
    {RequestCode::kDeleteTopicInNamesrv, "DELETE_TOPIC_IN_NAMESRV"},
    {RequestCode::kGetKvListByNamespace, "GET_KVLIST_BY_NAMESPACE"},
    {RequestCode::kResetConsumerClientOffset, "RESET_CONSUMER_CLIENT_OFFSET"},
    {RequestCode::kGetConsumerStatusFromClient, "GET_CONSUMER_STATUS_FROM_CLIENT"},
    {RequestCode::kInvokeBrokerToResetOffset, "INVOKE_BROKER_TO_RESET_OFFSET"},
    {RequestCode::kQueryTopicConsumeByWho, "QUERY_TOPIC_CONSUME_BY_WHO"},
    {RequestCode::kGetConsumerRunningInfo, "GET_CONSUMER_RUNNING_INFO"},
    {RequestCode::kConsumeMessageDirectly, "CONSUME_MESSAGE_DIRECTLY"},
    {RequestCode::kSendMessageV2, "SEND_MESSAGE_V2"},
    {RequestCode::kSendBatchMessage, "SEND_BATCH_MESSAGE"},
    {RequestCode::kResumeCheckHalfMessage, "RESUME_CHECK_HALF_MESSAGE"},
    {RequestCode::kSendReplyMessage, "SEND_REPLY_MESSAGE"},
    {RequestCode::kSendReplyMessageV2, "SEND_REPLY_MESSAGE_V2"},
    {RequestCode::kPushReplyMessageToClient, "PUSH_REPLY_MESSAGE_TO_CLIENT"},
    {RequestCode::kGetTopicConfig, "GET_TOPIC_CONFIG"},
    {RequestCode::kGetSubscriptionGroupConfig, "GET_SUBSCRIPTIONGROUP_CONFIG"},
    {RequestCode::kLitePullMessage, "LITE_PULL_MESSAGE"},
    {RequestCode::kRecallMessage, "RECALL_MESSAGE"},
    {RequestCode::kQueryAssignment, "QUERY_ASSIGNMENT"},
    {RequestCode::kSetMessageRequestMode, "SET_MESSAGE_REQUEST_MODE"},
    {RequestCode::kSendHalves, "ESCROW_SEND_HALVES"},
    {RequestCode::kPopMessage, "POP_MESSAGE"},
    {RequestCode::kAckMessage, "ACK_MESSAGE"},
    {RequestCode::kChangeMessageInvisibleTime, "CHANGE_MESSAGE_INVISIBLETIME"},
    {RequestCode::kBatchAckMessage, "BATCH_ACK_MESSAGE"},
});

}  // namespace

std::string_view name_of(Language language) { return kLanguages.at(static_cast<std::size_t>(language)); }

Language language_named(std::string_view name) {
  return language_numbered(std::ranges::find(kLanguages, name) - kLanguages.begin());
}

Language language_numbered(std::int64_t number) {
  return number >= 0 && number < std::ssize(kLanguages) ? static_cast<Language>(number) : Language::kOther;
}

std::string_view name_of(RequestCode code) {
  const auto* found = std::ranges::find(kRequests, code, &std::pair<RequestCode, std::string_view>::first);
  return found == kRequests.end() ? std::string_view() : found->second;
}

}  // namespace escrow::wire
