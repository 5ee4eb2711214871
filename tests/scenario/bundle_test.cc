#include "broker/broker.h"
#include "support/scenario.h"
#include "wire/batch.h"

namespace escrow::testing {
namespace {

struct Part {
  std::string topic;
  std::string body;
  Fields properties;
};

class Bundles : public Scenario {
 protected:
  Bundles() { prepare({{"orders", "created"}, {"stock", "reserve"}, {"orders", "priced"}}); }

  void prepare(const std::vector<Part>& parts) {
    Buffer entries;
    fields.clear();
    for (const Part& part : parts) {
      const Fields own = with({{"ESCROW_TOPIC", part.topic}, {"ESCROW_QUEUE", "0"}}, part.properties);
      const Fields sent = producer.half_fields(part.topic, own);
      if (fields.empty()) fields = sent;
      wire::append_batch_entry(entries, {.body = part.body, .properties = sent.at("i")});
    }
    body = entries.view();
  }
  Received post() { return producer.link->call(kSendHalves, fields, body); }
  SimHalf send() { return SimProducer::half_of(fields, post()); }
  std::string all() { return delivered("orders") + "|" + delivered("stock"); }
  std::uint64_t open() { return node.broker().context.store.txns().open().size(); }

  void roll_back_by_inference(const SimHalf& half) {
    for (int second = 0; second < 70; ++second) {
      node.advance(1s);
      if (!producer.take_checks().empty()) producer.answer_check(half, Say::kRollback);
    }
    ASSERT_EQ(open(), 0U);
  }

  Fields fields;
  std::string body;
};
INSTANTIATE_TEST_SUITE_P(, Bundles, ::testing::Bool());

constexpr std::string_view kAll = "created priced|reserve";
constexpr std::string_view kNone = "|";

TEST_P(Bundles, OneCommitPublishesAllInOrder) {
  const SimHalf half = send();
  EXPECT_EQ(all(), kNone);
  restart();
  EXPECT_EQ(producer.end(half, Say::kCommit), kSuccess);
  EXPECT_EQ(producer.end(half, Say::kCommit), kSuccess);
  EXPECT_EQ(all(), kAll);
  EXPECT_EQ(open(), 0U);
}

TEST_P(Bundles, OneRollbackDropsAll) {
  const SimHalf half = send();
  EXPECT_EQ(producer.end(half, Say::kRollback), kSuccess);
  EXPECT_NE(producer.end(half, Say::kCommit), kSuccess);
  EXPECT_EQ(all(), kNone);
  EXPECT_EQ(open(), 0U);
}

TEST_P(Bundles, OnlyTheFirstMessageIsAskedAbout) {
  const SimHalf half = send();
  node.advance(6500ms);
  const auto checks = producer.take_checks();
  ASSERT_EQ(checks.size(), 1U);
  EXPECT_EQ(checks[0].message.body, "created");
  EXPECT_EQ(producer.answer_check(half, Say::kCommit), kSuccess);
  EXPECT_EQ(all(), kAll);
}

TEST_P(Bundles, ARetriedSendIsTheSameTransaction) {
  const SimHalf half = send();
  EXPECT_EQ(send(), half);
  EXPECT_EQ(open(), 3U);
}

TEST_P(Bundles, ALateCommitOverturnsAll) {
  const SimHalf half = send();
  roll_back_by_inference(half);
  EXPECT_EQ(producer.end(half, Say::kCommit), kSuccess);
  EXPECT_EQ(all(), kAll);
}

TEST_P(Bundles, AnOperatorDecidesAllThroughAnyOfThem) {
  const SimHalf half = send();
  EXPECT_TRUE(*node.broker().transactions.intervene(TxnId(half.txn + 2), broker::Answer::kCommit, "ada"));
  EXPECT_EQ(all(), kAll);
}

TEST_P(Bundles, EachMessageKeepsItsOwnDelayAndOrder) {
  const SimHalf earlier = producer.send_half("stock", "earlier", {{"ESCROW_ORDER_KEY", "k"}});
  prepare({{"orders", "now"},
           {"orders", "later", {{"ESCROW_DELAY_MS", "2000"}}},
           {"stock", "behind", {{"ESCROW_ORDER_KEY", "k"}}}});
  producer.end(send(), Say::kCommit);
  EXPECT_EQ(all(), "now|");
  producer.end(earlier, Say::kCommit);
  node.advance(2100ms);
  EXPECT_EQ(all(), "now later|earlier behind");
}

TEST_P(Bundles, OneBadMessageRefusesAll) {
  prepare({{"orders", "fine"}, {"orders", "bad", {{"ESCROW_DELAY_MS", "soon"}}}});
  EXPECT_TRUE(mentions(post().remark, "ESCROW_DELAY_MS"));
  prepare(std::vector<Part>(1025, {"orders", "x"}));
  EXPECT_TRUE(mentions(post().remark, "the limit is 1024"));
  EXPECT_EQ(open(), 0U);
}

// Power fails while the records of one step are on their way to the disk, which keeps any part of them.
TEST_P(Bundles, APowerCutNeverSplitsOne) {
  std::set<std::string> outcomes;
  for (std::uint64_t seed = 1; seed <= 40; ++seed) {
    const std::string topic = fmt::format("t{}", seed);
    create_topic(node, topic, 1);
    prepare(std::vector<Part>(200, {topic, "x"}));
    const bool while_committing = seed % 2 == 0;
    const SimHalf half = while_committing ? send() : SimHalf();
    node.disk.fail_sync();
    if (while_committing) {
      producer.link->post(kEndTransaction, producer.end_fields(half, Say::kCommit));
    } else {
      producer.link->post(kSendHalves, fields, body);
    }
    node.run();
    node.lose_power(seed, Unsynced::kRandom);
    ASSERT_TRUE(node.start());
    producer.reconnect();

    const std::size_t published = read_topic(node, topic).size();
    outcomes.insert(fmt::format("{} published, {} open", published, open()));
    if (const TxnId lead = node.broker().context.store.txns().open().next_after({})) {
      ASSERT_TRUE(node.broker().transactions.intervene(lead, broker::Answer::kRollback, "ada"));
    }
  }
  EXPECT_EQ(outcomes, (std::set<std::string>{"0 published, 0 open", "0 published, 200 open", "200 published, 0 open"}));
}

ESCROW_SCENARIOS(FencedChecks);

TEST_P(FencedChecks, AreFinalAtOnce) {
  const SimHalf half = producer.send_half("orders", "never");
  node.advance(6500ms);
  const Fields answer = with(producer.end_fields(half, Say::kRollback, true), {{"escrowFenced", "true"}});
  EXPECT_EQ(producer.link->call(kEndTransaction, answer).result(), kSuccess);
  restart();
  EXPECT_EQ(node.broker().context.store.txns().open().size(), 0U);
  EXPECT_NE(producer.end(half, Say::kCommit), kSuccess);
  EXPECT_EQ(delivered(), "");
}

}  // namespace
}  // namespace escrow::testing
