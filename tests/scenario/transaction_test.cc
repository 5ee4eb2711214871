#include <random>

#include "support/scenario.h"
#include "wire/batch.h"

namespace escrow::testing {
namespace {

using enum Say;

ESCROW_SCENARIOS(Transactions);

TEST_P(Transactions, HalfIsHiddenUntilItsCommitAndThenDeliveredOnce) {
  const SimHalf half = producer.send_half("orders", "paid", {{"shop", "7"}}, 2);
  EXPECT_EQ(delivered(), "");
  restart();
  EXPECT_EQ(delivered(), "");

  EXPECT_EQ(producer.end(half, kCommit), kSuccess);
  EXPECT_EQ(producer.end(half, kCommit), kSuccess);
  restart();
  EXPECT_EQ(producer.answer_check(half, kCommit), kSuccess);

  ASSERT_EQ(delivered(), "paid");
  const SimMessage message = read_topic(node, "orders")[0];
  EXPECT_EQ(message.queue, 2);
  EXPECT_EQ(message.sys_flag, wire::sys_flag::kTransactionCommit);
  EXPECT_EQ(message.properties.at("shop"), "7");
  EXPECT_EQ(message.properties.at("UNIQ_KEY"), half.unique_key);
  EXPECT_EQ(node.log_lines_with("conflict"), 0U);
}

TEST_P(Transactions, HalfIsOneInAnyLetterCase) {
  producer.send("orders", "paid", {{"TRAN_MSG", "tRUE"}});
  EXPECT_EQ(delivered(), "");
}

TEST_P(Transactions, BatchThatIsSentAsAHalfOrWithADelayIsRefused) {
  Buffer batch;
  wire::append_batch_entry(batch, {.body = "sent on", .properties = "TRAN_MSG\1true"});
  const auto send = [&](const Fields& fields) { return producer.link->call(kSendBatchMessage, fields, batch.view()); };
  EXPECT_EQ(send(producer.half_fields("orders")).result(), kMessageIllegal);
  EXPECT_EQ(send(producer.send_fields("orders", {{"DELAY", "3"}})).result(), kMessageIllegal);
  EXPECT_EQ(delivered(), "");
  EXPECT_EQ(send(producer.send_fields("orders")).result(), kSuccess);
  EXPECT_EQ(delivered(), "sent on");
}

TEST_P(Transactions, IdsAreNeverReused) {
  const Received first = producer.link->call(kSendMessageV2, producer.half_fields("orders"), "a");
  restart();
  const Received second = producer.link->call(kSendMessageV2, producer.half_fields("orders"), "a");
  EXPECT_NE(first.fields.at("transactionId"), second.fields.at("transactionId"));
  EXPECT_NE(first.fields.at("msgId"), second.fields.at("msgId"));
}

TEST_P(Transactions, HalfAndItsRetryAreAcknowledgedOnlyWhenDurable) {
  node.writer_stalled = true;
  const Fields half = producer.half_fields("orders");
  const auto first = producer.link->post(kSendMessageV2, half, "paid");
  node.advance(3s);
  const auto retry = producer.link->post(kSendMessageV2, half, "paid");
  node.advance(10s);
  EXPECT_FALSE(producer.link->take_response(first));
  EXPECT_FALSE(producer.link->take_response(retry));
  EXPECT_TRUE(producer.take_checks().empty());

  node.writer_stalled = false;
  node.run();
  EXPECT_EQ(producer.link->take_response(first).value().fields, producer.link->take_response(retry).value().fields);
}

TEST_P(Transactions, CommitIsInvisibleUntilDurableAndRecoveredByACheckIfItNeverIs) {
  const SimHalf half = producer.send_half("orders", "paid");
  node.writer_stalled = true;
  const auto commit = producer.link->post(kEndTransaction, producer.end_fields(half, kCommit));
  node.advance(1s);
  EXPECT_FALSE(producer.link->take_response(commit));
  EXPECT_EQ(delivered(), "");

  restart();
  producer.heartbeat();
  node.advance(5s);
  producer.answer_check(producer.take_checks().at(0).half, kCommit);
  EXPECT_EQ(delivered(), "paid");
}

TEST_P(Transactions, RetriedHalfIsTheSameTransaction) {
  const SimHalf first = producer.send_half("orders", "paid", {{"UNIQ_KEY", "K"}}, 0);
  node.advance(1s);
  EXPECT_EQ(producer.send_half("orders", "paid", {{"UNIQ_KEY", "K"}}, 1), first);
  restart();
  EXPECT_EQ(producer.send_half("orders", "paid", {{"UNIQ_KEY", "K"}}, 2), first);

  producer.end(first, kCommit);
  node.advance(1min);
  EXPECT_TRUE(producer.take_checks().empty());
  EXPECT_EQ(delivered(), "paid");
}

TEST_P(Transactions, GoShufflesThePropertiesOfARetry) {
  const auto send = [&](const std::string& properties) {
    const Fields half = with(producer.half_fields("orders"), {{"i", properties}});
    return producer.link->call(kSendMessageV2, half, "paid").fields.at("transactionId");
  };
  EXPECT_EQ(send("UNIQ_KEY\1K\2TRAN_MSG\1true\2shop\1x\2"), send("shop\1x\2TRAN_MSG\1true\2UNIQ_KEY\1K"));
}

TEST_P(Transactions, HalfThatDiffersInAnythingIsANewTransaction) {
  const Fields key{{"UNIQ_KEY", "K"}};
  const SimHalf first = producer.send_half("orders", "paid", key);
  EXPECT_NE(producer.send_half("orders", "shipped", key).txn, first.txn);
  EXPECT_NE(producer.send_half("refunds", "paid", key).txn, first.txn);
  EXPECT_NE(producer.send_half("orders", "paid", with(key, {{"__transactionId__", "1"}})).txn, first.txn);
  EXPECT_NE(producer.send_half("orders", "paid", {{"UNIQ_KEY", "L"}}).txn, first.txn);
  EXPECT_NE(SimProducer(node, "others").send_half("orders", "paid", key).txn, first.txn);
}

TEST_P(Transactions, SameHalfAfterAnyAnswerOfItsSenderIsANewTransaction) {
  const Fields key{{"UNIQ_KEY", "K"}};
  SimHalf last = producer.send_half("orders", "paid", key);
  for (const bool power_cut : {false, true}) {
    for (const Say answer : {kUnknown, kCommit, kRollback}) {
      producer.end(last, answer);
      if (power_cut) restart();
      const SimHalf next = producer.send_half("orders", "paid", key);
      EXPECT_NE(next.txn, last.txn);
      last = next;
    }
  }
}

TEST_P(Transactions, RollbackFromTheSenderIsFinal) {
  const SimHalf half = producer.send_half("orders", "paid");
  EXPECT_EQ(producer.end(half, kRollback), kSuccess);
  EXPECT_EQ(producer.end(half, kRollback), kSuccess);
  EXPECT_NE(producer.answer_check(half, kCommit), kSuccess);
  restart();
  producer.heartbeat();
  EXPECT_NE(producer.end(half, kCommit), kSuccess);

  node.advance(1min);
  EXPECT_TRUE(producer.take_checks().empty());
  EXPECT_EQ(delivered(), "");
  EXPECT_EQ(node.log_lines_with("conflict"), 2U);
}

TEST_P(Transactions, RollbackAfterCommitChangesNothingAndIsAConflict) {
  const SimHalf half = producer.send_half("orders", "paid");
  producer.end(half, kCommit);
  EXPECT_NE(producer.end(half, kRollback), kSuccess);
  EXPECT_NE(producer.answer_check(half, kRollback), kSuccess);
  restart();
  EXPECT_EQ(producer.end(half, kCommit), kSuccess);
  EXPECT_EQ(delivered(), "paid");
  EXPECT_EQ(node.log_lines_with("conflict"), 2U);
}

TEST_P(Transactions, LocalTransactionThatOutlastsTheFirstCheckIsDeliveredOnce) {
  for (const Say answer : {kCommit, kRollback, kUnknown}) {
    const SimHalf half = producer.send_half("orders", std::to_string(static_cast<int>(answer)));
    node.advance(6s);
    producer.answer_check(producer.take_checks().at(0).half, answer);
    EXPECT_EQ(producer.end(half, kCommit), kSuccess);
  }
  node.advance(2min);
  EXPECT_EQ(delivered(), "8 12 0");
  EXPECT_EQ(node.log_lines_with("conflict"), 0U);
}

TEST_P(Transactions, RollbackFromACheckKeepsTheAskingGoingForAMinute) {
  const SimHalf half = producer.send_half("orders", "paid");
  node.advance(6s);
  producer.answer_check(half, kRollback);
  restart();
  producer.heartbeat();
  node.advance(53s);
  EXPECT_EQ(producer.take_checks().size(), 5U);  // At 7, 9, 13, 21 and 37 s.

  node.advance(1s);
  EXPECT_EQ(producer.take_checks().size(), 1U);

  node.advance(12min);
  EXPECT_TRUE(producer.take_checks().empty());
  EXPECT_EQ(delivered(), "");
  EXPECT_EQ(delivered("TRANS_CHECK_MAX_TIME_TOPIC"), "");
}

TEST_P(Transactions, DoubtOutlastsAnOutageSoThatALostCommitIsStillFound) {
  const SimHalf half = producer.send_half("orders", "paid");
  node.advance(6s);
  producer.answer_check(half, kRollback);
  producer.reconnect();  // The local transaction commits, and its process dies before it can say so.
  node.advance(5min);

  producer.heartbeat();
  ASSERT_EQ(producer.take_checks().size(), 1U);
  producer.answer_check(half, kCommit);
  EXPECT_EQ(delivered(), "paid");
  EXPECT_EQ(node.log_lines_with("conflict"), 0U);
}

TEST_P(Transactions, RollbackFromTheLastCheckEndsTheAsking) {
  node.config.transaction_check_max = 2;
  restart();
  const SimHalf half = producer.send_half("orders", "paid");
  node.advance(7s);
  EXPECT_EQ(producer.take_checks().size(), 2U);
  producer.answer_check(half, kRollback);

  node.advance(11min);
  EXPECT_TRUE(producer.take_checks().empty());
  EXPECT_EQ(delivered("TRANS_CHECK_MAX_TIME_TOPIC"), "");
}

TEST_P(Transactions, LateCommitOverturnsARollbackThatWasInferred) {
  const SimHalf half = producer.send_half("orders", "paid");
  node.advance(6s);
  producer.answer_check(half, kRollback);
  node.advance(2min);
  restart();

  EXPECT_EQ(producer.end(half, kCommit), kSuccess);
  EXPECT_EQ(producer.end(half, kCommit), kSuccess);
  EXPECT_EQ(delivered(), "paid");
  EXPECT_EQ(node.log_lines_with("conflict"), 1U);
}

TEST_P(Transactions, SenderMakesAnInferredRollbackFinal) {
  const SimHalf half = producer.send_half("orders", "paid");
  node.advance(61s);
  producer.answer_check(half, kRollback);
  producer.end(half, kRollback);
  restart();
  EXPECT_NE(producer.answer_check(half, kCommit), kSuccess);
  EXPECT_EQ(delivered(), "");
}

TEST_P(Transactions, UnknownIsNoVerdict) {
  const SimHalf half = producer.send_half("orders", "paid");
  EXPECT_EQ(producer.end(half, kUnknown), kSuccess);
  node.advance(6s);
  EXPECT_EQ(producer.answer_check(half, kUnknown), kSuccess);
  node.advance(1s);
  EXPECT_EQ(producer.take_checks().size(), 2U);
  EXPECT_EQ(delivered(), "");

  producer.answer_check(half, kCommit);
  EXPECT_EQ(producer.end(half, kUnknown), kSuccess);
  EXPECT_EQ(delivered(), "paid");
}

TEST_P(Transactions, VerdictThatDoesNotMatchItsTransactionIsRefused) {
  const SimHalf half = producer.send_half("orders", "paid");
  const SimHalf other = producer.send_half("orders", "other");
  for (const Say answer : {kCommit, kRollback}) {
    EXPECT_EQ(SimProducer(node, "others").end(half, answer), kNoPermission);
    EXPECT_NE(producer.end({half.txn, half.id, other.unique_key}, answer), kSuccess);
    EXPECT_NE(producer.end({half.txn, other.id, half.unique_key}, answer), kSuccess);
    EXPECT_NE(producer.end({other.txn, half.id, half.unique_key}, answer), kSuccess);
  }
  EXPECT_EQ(delivered(), "");
  producer.end(half, kCommit);
  EXPECT_EQ(delivered(), "paid");
}

TEST_P(Transactions, CanBeTurnedOff) {
  node.config.reject_transactions = true;
  restart();
  EXPECT_EQ(producer.link->call(kSendMessageV2, producer.half_fields("orders"), "a").result(), kNoPermission);
}

TEST_P(Transactions, PowerCutsAmidLostVerdictsLoseAndDoubleNothing) {
  std::mt19937 random(7);  // NOLINT(cert-msc51-cpp): a failure must replay.
  std::map<std::int64_t, Say> truth;
  std::map<int, std::string> expected;  // By order key.
  for (int number = 0; number < 200; ++number) {
    const int key = static_cast<int>(random() % 5);
    const Fields properties{{"ESCROW_ORDER_KEY", std::to_string(key)}, {"padding", std::string(700, 'x')}};
    const SimHalf half = producer.send_half("orders", std::to_string(number), properties);
    truth[half.txn] = random() % 4 == 0 ? kRollback : kCommit;
    if (truth[half.txn] == kCommit) expected[key] += std::to_string(number) + " ";

    node.writer_stalled = random() % 25 == 0;
    if (random() % 3 != 0) producer.link->post(kEndTransaction, producer.end_fields(half, truth[half.txn]), {}, true);
    node.advance(200ms);
    if (node.writer_stalled) {
      node.lose_power(random(), Unsynced::kRandom);
      ASSERT_TRUE(node.start());
      producer.reconnect();
    }
    for (const SimCheck& check : producer.take_checks()) producer.answer_check(check.half, truth.at(check.half.txn));
  }
  producer.heartbeat();
  for (int second = 0; second < 70; ++second) {
    node.advance(1s);
    for (const SimCheck& check : producer.take_checks()) producer.answer_check(check.half, truth.at(check.half.txn));
  }

  std::map<int, std::string> received;
  for (const SimMessage& message : read_topic(node, "orders")) {
    received[std::stoi(message.properties.at("ESCROW_ORDER_KEY"))] += message.body + " ";
  }
  EXPECT_EQ(received, expected);
}

}  // namespace
}  // namespace escrow::testing
