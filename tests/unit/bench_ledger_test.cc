#include <gtest/gtest.h>

#include "bench/ledger.h"
#include "bench/report.h"

namespace escrow::bench {
namespace {

using namespace std::chrono_literals;

class BenchLedger : public ::testing::Test {
 protected:
  Stamp send(Fate fate = Fate::kDelivered, Time due = Time(10s)) {
    const Stamp stamp{.sequence = next_++, .due = due, .fate = fate};
    ledger_.sent(stamp);
    return stamp;
  }
  void deliver(const Stamp& stamp, Time now = Time(11s)) { ledger_.delivered(stamp, 0, now); }

  Tally tally_{.window_start = Time(10s), .window_end = Time(12s)};
  Ledger ledger_{tally_, 1};
  std::uint64_t next_ = 0;
};

TEST_F(BenchLedger, AMessageIsLostUntilItIsDelivered) {
  const Stamp stamp = send();
  send(Fate::kRolledBack);
  EXPECT_EQ(tally_.undelivered(), 1);
  EXPECT_FALSE(is_clean(tally_));
  deliver(stamp);
  EXPECT_TRUE(is_clean(tally_));
}

TEST_F(BenchLedger, ADuplicateDoesNotMakeUpForALoss) {
  const Stamp stamp = send();
  send();
  deliver(stamp);
  deliver(stamp);
  EXPECT_EQ(tally_.duplicated, 1);
  EXPECT_EQ(tally_.undelivered(), 1);
}

TEST_F(BenchLedger, WhatShouldStayHiddenIsAFaultAndNoDelivery) {
  deliver(send(Fate::kRolledBack));
  deliver(send(Fate::kLeftPending));
  deliver(send(Fate::kFilteredOut));
  EXPECT_EQ(tally_.rolled_back_delivered, 2);
  EXPECT_EQ(tally_.filtered_delivered, 1);
  EXPECT_EQ(tally_.delivered.total, 0);
  EXPECT_FALSE(is_clean(tally_));
}

TEST_F(BenchLedger, OvertakingWithinALaneIsAFault) {
  const Stamp first = send();
  deliver(send());
  deliver(first);
  EXPECT_EQ(tally_.out_of_order, 1);
}

TEST_F(BenchLedger, TheRateCountsTheWindowAndLatencyCountsAStallPastIt) {
  deliver(send(Fate::kDelivered, Time(1s)), Time(9s));
  deliver(send(), Time(10500ms));
  deliver(send(), Time(15s));
  EXPECT_EQ(tally_.delivered.in_window, 1);
  EXPECT_EQ(tally_.delivered.latency.count(), 2);
  EXPECT_EQ(tally_.delivered.latency.percentile(1), 5s);
  EXPECT_NE(describe({.json = true}, tally_).find(R"("seconds":2.0,)"), std::string::npos);
}

TEST(BenchSequenceSet, RemembersEverythingInLittleMemory) {
  SequenceSet set;
  for (std::uint64_t number = 0; number < 100000; ++number) ASSERT_TRUE(set.insert(number ^ 255));
  EXPECT_LE(set.bytes_held(), 64);
  EXPECT_FALSE(set.insert(5));
  EXPECT_FALSE(set.insert(99999 ^ 255));
}

TEST(BenchHistogram, PercentilesAreWithinOnePercentAtEveryScale) {
  for (const Nanos unit : {Nanos(1), Nanos(1us), Nanos(1s)}) {
    Histogram histogram;
    EXPECT_EQ(histogram.percentile(0.5), 0ns);
    for (int step = 1; step <= 1000; ++step) histogram.record(step * unit);
    for (const int step : {1, 500, 990, 1000}) {
      EXPECT_GE(histogram.percentile(step / 1000.0), step * unit);
      EXPECT_LE(histogram.percentile(step / 1000.0), step * unit * 101 / 100);
    }
  }
}

}  // namespace
}  // namespace escrow::bench
