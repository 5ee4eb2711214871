#pragma once

#include <array>
#include <string_view>

#include "base/buffer.h"
#include "simulator/world.h"

namespace escrow::simulator {

constexpr std::array<std::string_view, 2> kTopics{"orders", "payments"};
// All read both topics. The first two pull, and the second wants only `kWantedTag`.
constexpr std::array<std::string_view, 3> kGroups{"billing", "shipping", "mailing"};
constexpr std::size_t kFilteringGroup = 1;
constexpr std::size_t kLeasingGroup = 2;
constexpr std::string_view kWantedTag = "wanted";
// The operator keeps deleting these.
constexpr std::string_view kScratchTopic = "scratch";
constexpr std::string_view kScratchGroup = "strays";

enum class Work : std::uint8_t { kTransaction, kBundle, kPlain, kBatch, kFiller };

enum class Chore : std::uint8_t {
  kSettleParked,
  kSettleAny,
  kReadDeadLetters,
  kResetOffset,
  kResizeTopic,
  kDeleteScratch,
  kLookUp,
};

enum class Mishap : std::uint8_t {
  kPowerCut,
  kKill,
  kCleanStop,
  kFailedWrite,
  kFailedSync,
  kFullDisk,
  kClockForward,
  kClockBack,
  kStalledThread,
  kColdCache,
  kBrokenConnection,
  kCloggedConnection,
};

// What only a cluster can meet.
enum class Upset : std::uint8_t {
  kKillLeader,
  kPowerCutEverywhere,
  kPause,
  kStalledDisk,
  kClosedLink,
  kBlackHole,
  kOneWayPartition,
  kIsolation,
  kStaleView,
  kCutFromEtcd,
  kEtcdDown,
  kWipe,
  kDamage,
  kTransfer,
  kDrain,
  kRetirement,
};

// The settings and the mix of one run. Sizes and times are tiny, so that a few seconds hold what takes a real broker
// weeks: many segments, checkpoints and trims.
struct Plan {
  explicit Plan(Random& source) : random(source) {}

  Random& random;

  bool is_long = random.below(400) == 0;
  Millis duration = (is_long ? 25 : 1) * (2s + random.up_to(10s));
  Millis send_gap = random.one_of({150ms, 250ms, 400ms});
  Millis mishap_gap = random.one_of({300ms, 800ms, 2000ms});
  Millis network_delay = random.one_of({0ms, 3ms, 40ms});
  Millis disk_delay = random.one_of({1ms, 20ms, is_long ? 20ms : 150ms});

  Millis longest_absence{};  // Of a machine that is slow to start again. Zero for never.

  std::uint64_t salt = random.next() | 1U;
  bool sync_flush = random.chance(90);  // Without it power is never cut, since nothing is promised then.
  std::uint64_t segment_size = random.one_of({4, 4, 8, 16}) * kKiB;
  std::size_t block_size = random.one_of({4, 8, 32}) * kKiB;
  std::size_t cache_pages = random.one_of({2, 8, 64, 256});
  Millis checkpoint_interval = random.one_of({500ms, 3000ms, 10'000ms});
  Millis retention = random.one_of({1ms, 1ms, 2000ms, 3'600'000ms});
  bool awaits_retention = random.chance(25);  // At the end, until all that is no longer owed has gone.
  std::uint64_t disk_quota = random.chance(15) ? (600 + random.below(1000)) * kKiB : 0;

  Millis first_check_after = random.one_of({50ms, 1000ms, 6000ms});
  Millis max_check_gap = random.one_of({300ms, 2000ms, 30'000ms});
  std::uint16_t max_checks = random.one_of<std::uint16_t>({1, 2, 4, 15});
  Millis parked_check_gap = random.one_of({0ms, 2000ms, 600'000ms});

  std::uint16_t queues = random.one_of<std::uint16_t>({1, 1, 2, 3});  // In each topic.
  std::size_t largest_body = random.one_of({30, 300, 1500});
  int max_retries = random.below(3);
  bool fifo = random.chance(50);  // These two are for the group that leases.
  Millis receive_gap = is_long ? 10ms : random.one_of({10ms, 1000ms, 5000ms});

  // In percent.
  int delayed = random.one_of({0, 10, 40});
  int ordered = random.one_of({0, 20, 80});
  int unreliable = random.one_of({0, 15, 50});  // Verdicts and checks that are lost, repeated or late.
  int slow_locally = random.one_of({0, 10, 40});
  int unknown = random.one_of({0, 20, 90});  // Checks that find the database down.
  int failing = random.one_of({0, 5, 30});   // Deliveries that a consumer sends back.

  Mix<Work> work{
      random, {{Work::kTransaction, 8}, {Work::kBundle, 3}, {Work::kPlain, 4}, {Work::kBatch, 1}, {Work::kFiller, 5}}};
  Mix<Chore> chores{random,
                    {{Chore::kSettleParked, 2},
                     {Chore::kSettleAny, 2},
                     {Chore::kReadDeadLetters, 4},
                     {Chore::kResetOffset, 1},
                     {Chore::kResizeTopic, 1},
                     {Chore::kDeleteScratch, 2},
                     {Chore::kLookUp, 3}}};
  Mix<Mishap> mishaps{random,
                      {{Mishap::kPowerCut, 10},
                       {Mishap::kKill, 5},
                       {Mishap::kCleanStop, 1},
                       {Mishap::kFailedWrite, 2},
                       {Mishap::kFailedSync, 2},
                       {Mishap::kFullDisk, 2},
                       {Mishap::kClockForward, 3},
                       {Mishap::kClockBack, 2},
                       {Mishap::kStalledThread, 4},
                       {Mishap::kColdCache, 2},
                       {Mishap::kBrokenConnection, 2},
                       {Mishap::kCloggedConnection, 1}}};
};

// What a cluster adds to that.
struct ClusterPlan {
  explicit ClusterPlan(Plan& plan) : random(plan.random) {
    plan.sync_flush = true;
    plan.duration += 8 * timeout;
    plan.mishap_gap += 2 * timeout;
    plan.longest_absence = random.one_of({0, 3, 10}) * timeout;
  }

  Random& random;

  std::size_t nodes = random.one_of({3, 3, 4});
  std::size_t min_in_sync = random.one_of({2, 2, 2, 2, 2, 2, 1, 3});
  bool begins_alone = random.chance(15);  // Then the single node's folder founds the cluster.
  bool logs_offsets_at_once = random.chance(50);
  Millis timeout = random.one_of({300ms, 300ms, 500ms, 1000ms});
  Millis upset_gap = random.one_of({1, 3, 6}) * timeout;
  Millis link_delay = random.one_of({0ms, 3ms, 30ms});
  Millis etcd_delay = random.one_of({1ms, 20ms, 100ms});
  int unreliable_etcd = random.one_of({0, 20, 50});  // Percent of proposals that are lost or late.

  Mix<Upset> upsets{random,
                    {{Upset::kKillLeader, 4},
                     {Upset::kPowerCutEverywhere, 3},
                     {Upset::kPause, 4},
                     {Upset::kStalledDisk, 2},
                     {Upset::kClosedLink, 3},
                     {Upset::kBlackHole, 2},
                     {Upset::kOneWayPartition, 4},
                     {Upset::kIsolation, 4},
                     {Upset::kStaleView, 3},
                     {Upset::kCutFromEtcd, 2},
                     {Upset::kEtcdDown, 1},
                     {Upset::kWipe, 4},
                     {Upset::kDamage, 5},
                     {Upset::kTransfer, 4},
                     {Upset::kDrain, 4},
                     {Upset::kRetirement, 1}}};
};

}  // namespace escrow::simulator
