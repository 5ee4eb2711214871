#include "fixture.h"

namespace escrow::client::test {
namespace {

TEST_F(AnyBroker, OnlyACommittedMessageIsDeliveredAndOnlyAfterItsCommit) {
  create_topic(topic_, 1);
  Consumer consumer(options_, reading(topic_), mailbox_.handler());
  TransactionProducer producer(options_, {.group = group_}, answering(Verdict::kUnknown));

  const Outcome refused = producer.send(
      {.topic = topic_, .body = "no"}, [](const Transaction&) { return Decision(Verdict::kRollback, "out of stock"); });
  EXPECT_EQ(refused.state, State::kRolledBack);
  EXPECT_TRUE(refused.acknowledged);
  EXPECT_EQ(text_if(Cause::kApplication, refused.error), "out of stock; the transaction rolled back");

  std::string id;
  const Outcome paid = producer.send({.topic = topic_, .body = "yes"}, [&](const Transaction& transaction) {
    id = transaction.messages.at(0).id;
    EXPECT_EQ(transaction.id, id);
    send({.topic = topic_, .body = "meanwhile"});
    return Verdict::kCommit;
  });
  EXPECT_TRUE(paid.committed() && paid.acknowledged && paid.executed) << text_of(paid.error);
  EXPECT_EQ(paid.id, id);
  ASSERT_THAT(mailbox_.bodies(2), ElementsAre("meanwhile", "yes"));
  EXPECT_EQ(mailbox_.all()[1].id, id);
  EXPECT_THAT(mailbox_.all()[1].properties, IsEmpty());
}

TEST_F(AnyBroker, AThrowLeavesTheOutcomeToAnIdleProducerOfTheGroup) {
  create_topic(topic_, 1);
  Consumer consumer(options_, reading(topic_), mailbox_.handler());
  const Outcome outcome =
      TransactionProducer(options_, {.group = group_}, answering(Verdict::kUnknown))
          .send({.topic = topic_, .body = "paid", .properties = {{"order", "7"}}},
                [](const Transaction&) -> Decision { throw std::runtime_error("lost the database"); });
  EXPECT_EQ(outcome.state, State::kUnknown);
  EXPECT_THAT(text_if(Cause::kApplication, outcome.error),
              AllOf(HasSubstr("lost the database"), HasSubstr("not yet known")));

  Collected<Transaction> checks;
  TransactionProducer idle(options_, {.group = group_, .check_threads = 1}, [&](const Transaction& transaction) {
    checks.add(transaction);
    if (checks.size() == 1) throw std::runtime_error("still down");
    return Verdict::kCommit;
  });
  EXPECT_EQ(mailbox_.await(1).front().id, outcome.id);
  const Transaction asked = checks.all().front();
  EXPECT_EQ(asked.id, outcome.id);
  EXPECT_EQ(asked.messages.at(0).topic, topic_);
  EXPECT_EQ(asked.messages.at(0).properties.at("order"), "7");
  EXPECT_EQ(asked.sent_at, mailbox_.all().front().sent_at);
  await_error("check threw: still down");
}

TEST_F(AnyBroker, AsynchronousTransactionsEndInEveryMode) {
  create_topic(topic_, 4);
  Consumer consumer(options_, reading(topic_), mailbox_.handler());
  std::set<std::string> committed;
  for (const auto& [threads, await_verdict] : {std::pair{0U, true}, {3U, true}, {3U, false}}) {
    Collected<Outcome> outcomes;
    TransactionProducer producer(options_,
                                 {.group = group_, .execute_threads = threads, .await_verdict = await_verdict},
                                 answering(Verdict::kUnknown));
    for (int i = 0; i < 100; ++i) {
      const std::string id = make_message_id();
      if (i % 4 != 0) committed.insert(id);
      producer.send_async({.topic = topic_, .body = id, .id = id},
                          answering(i % 4 != 0 ? Verdict::kCommit : Verdict::kRollback), outcomes.adder());
    }
    producer.stop();
    ASSERT_EQ(outcomes.size(), 100);
    for (const Outcome& outcome : outcomes.all()) {
      ASSERT_EQ(text_of(outcome.error), "");
      EXPECT_EQ(outcome.committed(), committed.contains(outcome.id));
      EXPECT_EQ(outcome.acknowledged, await_verdict);
    }
  }
  mailbox_.await(committed.size());
  EXPECT_EQ(mailbox_.distinct_bodies(), committed);
}

// Checks get no verdict here, and the producer is neither used again nor stopped.
TEST_F(OnlyEscrow, TheLastVerdictOfABusyProducerDoesNotWaitForAnotherHalf) {
  options_.refresh_interval = 1h;
  Consumer consumer(options_, reading(topic_), mailbox_.handler());
  TransactionProducer producer(options_, {.group = group_, .await_verdict = false}, answering(Verdict::kUnknown));
  for (std::size_t sent = 1; sent <= 200; ++sent) {
    ASSERT_TRUE(producer.send({.topic = topic_, .body = "x"}, answering(Verdict::kCommit)).committed());
    if (sent % 20 == 0) mailbox_.await(sent);
  }
}

TEST_F(OnlyEscrow, SeveralMessagesOnSeveralTopicsAreDeliveredAllOrNone) {
  const std::string other = topic_ + "-other";
  create_topic(topic_, 1);
  create_topic(other, 1);
  Consumer consumer(options_, {.group = group_, .subscriptions = {{.topic = topic_}, {.topic = other}}, .threads = 1},
                    mailbox_.handler());
  TransactionProducer producer(options_, {.group = group_}, [](const Transaction& transaction) {
    return transaction.messages.at(0).body == "checked 1" ? Verdict::kCommit : Verdict::kUnknown;
  });
  const auto pair = [&](const std::string& name) {
    return std::vector<Message>{{.topic = topic_, .body = name + " 1"},
                                {.topic = other, .body = name + " 2", .tag = "t"}};
  };
  EXPECT_EQ(producer.send_all(pair("dropped"), answering(Verdict::kRollback)).state, State::kRolledBack);
  EXPECT_EQ(producer.send_all(pair("checked"), answering(Verdict::kUnknown)).state, State::kUnknown);
  std::string second_id;
  const Outcome outcome = producer.send_all(pair("kept"), [&](const Transaction& transaction) {
    second_id = transaction.messages.at(1).id;
    return Verdict::kCommit;
  });
  EXPECT_TRUE(outcome.acknowledged) << text_of(outcome.error);
  EXPECT_THAT(mailbox_.bodies(4), UnorderedElementsAre("checked 1", "checked 2", "kept 1", "kept 2"));
  for (const Received& message : mailbox_.all()) {
    if (message.body == "kept 2") {
      EXPECT_THAT((std::array{message.id, message.topic, message.tag}), ElementsAre(second_id, other, "t"));
    }
    EXPECT_THAT(message.properties, IsEmpty());
  }

  const Outcome too_many =
      producer.send_all(std::vector<Message>(1025, {.topic = topic_}), answering(Verdict::kCommit));
  EXPECT_THAT(text_if(Cause::kInvalid, too_many.error),
              AllOf(HasSubstr("at most 1024"), HasSubstr("nothing was executed")));
}

TEST_F(OnlyRocketMq, WhatNeedsEscrowFailsBeforeAnythingIsExecuted) {
  create_topic(topic_, 1);
  TransactionProducer producer(options_, {.group = group_}, answering(Verdict::kUnknown));
  const Message message{.topic = topic_, .body = "x"};
  for (const auto& messages :
       std::vector<std::vector<Message>>{{message, message}, {{.topic = topic_, .body = "x", .delay = 1s}}}) {
    const Outcome outcome = producer.send_all(messages, answering(Verdict::kCommit));
    EXPECT_THAT(text_if(Cause::kUnsupported, outcome.error), HasSubstr("needs Escrow"));
    EXPECT_EQ(outcome.state, State::kRolledBack);
    EXPECT_FALSE(outcome.executed);
  }
}

TEST_F(OnlyEscrow, ADelayCountsFromTheCommit) {
  Consumer consumer(options_, reading(topic_), mailbox_.handler());
  TransactionProducer producer(options_, {.group = group_}, answering(Verdict::kUnknown));
  std::chrono::system_clock::time_point executed_at;
  const Outcome outcome = producer.send({.topic = topic_, .body = "later", .delay = 300ms}, [&](const Transaction&) {
    executed_at = std::chrono::system_clock::now();
    return Verdict::kCommit;
  });
  EXPECT_EQ(text_of(outcome.error), "");
  mailbox_.await(1);
  EXPECT_GE(std::chrono::system_clock::now() - executed_at, 299ms);
}

TEST_F(OnlyEscrow, AnOrderKeyPublishesInTheOrderOfTheHalves) {
  create_topic(topic_, 4);
  Consumer consumer(options_, reading(topic_), mailbox_.handler());
  TransactionProducer producer(options_, {.group = group_}, answering(Verdict::kUnknown));
  const Outcome first = producer.send({.topic = topic_, .body = "created", .order_key = "7"}, [&](const Transaction&) {
    EXPECT_TRUE(
        producer.send({.topic = topic_, .body = "paid", .order_key = "7"}, answering(Verdict::kCommit)).acknowledged);
    return Verdict::kCommit;
  });
  EXPECT_TRUE(first.acknowledged);
  EXPECT_THAT(mailbox_.bodies(2), ElementsAre("created", "paid"));
}

// The order key holds the second message back until the rollback is final. An unfenced one would yield to the commit.
TEST_F(OnlyEscrow, AFencedCheckIsFinalAndAContraryCommitIsAConflict) {
  create_topic(topic_, 1);
  Consumer consumer(options_, reading(topic_), mailbox_.handler());
  TransactionProducer producer(options_, {.group = group_}, answering(Verdict::kRollbackFenced));
  const Outcome outcome = producer.send({.topic = topic_, .body = "slow", .order_key = "7"}, [&](const Transaction&) {
    send({.topic = topic_, .body = "behind", .order_key = "7"});
    mailbox_.await(1);
    return Verdict::kCommit;
  });
  EXPECT_EQ(outcome.state, State::kRolledBack);
  EXPECT_THAT(text_if(Cause::kConflict, outcome.error),
              HasSubstr("the local transaction committed, but its messages are not"));
  EXPECT_THAT(mailbox_.bodies(), ElementsAre("behind"));
}

}  // namespace
}  // namespace escrow::client::test
