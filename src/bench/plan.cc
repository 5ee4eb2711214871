#include "bench/plan.h"

#include <algorithm>
#include <limits>

namespace escrow::bench {
namespace {

// Multiples of an irrational number, modulo 1, cover 0 to 1 evenly in any stretch and follow no queue's rhythm.
constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
constexpr std::uint64_t kRootOfTwo = 0x6A09E667F3BCC909;
constexpr std::uint64_t kRootOfThree = 0xBB67AE8584CAA73B;

double spread(std::uint64_t sequence, std::uint64_t irrational) {
  return static_cast<double>((sequence * irrational) >> 11) * 0x1p-53;
}

}  // namespace

std::uint64_t amount_of(std::uint64_t sequence) {
  return static_cast<std::uint64_t>(100 * spread(sequence, kRootOfTwo));
}

Fate fate_of(const Options& options, std::uint64_t sequence) {
  if (sequence < options.pending) return Fate::kLeftPending;
  if (spread(sequence, kGoldenRatio) < options.rollback_share) return Fate::kRolledBack;
  if (options.sql92 && amount_of(sequence) < kLeastMatchingAmount) return Fate::kFilteredOut;
  return Fate::kDelivered;
}

Time timer_of(const Options& options, std::uint64_t sequence, Time sent) {
  const Seconds delay = options.timer_delay + options.timer_spread * spread(sequence, kRootOfThree);
  return std::chrono::ceil<std::chrono::milliseconds>(sent + nanos(delay));
}

Destination destination_of(const Options& options, std::uint64_t sequence, std::uint32_t lane) {
  const auto turn = options.orderly ? lane : static_cast<std::uint32_t>(sequence / options.batch);
  return {.topic = turn % options.topics, .queue = turn / options.topics % options.queues};
}

std::uint64_t backlog_limit(const Options& options) {
  if (options.backlog > 0) return options.backlog;
  // These messages are meant to wait.
  if (options.produce_only || options.has_timers() || options.retries > 0)
    return std::numeric_limits<std::uint64_t>::max();
  const std::uint64_t room = std::clamp<std::uint64_t>(16 * kMiB / options.body_size, 16, 8192);
  return room + (std::uint64_t{options.in_flight} * options.batch);
}

}  // namespace escrow::bench
