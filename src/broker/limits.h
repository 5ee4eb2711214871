#pragma once

#include "base/buffer.h"
#include "base/clock.h"
#include "base/result.h"

// Set well above real use. docs/limits.md lists them.
namespace escrow::broker::limits {

constexpr std::size_t kTopics = 100'000;
constexpr std::size_t kGroups = 50'000;
constexpr std::size_t kQueuesPerTopic = 1024;
// These two keep the records that list all queues, or all members, within the size of a record.
constexpr std::size_t kQueues = 1'000'000;
constexpr std::size_t kMembersPerGroup = 10'000;
constexpr std::size_t kSubscriptionsPerGroup = 10'000;
constexpr std::size_t kSubscriptions = 1'000'000;  // Of all connected members.
constexpr std::size_t kLocks = 200'000;            // Of all groups.
constexpr std::size_t kTopicAttributes = 64;
constexpr std::size_t kClientIdSize = 1024;
// Clients read 32,767 bytes at most, and that must also hold what the broker adds on delivery.
constexpr std::size_t kPropertiesSize = 31 * kKiB;
constexpr std::size_t kPullsPerConnection = 40'000;  // In these three, receives count as pulls.
constexpr std::size_t kPulls = 200'000;
constexpr std::size_t kPullsAlwaysAllowed = 128;     // On each connection, however many the others have.
constexpr std::size_t kBytesBeingRead = 32 * kMiB;   // For all consumers.
constexpr std::size_t kSearchBytes = 64 * kMiB;      // What the open look-ups by key have found.
constexpr std::size_t kSearchOverhead = 128 * kKiB;  // What each counts as from its start.
constexpr std::size_t kMessagesPerSend = 65'536;
constexpr Millis kPullWait{60'000};
constexpr std::int64_t kBatchMessages = 1024;   // In one answer to a consumer.
constexpr std::int64_t kBatchBytes = 1 * kMiB;  // A single message may be larger.
constexpr Millis kLongestPause{500};            // Before a consumer that could not be served is tried again.
constexpr std::size_t kMessagesPerTransaction = 1024;
constexpr std::size_t kLeasesPerQueue = 32'768;  // Of one group.
constexpr Millis kInvisibility = std::chrono::hours(12);
constexpr Millis kRenewal = std::chrono::hours(3);

// Bytes waiting for the disk. Past the first, senders are slowed; past the second, sends are refused.
constexpr std::uint64_t kSlowingBacklog = 12 * kMiB;
constexpr std::uint64_t kRefusingBacklog = 64 * kMiB;

Status check_client_id(std::string_view id);
// How many polls or subscriptions one with this filter counts as.
// A parsed filter takes many times the size of its text.
constexpr std::size_t filter_weight(std::string_view expression) { return 1 + expression.size() / 128; }
// Whether a connection may have this many open, and all connections together that many.
Status check_polls(std::size_t own, std::size_t all);
Status check_invisibility(Millis asked);

struct Batch {
  std::size_t messages = 0;
  std::size_t bytes = 0;
};
// What a consumer gets that asks for this much. No bytes mean the most.
Batch batch_of(std::int64_t messages, std::int64_t bytes);

}  // namespace escrow::broker::limits
