#include <gtest/gtest.h>

#include <map>
#include <set>

#include "bench/plan.h"

namespace escrow::bench {
namespace {

using namespace std::chrono_literals;

TEST(BenchPayload, AnyDamagedByteIsNoticed) {
  const Payloads payloads(128);
  const Stamp stamp{.run = 7, .sequence = 42, .due = Time(1s), .lane = 3, .fate = Fate::kRolledBack};
  Buffer out;
  payloads.append(out, stamp);
  const std::string body(out.view());
  ASSERT_EQ(body.size(), 128);
  EXPECT_TRUE(Payloads(128).is_intact(body));
  EXPECT_EQ(Payloads::peek(body), stamp);
  for (std::size_t position = 0; position < body.size(); ++position) {
    std::string damaged = body;
    damaged[position] ^= 1;
    EXPECT_FALSE(payloads.is_intact(damaged)) << position;
    EXPECT_FALSE(payloads.is_intact(body.substr(0, position))) << position;
  }
}

TEST(BenchPlan, FatesFollowTheirShares) {
  const Options options{.rollback_share = 0.1, .pending = 500, .sql92 = true};
  std::map<Fate, int> counts;
  for (std::uint64_t sequence = 0; sequence < 10500; ++sequence) ++counts[fate_of(options, sequence)];
  EXPECT_EQ(counts[Fate::kLeftPending], 500);
  EXPECT_NEAR(counts[Fate::kRolledBack], 1000, 10);
  EXPECT_NEAR(counts[Fate::kFilteredOut], 4500, 45);
}

TEST(BenchPlan, TimersCoverTheirSpanEvenly) {
  const Options options{.timer_delay = 5s, .timer_spread = 10s};
  std::map<std::int64_t, int> per_second;
  for (std::uint64_t sequence = 0; sequence < 10000; ++sequence) {
    ++per_second[millis_of(timer_of(options, sequence, Time(0s))) / 1000];
  }
  EXPECT_EQ(per_second.begin()->first, 5);
  for (int second = 5; second < 15; ++second) EXPECT_NEAR(per_second[second], 1000, 10);
}

TEST(BenchPlan, SendsReachEveryQueueButAnOrderlyLaneKeepsToOne) {
  const auto queues_reached = [](const Options& options) {
    std::set<std::pair<std::uint32_t, std::uint32_t>> reached;
    for (std::uint64_t send = 0; send < 24; ++send) {
      const auto [topic, queue] = destination_of(options, send * options.batch, 5);
      reached.emplace(topic, queue);
    }
    return reached.size();
  };
  EXPECT_EQ(queues_reached({.topics = 6, .queues = 4, .batch = 8}), 24);
  EXPECT_EQ(queues_reached({.topics = 6, .queues = 4, .orderly = true}), 1);
}

}  // namespace
}  // namespace escrow::bench
