#include "broker/fate.h"
#include "support/scenario.h"
#include "support/sim_storage.h"

namespace escrow::testing {
namespace {

using broker::Answer;
using ::testing::ElementsAre;

class Operator : public ::testing::Test {
 protected:
  Operator() { billing.subscribe("orders"); }

  Result<bool> intervene(const SimHalf& half, Answer answer) {
    Result<bool> changed = node.broker().transactions.intervene(TxnId(half.txn), answer, "night-shift");
    node.run();
    return changed;
  }

  std::vector<SimMessage> make_dead_letters(std::initializer_list<const char*> bodies) {
    for (const char* body : bodies) shop.send("orders", body);
    for (const SimMessage& message : billing.consume("orders")) billing.send_back(message, 0);
    return read_topic(node, "%DLQ%billing");
  }

  [[nodiscard]] const store::Topic& dead_topic() const { return *node.broker().topics.find("%DLQ%billing"); }

  bool discard(const SimMessage& letter) {
    const bool done = node.broker().retries.discard({dead_topic().config.id}, letter.offset, MessageId(letter.id));
    node.run();
    return done;
  }

  SimNode node{small_segments()};
  SimProducer shop{node};
  SimConsumer billing{node, "billing"};
};

TEST_F(Operator, CommitSettlesAParkedTransactionOnce) {
  const SimHalf half = shop.send_half("orders", "paid");
  node.advance(7min);
  ASSERT_EQ(node.log_lines_with("is parked"), 1U);

  EXPECT_TRUE(must(intervene(half, Answer::kCommit)));
  node.lose_power_and_restart();
  EXPECT_FALSE(must(intervene(half, Answer::kCommit)));
  EXPECT_FALSE(intervene(half, Answer::kRollback));
  EXPECT_THAT(bodies_in(node, "orders"), ElementsAre("paid"));
}

TEST_F(Operator, RollbackIsFinalAtOnce) {
  const SimHalf half = shop.send_half("orders", "paid");
  EXPECT_TRUE(must(intervene(half, Answer::kRollback)));
  EXPECT_NE(shop.end(half, Say::kCommit), kSuccess);
  node.advance(1min);
  EXPECT_TRUE(shop.take_checks().empty());
  EXPECT_TRUE(bodies_in(node, "orders").empty());
}

TEST_F(Operator, DiscardedDeadLettersStayGoneThroughRetentionAndARebuild) {
  const std::vector<SimMessage> letters = make_dead_letters({"a", "b", "c", "d", "e"});
  EXPECT_TRUE(discard(letters.at(1)));
  EXPECT_FALSE(discard(letters.at(1)));
  EXPECT_TRUE(discard(letters.at(4)));

  expire_everything(node);
  node.stop();
  delete_indexes(node.disk);
  must(node.start());
  EXPECT_THAT(bodies_in(node, "%DLQ%billing"), ElementsAre("a", "c", "d"));
  EXPECT_EQ(dead_topic().queues[0].size(), 3);

  EXPECT_TRUE(discard(letters.at(0)));
  node.lose_power_and_restart();
  EXPECT_THAT(bodies_in(node, "%DLQ%billing"), ElementsAre("c", "d"));
  EXPECT_EQ(dead_topic().queues[0].size(), 2);
}

TEST_F(Operator, DeadLetterMayBeDiscardedWhileRetentionCarriesIt) {
  const std::vector<SimMessage> letters = make_dead_letters({"a", "b", "c"});
  fill_segments(node, 6);
  node.readers_stalled = true;
  node.jump(node.config.retention + 1s);
  EXPECT_TRUE(discard(letters.at(1)));
  node.readers_stalled = false;
  node.advance(3s);
  EXPECT_EQ(segments_on(node.disk).size(), 1U);
  EXPECT_THAT(bodies_in(node, "%DLQ%billing"), ElementsAre("a", "c"));
}

TEST_F(Operator, GroupThatBeganAfterAMessageIsNotSaidToHaveConsumedIt) {
  shop.send("orders", "paid");
  const SimMessage paid = billing.consume("orders").at(0);
  node.jump(2h);
  SimConsumer latecomer(node, "latecomer");
  latecomer.subscribe("orders");
  ASSERT_TRUE(latecomer.consume("orders").empty());

  const broker::Message message{
      .delivery = {.topic = node.broker().topics.find("orders")->config.id}, .offset = paid.offset, .topic = "orders"};
  const std::vector<broker::Fate> fates = fates_of(node.broker(), message, {});
  ASSERT_EQ(fates.size(), 1U);
  EXPECT_EQ(fates[0].group, "billing");
  EXPECT_EQ(fates[0].state, broker::Fate::State::kConsumed);
}

TEST_F(Operator, ReplayedDeadLetterHasAllItsRetriesAgain) {
  const SimMessage letter = make_dead_letters({"a"}).at(0);
  EXPECT_TRUE(must(node.broker().retries.replay({dead_topic().config.id}, letter.offset, MessageId(letter.id))));
  node.run();

  const std::vector<SimMessage> again = billing.consume("%RETRY%billing");
  ASSERT_EQ(again.size(), 1U);
  EXPECT_EQ(again[0].attempt, 0);
  EXPECT_EQ(again[0].properties.at("RETRY_TOPIC"), "orders");
  EXPECT_TRUE(bodies_in(node, "%DLQ%billing").empty());
  EXPECT_THAT(bodies_in(node, "orders"), ElementsAre("a"));
}

}  // namespace
}  // namespace escrow::testing
