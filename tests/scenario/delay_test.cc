#include "support/scenario.h"

namespace escrow::testing {
namespace {

using enum Say;

// Whether the one message on its way to `topic` comes at `due`: not before, and a millisecond later at most.
::testing::AssertionResult arrives_at(SimNode& node, const std::string& topic, Timestamp due) {
  if (due - node.now > 5min) node.jump(due - node.now - 5min);
  node.advance(due - node.now - 1ms);
  if (!read_topic(node, topic).empty()) return ::testing::AssertionFailure() << "it came early";
  node.advance(2ms);
  const std::size_t count = read_topic(node, topic).size();
  return ::testing::AssertionResult(count == 1) << count << " came";
}

Received recall(SimNode& node, const std::string& topic, const Received& sent) {
  return node.connect().call(kRecallMessage, {{"topic", topic}, {"recallHandle", sent.fields.at("recallHandle")}});
}

ESCROW_SCENARIOS(Delay);

TEST_P(Delay, LevelsHaveTheirTimesAndPastTheLastMeanTheLast) {
  for (const auto& [level, delay] : std::map<std::string, Millis>{{"1", 1s}, {"4", 30s}, {"18", 2h}, {"99", 2h}}) {
    producer.send("level" + level, "a", {{"DELAY", level}});
    EXPECT_TRUE(arrives_at(node, "level" + level, node.now + delay)) << level;
  }
}

TEST_P(Delay, ZeroOrAPastTimeMeansAtOnce) {
  producer.send("orders", "a", {{"DELAY", "0"}});
  producer.send("orders", "b", {{"TIMER_DELIVER_MS", "1000"}});
  producer.send("orders", "c", {{"ESCROW_DELAY_MS", "-5"}});
  EXPECT_EQ(delivered(), "a b c");
}

TEST_P(Delay, TimersKeepTheMillisecond) {
  producer.send("seconds", "a", {{"TIMER_DELAY_SEC", "3"}});
  EXPECT_TRUE(arrives_at(node, "seconds", node.now + 3s));
  producer.send("millis", "a", {{"TIMER_DELAY_MS", "7"}});
  EXPECT_TRUE(arrives_at(node, "millis", node.now + 7ms));
  producer.send("absolute", "a", {{"TIMER_DELIVER_MS", std::to_string(epoch_millis(node.now + 1234ms))}});
  EXPECT_TRUE(arrives_at(node, "absolute", node.now + 1234ms));
}

TEST_P(Delay, FarTimerSurvivesPowerCutsAndFiresOnce) {
  const Timestamp due = node.now + 50h + 123ms;
  producer.send("orders", "a", {{"TIMER_DELIVER_MS", std::to_string(epoch_millis(due))}});
  restart();
  node.jump(50h - 20s);
  restart();
  EXPECT_TRUE(arrives_at(node, "orders", due));
  restart();
  node.advance(1s);
  EXPECT_EQ(delivered(), "a");
}

TEST_P(Delay, TimersMissedInAnOutageFireInTheirOrder) {
  for (const char* seconds : {"7200", "2", "1500", "60", "1"}) {
    producer.send("orders", seconds, {{"TIMER_DELAY_SEC", seconds}});
  }
  node.lose_power();
  node.now += 3h;
  ASSERT_TRUE(node.start());
  EXPECT_EQ(delivered(), "1 2 60 1500 7200");
}

TEST_P(Delay, TimerWhoseFiringIsLostFiresAgain) {
  producer.send("orders", "a", {{"DELAY", "1"}});
  node.writer_stalled = true;
  node.advance(2s);
  EXPECT_EQ(delivered(), "");
  restart();
  EXPECT_EQ(delivered(), "a");
}

TEST_P(Delay, ClockSetBackMakesNoTimerEarly) {
  const Timestamp due = node.now + 100ms;
  producer.send("orders", "a", {{"TIMER_DELIVER_MS", std::to_string(epoch_millis(due))}});
  node.jump(-10s);
  EXPECT_TRUE(arrives_at(node, "orders", due));
}

TEST_P(Delay, OfATransactionCountsFromItsCommit) {
  const Fields three_ways{{"ESCROW_DELAY_MS", "1800000"}, {"TIMER_DELAY_SEC", "1800"}, {"DELAY", "16"}};
  for (const auto& [name, value] : three_ways) {
    const SimHalf half = producer.send_half(name, "cancel if unpaid", {{name, value}});
    node.advance(5s);
    producer.end(half, kCommit);
    const Timestamp due = node.now + 30min;
    node.advance(5s);
    restart();
    producer.end(half, kCommit);
    EXPECT_NE(producer.end(half, kRollback), kSuccess);
    EXPECT_TRUE(arrives_at(node, name, due)) << name;
    node.advance(10s);
    EXPECT_EQ(delivered(name), "cancel if unpaid");
  }
}

TEST_P(Delay, UndecidedOrRolledBackTransactionNeverFires) {
  producer.send_half("orders", "undecided", {{"ESCROW_DELAY_MS", "100"}});
  producer.end(producer.send_half("orders", "rolled back", {{"ESCROW_DELAY_MS", "100"}}), kRollback);
  node.advance(6s);
  EXPECT_EQ(delivered(), "");

  producer.answer_check(producer.take_checks().at(0).half, kCommit);
  EXPECT_TRUE(arrives_at(node, "orders", node.now + 100ms));
}

TEST_P(Delay, RecallTakesBackOnlyWhatStillWaits) {
  const Received recalled = producer.send("orders", "recalled", {{"TIMER_DELAY_SEC", "10"}});
  const Received kept = producer.send("orders", "kept", {{"TIMER_DELAY_SEC", "10"}});
  restart();
  EXPECT_EQ(recall(node, "refunds", kept).result(), kIllegalOperation);
  EXPECT_EQ(recall(node, "orders", recalled).result(), kSuccess);
  EXPECT_EQ(recall(node, "orders", recalled).result(), kIllegalOperation);
  restart();
  node.advance(11s);
  EXPECT_EQ(delivered(), "kept");
  EXPECT_EQ(recall(node, "orders", kept).result(), kIllegalOperation);
}

}  // namespace
}  // namespace escrow::testing
