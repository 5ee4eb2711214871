#pragma once

#include "base/buffer.h"
#include "base/clock.h"
#include "base/result.h"

// Set well above real use. docs/limits.md lists them.
namespace escrow::broker::limits {

constexpr std::size_t kTopics = 100'000;
constexpr std::size_t kGroups = 50'000;
constexpr std::size_t kQueuesPerTopic = 1024;
constexpr std::size_t kSubscriptionsPerGroup = 10'000;
constexpr std::size_t kClientIdSize = 1024;
constexpr std::uint64_t kOpenTransactions = 20'000'000;
// Clients read 32,767 bytes at most, and that must also hold what the broker adds on delivery.
constexpr std::size_t kPropertiesSize = 31 * kKiB;
constexpr std::size_t kPullsPerConnection = 20'000;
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
// Whether a connection with that many open pulls or receives may start another.
Status check_polls(std::size_t open);
Status check_invisibility(Millis asked);

struct Batch {
  std::size_t messages = 0;
  std::size_t bytes = 0;
};
// What a consumer gets that asks for this much. No bytes mean the most.
Batch batch_of(std::int64_t messages, std::int64_t bytes);

}  // namespace escrow::broker::limits
