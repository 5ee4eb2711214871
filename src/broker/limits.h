#pragma once

#include "base/buffer.h"
#include "base/clock.h"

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

// Bytes waiting for the disk. Past the first, senders are slowed; past the second, sends are refused.
constexpr std::uint64_t kSlowingBacklog = 12 * kMiB;
constexpr std::uint64_t kRefusingBacklog = 64 * kMiB;

}  // namespace escrow::broker::limits
