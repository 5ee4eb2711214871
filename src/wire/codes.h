#pragma once

#include <cstdint>
#include <string_view>

// The numbers of the Remoting protocol that Escrow uses, under upstream's names.
namespace escrow::wire {

enum class RequestCode : std::int32_t {
  kSendMessage = 10,
  kPullMessage = 11,
  kQueryMessage = 12,
  kQueryConsumerOffset = 14,
  kUpdateConsumerOffset = 15,
  kUpdateAndCreateTopic = 17,
  kGetAllTopicConfig = 21,
  kUpdateBrokerConfig = 25,
  kGetBrokerConfig = 26,
  kGetBrokerRuntimeInfo = 28,
  kSearchOffsetByTimestamp = 29,
  kGetMaxOffset = 30,
  kGetMinOffset = 31,
  kGetEarliestMsgStoreTime = 32,
  kViewMessageById = 33,
  kHeartBeat = 34,
  kUnregisterClient = 35,
  kConsumerSendMsgBack = 36,
  kEndTransaction = 37,
  kGetConsumerListByGroup = 38,
  kCheckTransactionState = 39,
  kNotifyConsumerIdsChanged = 40,
  kLockBatchMq = 41,
  kUnlockBatchMq = 42,
  kCheckClientConfig = 46,
  kPutKvConfig = 100,
  kGetKvConfig = 101,
  kDeleteKvConfig = 102,
  kGetRouteInfoByTopic = 105,
  kGetBrokerClusterInfo = 106,
  kUpdateAndCreateSubscriptionGroup = 200,
  kGetAllSubscriptionGroupConfig = 201,
  kGetTopicStatsInfo = 202,
  kGetConsumerConnectionList = 203,
  kGetProducerConnectionList = 204,
  kGetAllTopicListFromNameserver = 206,
  kDeleteSubscriptionGroup = 207,
  kGetConsumeStats = 208,
  kDeleteTopicInBroker = 215,
  kDeleteTopicInNamesrv = 216,
  kGetKvListByNamespace = 219,
  kResetConsumerClientOffset = 220,
  kGetConsumerStatusFromClient = 221,
  kInvokeBrokerToResetOffset = 222,
  kQueryTopicConsumeByWho = 300,
  kGetConsumerRunningInfo = 307,
  kConsumeMessageDirectly = 309,
  kSendMessageV2 = 310,
  kSendBatchMessage = 320,
  kResumeCheckHalfMessage = 323,
  kSendReplyMessage = 324,
  kSendReplyMessageV2 = 325,
  kPushReplyMessageToClient = 326,
  kGetTopicConfig = 351,
  kGetSubscriptionGroupConfig = 352,
  kLitePullMessage = 361,
  kRecallMessage = 370,
  kQueryAssignment = 400,
  kSetMessageRequestMode = 401,
  kSendHalves = 7001,  // Escrow's own: the messages of one transaction.
  kPopMessage = 200050,
  kAckMessage = 200051,
  kChangeMessageInvisibleTime = 200053,
  kBatchAckMessage = 200151,
};

enum class ResultCode : std::int16_t {
  kSuccess = 0,
  kSystemError = 1,
  kSystemBusy = 2,
  kRequestCodeNotSupported = 3,
  kFlushDiskTimeout = 10,
  kSlaveNotAvailable = 11,
  kFlushSlaveTimeout = 12,
  kMessageIllegal = 13,
  kServiceNotAvailable = 14,
  kNoPermission = 16,
  kTopicNotExist = 17,
  kPullNotFound = 19,
  kPullRetryImmediately = 20,
  kPullOffsetMoved = 21,
  kQueryNotFound = 22,
  kSubscriptionParseFailed = 23,
  kSubscriptionNotExist = 24,
  kSubscriptionGroupNotExist = 26,
  kInvalidParameter = 29,
  kConsumerNotOnline = 206,
  kNoMessage = 208,
  kPollingTimeout = 210,
  kFlowControl = 215,
  kIllegalOperation = 604,
  kGoAway = 1500,
};

// Bits of a message's `sysFlag`. The transaction types are also the values of `commitOrRollback`.
namespace sys_flag {
constexpr std::int32_t kCompressed = 0x001;
constexpr std::int32_t kMultiTags = 0x002;
constexpr std::int32_t kTransactionNone = 0;
constexpr std::int32_t kTransactionPrepared = 4;
constexpr std::int32_t kTransactionCommit = 8;
constexpr std::int32_t kTransactionRollback = 12;
constexpr std::int32_t kBornHostV6 = 0x010;
constexpr std::int32_t kStoreHostV6 = 0x020;
constexpr std::int32_t kCodecMask = 0x700;
constexpr std::int32_t kCodecLz4 = 0x100;
constexpr std::int32_t kCodecZstd = 0x200;
constexpr std::int32_t kCodecZlib = 0x300;  // No codec bits at all mean zlib too.
}  // namespace sys_flag

// Bits of a pull's `sysFlag`.
namespace pull_flag {
constexpr std::int32_t kCommitOffset = 1;
constexpr std::int32_t kSuspend = 2;
constexpr std::int32_t kSubscription = 4;
}  // namespace pull_flag

// Bits of a header's `flag`.
constexpr std::int32_t kResponseFlag = 1;
constexpr std::int32_t kOneWayFlag = 2;

// Escrow's own field of END_TRANSACTION. "true" makes a rollback from a check final at once.
constexpr std::string_view kFencedField = "escrowFenced";

// A header's `version` is a position in upstream's list of releases. This one is 5.3.3.
constexpr std::int32_t kProtocolVersion = 479;

enum class Encoding : std::uint8_t { kJson, kBinary };

enum class Language : std::uint8_t {
  kJava,
  kCpp,
  kDotnet,
  kPython,
  kDelphi,
  kErlang,
  kRuby,
  kOther,
  kHttp,
  kGo,
  kPhp,
  kOms,
  kRust,
  kNodeJs,
};

std::string_view name_of(Language language);
// Both give kOther for a language that they do not know.
Language language_named(std::string_view name);
Language language_numbered(std::int64_t number);

// Upstream's name, such as `END_TRANSACTION`; empty for a code that is not listed above.
std::string_view name_of(RequestCode code);

}  // namespace escrow::wire
