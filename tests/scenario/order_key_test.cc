#include "support/scenario.h"

namespace escrow::testing {
namespace {

using enum Say;

Fields key(const std::string& name = "order-42") { return {{"ESCROW_ORDER_KEY", name}}; }

ESCROW_SCENARIOS(OrderKey);

TEST_P(OrderKey, LostCommitHoldsBackItsOwnKeyAndNothingElse) {
  create_topic(node, "orders", 1);
  producer.send_half("orders", "created", key());
  producer.end(producer.send_half("orders", "paid", key()), kCommit);
  producer.send("orders", "shipped", key());
  producer.end(producer.send_half("orders", "other", key("order-43")), kCommit);
  producer.send("orders", "keyless");
  producer.send("refunds", "elsewhere", key());
  EXPECT_EQ(delivered("refunds"), "elsewhere");
  restart();
  EXPECT_EQ(delivered(), "other keyless");

  producer.heartbeat();
  node.advance(6s);
  const std::vector<SimCheck> checks = producer.take_checks();
  ASSERT_EQ(checks.size(), 1U);
  producer.answer_check(checks[0].half, kCommit);
  restart();
  EXPECT_EQ(delivered(), "other keyless created paid shipped");
}

TEST_P(OrderKey, MessagesShareAQueueWhicheverTheClientChose) {
  for (int queue = 0; queue < 4; ++queue) {
    producer.end(producer.send_half("orders", "half", key(), queue), kCommit);
    producer.send("orders", "plain", key(), queue);
  }
  const std::vector<SimMessage> messages = read_topic(node, "orders");
  ASSERT_EQ(messages.size(), 8U);
  EXPECT_EQ(messages.front().queue, messages.back().queue);
}

TEST_P(OrderKey, RollbackLetsTheNextOnesGo) {
  const SimHalf first = producer.send_half("orders", "a", key());
  const SimHalf second = producer.send_half("orders", "b", key());
  const SimHalf third = producer.send_half("orders", "c", key());
  producer.send("orders", "d", key());
  producer.end(third, kCommit);
  producer.end(second, kRollback);
  EXPECT_EQ(delivered(), "");
  producer.end(first, kRollback);
  EXPECT_EQ(delivered(), "c d");
}

TEST_P(OrderKey, HeldCommitIsFinalAndIsNotAskedAbout) {
  const SimHalf first = producer.send_half("orders", "a", key());
  const SimHalf second = producer.send_half("orders", "b", key());
  producer.end(second, kCommit);
  EXPECT_EQ(producer.end(second, kCommit), kSuccess);
  EXPECT_NE(producer.end(second, kRollback), kSuccess);
  node.advance(6s);
  EXPECT_EQ(producer.take_checks().size(), 1U);
  producer.end(first, kCommit);
  EXPECT_EQ(delivered(), "a b");
}

TEST_P(OrderKey, ParkedTransactionGoesOnHoldingItsKey) {
  const SimHalf first = producer.send_half("orders", "a", key());
  producer.send("orders", "b", key());
  node.advance(6min);
  ASSERT_EQ(delivered("TRANS_CHECK_MAX_TIME_TOPIC"), "a");
  restart();
  EXPECT_EQ(delivered(), "");
  producer.end(first, kCommit);
  EXPECT_EQ(delivered(), "a b");
}

TEST_P(OrderKey, ChecksRollbackHoldsTheKeyWhileItIsOnlyADoubt) {
  const SimHalf first = producer.send_half("orders", "a", key());
  producer.send("orders", "b", key());
  node.advance(6s);
  producer.answer_check(first, kRollback);
  node.advance(54s);
  EXPECT_EQ(delivered(), "");
  producer.answer_check(first, kRollback);
  EXPECT_EQ(delivered(), "b");

  producer.end(first, kCommit);
  EXPECT_EQ(delivered(), "b a");
}

TEST_P(OrderKey, LaterMessagesWaitForADelayedOne) {
  producer.end(producer.send_half("orders", "a", with(key(), {{"ESCROW_DELAY_MS", "5000"}})), kCommit);
  producer.send("orders", "b", key());
  producer.send("orders", "c", with(key(), {{"ESCROW_DELAY_MS", "8000"}}));
  node.advance(2s);
  restart();
  node.advance(2999ms);
  EXPECT_EQ(delivered(), "");
  node.advance(2ms);
  EXPECT_EQ(delivered(), "a b");
  node.advance(3s);
  EXPECT_EQ(delivered(), "a b c");
}

TEST_P(OrderKey, WaitingMessagesStayTogetherWhenQueuesAreAdded) {
  create_topic(node, "orders", 1);
  const SimHalf first = producer.send_half("orders", "a", key());
  create_topic(node, "orders", 64);
  EXPECT_EQ(producer.send("orders", "b", key()).number("queueId"), 0);
  producer.end(first, kCommit);
  EXPECT_EQ(delivered(), "a b");
}

}  // namespace
}  // namespace escrow::testing
