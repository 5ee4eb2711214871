#include <set>

#include "support/sim_storage.h"

namespace escrow::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using wire::RequestCode;
using wire::ResultCode;

constexpr std::uint64_t kSmallDisk = 3 * kMiB;

app::Settings for_an_hour() {
  app::Settings settings = small_segments();
  settings.retention = 1h;
  return settings;
}

class Retention : public ::testing::Test {
 protected:
  Retention() {
    create_topic(node, "orders", 1);
    billing.subscribe("orders");
  }

  void restart() {
    node.stop();
    must(node.start());
    shop.reconnect();
    billing.reconnect();
    billing.heartbeat();
  }

  void shrink_disk(std::uint64_t capacity) {
    node.disk.set_capacity(capacity);
    node.advance(1s);
  }

  void make_dead_letter() {
    shop.send("orders", "dead", {{"KEYS", "dead-key"}});
    ASSERT_EQ(billing.send_back(billing.consume("orders").at(0), 0).remark, "");
  }

  // Returns how many sends were accepted before one was refused for good.
  std::size_t fill_disk(const std::string& topic) {
    std::size_t accepted = 0;
    for (int refusals = 0; refusals < 3 && accepted < 2 * kSmallDisk / (8 * kKiB);) {
      if (shop.send(topic, padded("backlog")).code == 0) {
        ++accepted;
        refusals = 0;
      } else {
        ++refusals;
        node.advance(2s);
      }
    }
    return accepted;
  }

  std::string refusal_of_a_send() { return shop.send(kUnowedTopic, padded("probe")).remark; }

  SimNode node{for_an_hour()};
  SimProducer shop{node};
  SimConsumer billing{node, "billing"};
};

TEST_F(Retention, NothingGoesBeforeItsTime) {
  shop.send("orders", "consumed");
  billing.consume("orders");
  fill_segments(node, 2);
  node.jump(1h - 1s);
  EXPECT_THAT(bodies_in(node, "orders"), ElementsAre("consumed"));
  node.advance(2s);
  EXPECT_THAT(bodies_in(node, "orders"), IsEmpty());
  EXPECT_EQ(shop.send("orders", "next").number("queueOffset"), 1);
}

TEST_F(Retention, KeepsEachKindOfOwedMessage) {
  make_dead_letter();
  shop.send("orders", "retried");
  billing.send_back(billing.consume("orders").at(0), 16, 18);
  shop.send("orders", "unconsumed");
  const SimHalf first = shop.send_half("orders", "undecided", {{"ESCROW_ORDER_KEY", "k"}});
  shop.end(shop.send_half("orders", "held", {{"ESCROW_ORDER_KEY", "k"}}), Say::kCommit);
  shop.end(shop.send_half("orders", "delayed commit", {{"ESCROW_DELAY_MS", "18000000"}}), Say::kCommit);
  shop.send("orders", "timer", delayed_by(6h));
  for (int i = 0; i < 3; ++i) expire_everything(node);

  EXPECT_EQ(shop.end(first, Say::kCommit), ResultCode::kSuccess);
  node.jump(4h);
  EXPECT_THAT(bodies_of(billing.consume("orders")),
              ElementsAre("unconsumed", "undecided", "held", "delayed commit", "timer"));
  EXPECT_THAT(bodies_in(node, "%RETRY%billing"), ElementsAre("retried"));
  EXPECT_THAT(bodies_in(node, "%DLQ%billing"), ElementsAre("dead"));
}

TEST_F(Retention, OwesNothingToToolsBroadcastersOrPastSubscribers) {
  const std::vector<std::string> topics{"broadcast", "tool", "dropped", "deleted", "unsubscribed", kUnowedTopic};
  for (const std::string& topic : topics) shop.send(topic, "expendable");
  SimConsumer screens(node, "screens");
  screens.model = "BROADCASTING";
  screens.subscribe("broadcast");
  SimConsumer(node, "TOOLS_CONSUMER").commit("tool", 0, 0);
  SimConsumer(node, "tracing").subscribe(kUnowedTopic);
  billing.subscribe("dropped");
  billing.subscriptions.erase("dropped");
  billing.heartbeat();
  SimConsumer leaver(node, "leaver");
  leaver.subscribe("deleted");
  leaver.link->close();
  shop.link->call(RequestCode::kDeleteSubscriptionGroup, {{"groupName", "leaver"}});
  for (int i = 0; i < 30; ++i) {
    node.jump(1min);
    billing.heartbeat();
  }

  expire_everything(node);
  for (const std::string& topic : topics) {
    EXPECT_THAT(bodies_in(node, topic), ::testing::Not(::testing::Contains("expendable"))) << topic;
  }
}

TEST_F(Retention, CarriedMessagesKeepTheirIds) {
  make_dead_letter();
  shop.send("orders", "unconsumed", {{"KEYS", "order-1"}});
  const SimMessage delivered = messages_in(billing.pull("orders", 0, 1).body).at(0);
  const SimHalf half = shop.send_half("orders", "undecided", {{"KEYS", "order-2"}});
  const Received timer = shop.send("orders", "recalled", delayed_by(5h));
  for (int i = 0; i < 2; ++i) expire_everything(node);

  EXPECT_EQ(look_up_id(*shop.link, delivered.id).at(0).id, delivered.id);
  EXPECT_EQ(look_up_key(*shop.link, "orders", "order-1").at(0).id, delivered.id);
  EXPECT_THAT(bodies_of(look_up_key(*shop.link, "%DLQ%billing", "dead-key")), ElementsAre("dead"));
  EXPECT_EQ(billing.send_back(delivered).remark, "");
  const Fields recall{
      {"producerGroup", shop.group}, {"topic", "orders"}, {"recallHandle", timer.fields.at("recallHandle")}};
  EXPECT_EQ(shop.link->call(RequestCode::kRecallMessage, recall).remark, "");
  EXPECT_EQ(shop.take_checks().back().half, half);
  EXPECT_EQ(shop.end(half, Say::kCommit), ResultCode::kSuccess);
  EXPECT_THAT(bodies_of(look_up_id(*shop.link, half.id)), ElementsAre("undecided"));
  EXPECT_THAT(bodies_of(look_up_key(*shop.link, "orders", "order-2")), ElementsAre("undecided"));
  node.jump(5h);
  EXPECT_THAT(bodies_of(billing.consume("orders")), ElementsAre("unconsumed", "undecided"));
  EXPECT_THAT(bodies_in(node, "%RETRY%billing"), ElementsAre("unconsumed"));
}

TEST_F(Retention, WhatIsSettledWhileItsBodyIsBeingCarriedArrivesOnce) {
  const SimHalf committed = shop.send_half("orders", "committed");
  const SimHalf rolled_back = shop.send_half("orders", "rolled back");
  shop.send("orders", "timer", delayed_by(1h + 1s));
  const std::string first = segments_on(node.disk).front();
  fill_segments(node, 8);
  shop.link->close();
  node.readers_stalled = true;
  node.jump(1h);
  node.jump(2s);
  shop.reconnect();
  shop.end(committed, Say::kCommit);
  shop.end(rolled_back, Say::kRollback);
  ASSERT_EQ(segments_on(node.disk).front(), first);
  node.readers_stalled = false;
  node.advance(3s);
  EXPECT_GT(segments_on(node.disk).front(), first);
  EXPECT_THAT(bodies_of(billing.consume("orders")), ElementsAre("timer", "committed"));
}

TEST_F(Retention, AParkedTransactionStaysListedUntilItIsDecided) {
  node.config.transaction_check_max = 1;
  restart();
  const SimHalf half = shop.send_half("orders", "in doubt");
  node.advance(45s);
  ASSERT_THAT(bodies_in(node, "TRANS_CHECK_MAX_TIME_TOPIC"), ElementsAre("in doubt"));
  expire_everything(node);
  EXPECT_THAT(bodies_in(node, "TRANS_CHECK_MAX_TIME_TOPIC"), ElementsAre("in doubt"));
  EXPECT_EQ(shop.end(half, Say::kRollback), ResultCode::kSuccess);
  expire_everything(node);
  EXPECT_THAT(bodies_in(node, "TRANS_CHECK_MAX_TIME_TOPIC"), IsEmpty());
}

TEST_F(Retention, AParkedTransactionIsListedWhereverAPowerCutTearsItsRecords) {
  node.config.transaction_check_max = 1;
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    restart();
    shop.heartbeat();
    for (int count = 0; count < 30; ++count) shop.send_half("orders", fmt::format("{} of {}", count, seed));
    node.advance(6900ms);
    node.disk.halt_after(1);  // The batch that parks them is written, and not synced.
    node.advance(200ms);
    ASSERT_TRUE(node.disk.halted());
    node.lose_power(seed, Unsynced::kRandom);
    must(node.start());
    node.advance(2s);
    const std::vector<std::string> listed = bodies_in(node, "TRANS_CHECK_MAX_TIME_TOPIC");
    ASSERT_THAT(std::set(listed.begin(), listed.end()), SizeIs(30 * seed));
  }
}

TEST_F(Retention, AParkedTransactionStaysListedIfTheClockWasSetBack) {
  node.config.transaction_check_max = 1;
  restart();
  shop.send_half("orders", "before");
  node.jump(-10min);
  shop.send_half("orders", "after");
  node.advance(45s);
  node.jump(10min);
  node.advance(45s);
  expire_everything(node);
  EXPECT_THAT(bodies_in(node, "TRANS_CHECK_MAX_TIME_TOPIC"), ElementsAre("after", "before"));
}

TEST_F(Retention, ASearchFindsAMessageThatIsCarriedForwardMeanwhile) {
  node.tail_bytes = 16 * kKiB;
  restart();
  shop.send("orders", "owed", {{"KEYS", "shared"}});
  fill_segments(node, 2);
  node.jump(node.config.retention - 1min);
  // The search reads these first, one at a time, which lets retention overtake it.
  for (int count = 0; count < 30; ++count) shop.send(kUnowedTopic, padded("other", kKiB), {{"KEYS", "shared"}});
  node.readers_stalled = true;
  const std::int32_t search = shop.link->post(RequestCode::kQueryMessage, key_query("orders", "shared"));
  node.run();
  node.jump(2min);
  const std::string oldest = segments_on(node.disk).front();
  node.readers_stalled = false;
  node.run();
  ASSERT_GT(segments_on(node.disk).front(), oldest);
  EXPECT_THAT(bodies_of(messages_in(shop.link->take_response(search).value().body)), ElementsAre("owed"));
}

TEST_F(Retention, TheHardLimitDropsBacklogsAndDeadLettersButNoTransactionOrTimer) {
  node.config.hard_retention = 90min;
  restart();
  make_dead_letter();
  shop.send("orders", "unconsumed");
  const SimHalf half = shop.send_half("orders", "undecided");
  shop.send("orders", "timer", delayed_by(3h));
  expire_everything(node);
  EXPECT_THAT(bodies_in(node, "orders"), ElementsAre("unconsumed"));
  expire_everything(node);
  EXPECT_THAT(bodies_in(node, "%DLQ%billing"), IsEmpty());
  shop.end(half, Say::kCommit);
  node.jump(1h);
  EXPECT_THAT(bodies_of(billing.consume("orders")), ElementsAre("undecided", "timer"));
}

TEST_F(Retention, UnderPressureALittleThatIsOwedDoesNotPinTheRest) {
  shrink_disk(kSmallDisk);
  make_dead_letter();
  shop.send("not-yet-subscribed", "young");
  for (int i = 0; i < 10; ++i) shop.send("orders", padded("slow"));
  for (int i = 0; i < 80; ++i) {
    ASSERT_NO_FATAL_FAILURE(fill_segments(node, 1));
    node.advance(1s);
  }
  EXPECT_THAT(billing.consume("orders"), SizeIs(10));
  EXPECT_THAT(bodies_in(node, "not-yet-subscribed"), ElementsAre("young"));
  EXPECT_THAT(bodies_in(node, "%DLQ%billing"), ElementsAre("dead"));
}

TEST_F(Retention, ABacklogOfMoreThanHalfTheDiskDoesNotPinTheRestForGood) {
  shrink_disk(kSmallDisk);
  fill_segments(node, 26, "orders");
  fill_disk(kUnowedTopic);
  node.advance(30s);
  EXPECT_GT(fill_disk(kUnowedTopic), 40U);
  EXPECT_THAT(billing.consume("orders"), SizeIs(26 * 8));
}

TEST_F(Retention, DeletingAnAbandonedGroupFreesTheDisk) {
  shrink_disk(kSmallDisk);
  billing.link->close();
  fill_disk("orders");
  EXPECT_THAT(refusal_of_a_send(), HasSubstr("the disk is full"));
  EXPECT_GE(node.log_lines_with("still owed: group billing has"), 1U);
  shop.link->call(RequestCode::kDeleteSubscriptionGroup, {{"groupName", "billing"}});
  node.advance(3s);
  EXPECT_EQ(refusal_of_a_send(), "");
}

TEST_F(Retention, AQuotaBelowWhatIsStoredIsReachedAlthoughTheOldestSegmentIsOwed) {
  make_dead_letter();
  fill_segments(node, 40);
  node.config.disk_quota = 2 * kMiB;
  restart();
  node.advance(5s);
  EXPECT_EQ(refusal_of_a_send(), "");
  EXPECT_LE(node.disk.used(), 2 * kMiB);
  EXPECT_THAT(bodies_in(node, "%DLQ%billing"), ElementsAre("dead"));
}

TEST_F(Retention, RoomIsMadeForTheLargestMessage) {
  node.config.max_message_size = 512 * kKiB;
  node.config.disk_quota = 2 * kMiB;
  restart();
  fill_segments(node, 22);
  node.advance(3s);
  EXPECT_EQ(shop.send("orders", padded("large", 512 * kKiB)).remark, "");
}

TEST_F(Retention, WhenAnotherProgramFillsTheDiskVerdictsGoOnAndSpaceIsWonBack) {
  const SimHalf half = shop.send_half("orders", "undecided");
  fill_segments(node, 20, "orders");
  shrink_disk(node.disk.used());
  EXPECT_THAT(refusal_of_a_send(), HasSubstr("the disk is full"));
  restart();
  EXPECT_THAT(billing.consume("orders"), SizeIs(20 * 8));
  node.advance(5s);
  EXPECT_EQ(refusal_of_a_send(), "");
  EXPECT_EQ(shop.end(half, Say::kCommit), ResultCode::kSuccess);
  EXPECT_THAT(bodies_of(billing.consume("orders")), ElementsAre("undecided"));
}

class FullDisk : public Retention, public ::testing::WithParamInterface<bool> {};

TEST_P(FullDisk, RefusesSendsKeepsWhatIsOwedAndRecoversByItself) {
  if (GetParam()) {
    node.config.disk_quota = kSmallDisk;
    restart();
  } else {
    shrink_disk(kSmallDisk);
  }
  make_dead_letter();
  const SimHalf decided_when_full = shop.send_half("orders", "decided when full");
  const SimHalf undecided = shop.send_half("orders", "undecided");
  shop.send("orders", "timer", delayed_by(5h));
  create_topic(node, "audit", 1);
  SimConsumer stopped(node, "stopped");
  stopped.subscribe("audit");
  stopped.link->close();

  const std::size_t accepted = fill_disk("audit");
  EXPECT_GT(accepted * 8 * kKiB, kSmallDisk / 2);
  node.jump(2h);
  node.advance(3s);
  const Received refused = shop.link->call(RequestCode::kSendMessageV2, shop.half_fields("orders"), padded("late"));
  EXPECT_EQ(refused.result(), ResultCode::kServiceNotAvailable);
  EXPECT_THAT(refused.remark, HasSubstr("the disk is full"));
  EXPECT_LE(node.disk.used(), kSmallDisk);

  EXPECT_EQ(shop.end(decided_when_full, Say::kCommit), ResultCode::kSuccess);
  billing.heartbeat();
  const std::vector<SimMessage> consumed = billing.consume("orders");
  ASSERT_THAT(bodies_of(consumed), ElementsAre("decided when full"));
  EXPECT_EQ(billing.send_back(consumed[0]).remark, "");

  stopped.reconnect();
  stopped.heartbeat();
  EXPECT_EQ(stopped.consume("audit").size(), accepted);
  node.advance(5s);
  EXPECT_EQ(shop.send("orders", "resumed").remark, "");
  EXPECT_EQ(shop.end(undecided, Say::kCommit), ResultCode::kSuccess);
  node.jump(3h);
  EXPECT_THAT(bodies_of(billing.consume("orders")), ElementsAre("resumed", "undecided", "timer"));
  EXPECT_THAT(bodies_in(node, "%RETRY%billing"), ElementsAre("decided when full"));
  EXPECT_THAT(bodies_in(node, "%DLQ%billing"), ElementsAre("dead"));
}

INSTANTIATE_TEST_SUITE_P(Retention, FullDisk, ::testing::Bool(),
                         [](const auto& test) { return test.param ? "ByQuota" : "ByCapacity"; });

}  // namespace
}  // namespace escrow::testing
