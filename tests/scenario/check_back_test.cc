#include <set>

#include "support/scenario.h"
#include "wire/message_record.h"

namespace escrow::testing {
namespace {

using enum Say;

constexpr const char* kParkedTopic = "TRANS_CHECK_MAX_TIME_TOPIC";

// The seconds from `start` to each check that has come.
std::string check_times(SimProducer& producer, Timestamp start) {
  std::string times;
  for (const SimCheck& check : producer.take_checks()) {
    times += fmt::format("{}{}", times.empty() ? "" : " ", static_cast<double>((check.at - start).count()) / 1000);
  }
  return times;
}

void send_halves(SimNode& node, SimProducer& producer, int count, std::size_t size = 1) {
  for (int i = 0; i < count; ++i) {
    producer.link->post(kSendMessageV2, producer.half_fields("orders"), std::string(size, 'x'), true);
  }
  node.run();
}

ESCROW_SCENARIOS(CheckBack);

TEST_P(CheckBack, CarriesWhatAListenerNeeds) {
  const SimHalf half = producer.send_half("orders", "paid", {{"shop", "7"}}, 3);
  node.advance(6s);
  const SimCheck check = producer.take_checks().at(0);
  EXPECT_EQ(check.half, half);
  EXPECT_EQ(check.message.topic, "orders");
  EXPECT_EQ(check.message.queue, 3);
  EXPECT_EQ(check.message.body, "paid");
  EXPECT_EQ(check.message.properties.at("shop"), "7");
  EXPECT_EQ(check.message.properties.at("PGROUP"), "producers");
  EXPECT_EQ(check.message.properties.at("TRANSACTION_CHECK_TIMES"), "1");
}

TEST_P(CheckBack, GapsDoubleUpToTheInterval) {
  const Timestamp start = node.now;
  producer.send_half("orders", "paid");
  node.advance(100s);
  EXPECT_EQ(check_times(producer, start), "6 7 9 13 21 37 67 97");
}

TEST_P(CheckBack, ScheduleSurvivesPowerCuts) {
  const Timestamp start = node.now;
  producer.send_half("orders", "paid");
  node.advance(3s);
  restart();
  producer.heartbeat();
  node.advance(7s);
  EXPECT_EQ(check_times(producer, start), "6 7 9");
  restart();
  producer.heartbeat();
  node.advance(12s);
  EXPECT_EQ(check_times(producer, start), "13 21");
}

TEST_P(CheckBack, EachHalfHasItsOwnDeadlineOnTheBrokersClock) {
  const Timestamp start = node.now;
  producer.link->call(kSendMessageV2, with(producer.half_fields("orders"), {{"g", "1"}}), "born long ago");
  node.advance(250ms);
  producer.end(producer.send_half("orders", "decided"), kCommit);
  node.advance(250ms);
  producer.send_half("orders", "later");
  node.advance(6s);
  EXPECT_EQ(check_times(producer, start), "6 6.5");
}

TEST_P(CheckBack, ImmunityReplacesTheFirstWait) {
  for (const auto& [immunity, first] : Fields{{"2", "2"}, {"20", "20"}, {"-1", "6"}, {"soon", "6"}}) {
    const Timestamp start = node.now;
    const SimHalf half = producer.send_half("orders", "paid", {{"CHECK_IMMUNITY_TIME_IN_SECONDS", immunity}});
    node.advance(std::chrono::seconds(std::stoi(first)));
    EXPECT_EQ(check_times(producer, start), first);
    producer.end(half, kCommit);
  }
}

TEST_P(CheckBack, ClockSetBackDoesNotHoldUpLaterHalves) {
  producer.send_half("orders", "before");
  node.jump(-1h);
  const SimHalf after = producer.send_half("orders", "after");
  node.advance(6s);
  EXPECT_EQ(producer.take_checks().at(0).half, after);
}

TEST_P(CheckBack, AsksTheSenderThenPublishersOfTheTopicThenAnyMember) {
  SimProducer member(node);
  member.heartbeat();
  SimProducer publisher(node);
  publisher.end(publisher.send_half("orders", "earlier"), kRollback);
  SimProducer outsider(node, "others");
  outsider.heartbeat();
  const SimHalf half = producer.send_half("orders", "paid");

  node.advance(6s);
  EXPECT_EQ(producer.take_checks().size(), 1U);
  producer.answer_check(half, kUnknown);
  node.advance(1s);
  EXPECT_EQ(producer.take_checks().size(), 1U);

  producer.link->close();
  node.advance(2s);
  EXPECT_EQ(publisher.take_checks().size(), 1U);
  EXPECT_TRUE(member.take_checks().empty());

  publisher.link->call(kUnregisterClient, {{"producerGroup", "producers"}});
  node.advance(4s);
  EXPECT_EQ(member.take_checks().size(), 1U);
  EXPECT_TRUE(outsider.take_checks().empty());
}

TEST_P(CheckBack, MovesOnFromASilentProducer) {
  SimProducer other(node);
  other.heartbeat();
  producer.send_half("orders", "paid");
  node.advance(7s);
  EXPECT_EQ(producer.take_checks().size(), 1U);
  other.answer_check(other.take_checks().at(0).half, kCommit);
  EXPECT_EQ(delivered(), "paid");
}

TEST_P(CheckBack, SenderThatReadsNothingDoesNotKeepTheCheckFromOthers) {
  SimProducer other(node);
  other.heartbeat();
  producer.send_half("orders", "paid");
  producer.link->reading = false;
  node.advance(40s);
  EXPECT_TRUE(producer.take_checks().empty());
  EXPECT_FALSE(other.take_checks().empty());
}

TEST_P(CheckBack, WaitsWithoutCountingUntilAProducerAppears) {
  producer.send_half("orders", "paid");
  producer.link->close();
  node.advance(10min);
  EXPECT_EQ(delivered(kParkedTopic), "");

  producer.reconnect();
  producer.heartbeat();
  const SimCheck check = producer.take_checks().at(0);
  EXPECT_EQ(check.message.properties.at("TRANSACTION_CHECK_TIMES"), "1");
  producer.answer_check(check.half, kCommit);
  EXPECT_EQ(delivered(), "paid");
}

TEST_P(CheckBack, ProducerThatLeavesWhileTheHalfIsReadDoesNotCount) {
  producer.send_half("orders", std::string(300 * kKiB, 'x'));  // Too large to stay in memory.
  restart();
  producer.heartbeat();
  node.readers_stalled = true;
  node.advance(6s);
  producer.reconnect();
  node.readers_stalled = false;
  node.run();
  producer.heartbeat();
  EXPECT_EQ(producer.take_checks().at(0).message.properties.at("TRANSACTION_CHECK_TIMES"), "1");
}

TEST_P(CheckBack, BacklogDrainsAFewHundredAtATimeWithoutRewritingBodies) {
  constexpr int kHalves = 700;
  constexpr std::size_t kSize = 4 * kKiB;
  send_halves(node, producer, kHalves, kSize);
  node.advance(5s);
  const std::uint64_t written = node.disk.bytes_written();
  node.advance(1s);

  std::set<std::int64_t> asked;
  for (auto checks = producer.take_checks(); !checks.empty(); checks = producer.take_checks()) {
    EXPECT_LE(checks.size(), 300U);
    for (const SimCheck& check : checks) {
      EXPECT_TRUE(asked.insert(check.half.txn).second);
      producer.link->post(kEndTransaction, producer.end_fields(check.half, kCommit, true), {}, true);
    }
    node.run();
  }
  EXPECT_EQ(read_topic(node, "orders").size(), kHalves);
  EXPECT_LT(node.disk.bytes_written() - written, kHalves * kSize / 2);
}

TEST_P(CheckBack, UnansweredChecksFreeTheirSlotsAndDelayNoOtherGroup) {
  send_halves(node, producer, 300);
  SimProducer other(node, "others");
  other.send_half("orders", "other");
  node.advance(6s);
  EXPECT_EQ(other.take_checks().size(), 1U);

  node.advance(29s);
  std::set<std::int64_t> asked;
  for (const SimCheck& check : producer.take_checks()) asked.insert(check.half.txn);
  EXPECT_LT(asked.size(), 300U);
  node.advance(2s);
  for (const SimCheck& check : producer.take_checks()) asked.insert(check.half.txn);
  EXPECT_EQ(asked.size(), 300U);
}

TEST_P(CheckBack, GroupsOnOneConnectionDoNotDelayEachOther) {
  send_halves(node, producer, 300);
  node.advance(6s);
  producer.take_checks();
  producer.group = "others";
  const SimHalf half = producer.send_half("orders", "other");
  node.advance(6s);
  EXPECT_EQ(producer.take_checks().at(0).half, half);
}

TEST_P(CheckBack, ParksAfterFifteenChecksAndStillAsksAndTakesAVerdict) {
  const SimHalf half = producer.send_half("orders", "paid");
  node.advance(6min);
  EXPECT_EQ(producer.take_checks().size(), 15U);
  EXPECT_EQ(node.log_lines_with("is parked"), 1U);
  EXPECT_EQ(delivered(), "");

  restart();
  producer.heartbeat();
  node.advance(20min);
  const std::vector<SimCheck> checks = producer.take_checks();
  ASSERT_EQ(checks.size(), 2U);
  EXPECT_EQ(checks[1].at - checks[0].at, 10min);
  EXPECT_EQ(delivered(kParkedTopic), "paid");

  producer.answer_check(half, kCommit);
  EXPECT_EQ(delivered(), "paid");
}

TEST_P(CheckBack, ParkedIsNeverAskedIfSoSetUntilAnOperatorResumesIt) {
  node.config.transaction_check_max = 1;
  node.config.parked_check_interval = 0ms;
  restart();
  const SimHalf half = producer.send_half("orders", "paid");
  node.advance(10s);
  node.jump(24h);
  EXPECT_EQ(producer.take_checks().size(), 1U);

  const wire::OffsetIdText id({.bytes = {127, 0, 0, 1}}, read_topic(node, kParkedTopic).at(0).id);
  const Fields resume{{"msgId", std::string(id.view())}};
  EXPECT_EQ(node.connect().call(kResumeCheckHalfMessage, resume).result(), kSuccess);
  EXPECT_EQ(producer.take_checks().at(0).half, half);

  producer.answer_check(half, kCommit);
  EXPECT_NE(node.connect().call(kResumeCheckHalfMessage, resume).result(), kSuccess);
  EXPECT_EQ(delivered(), "paid");
}

}  // namespace
}  // namespace escrow::testing
