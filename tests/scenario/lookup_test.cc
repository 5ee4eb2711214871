#include "broker/broker.h"
#include "broker/key_walk.h"
#include "support/scenario.h"
#include "wire/message_record.h"

namespace escrow::testing {
namespace {

using enum Say;

std::int64_t id_of(const Received& sent) { return wire::parse_offset_id(sent.fields.at("msgId"))->commit_log_offset; }

std::string by_id(SimNode& node, std::int64_t id) {
  return text_of(messages_in(node.connect().call(kViewMessageById, {{"offset", std::to_string(id)}}).body));
}

std::string by_key(SimNode& node, const std::string& key, const Fields& changes = {}) {
  const Fields query{{"topic", "orders"},
                     {"key", key},
                     {"maxNum", "32"},
                     {"beginTimestamp", "0"},
                     {"endTimestamp", "9223372036854775807"}};
  return text_of(messages_in(node.connect().call(kQueryMessage, with(query, changes)).body));
}

ESCROW_SCENARIOS(Lookup);

TEST_P(Lookup, ByTheIdOfTheSendOrOfTheDelivery) {
  const Received plain = producer.send("orders", "plain");
  const Received delayed = producer.send("orders", "delayed", {{"DELAY", "1"}});
  const SimHalf half = producer.send_half("orders", "committed");
  producer.end(half, kCommit);
  EXPECT_EQ(by_id(node, id_of(delayed)), "delayed");
  node.advance(2s);
  restart();

  EXPECT_EQ(by_id(node, id_of(plain)), "plain");
  EXPECT_EQ(by_id(node, id_of(delayed)), "delayed");
  EXPECT_EQ(by_id(node, half.id), "committed");
  for (const SimMessage& message : read_topic(node, "orders")) EXPECT_EQ(by_id(node, message.id), message.body);
  EXPECT_EQ(by_id(node, id_of(plain) + 8), "");
}

TEST_P(Lookup, ByKeyNewestFirstWithinTopicTimeAndCount) {
  producer.send("orders", "first", {{"KEYS", "order-42 alice"}});
  node.advance(1s);
  const std::string middle = std::to_string(epoch_millis(node.now));
  producer.send("orders", "second", {{"KEYS", "order-42"}, {"UNIQ_KEY", "U"}}, 1);
  producer.send("orders", "other", {{"KEYS", "order-421 U"}});
  producer.send("refunds", "elsewhere", {{"KEYS", "order-42"}});
  restart();

  EXPECT_EQ(by_key(node, "order-42"), "second first");
  EXPECT_EQ(by_key(node, "alice"), "first");
  EXPECT_EQ(by_key(node, "order-42", {{"maxNum", "1"}}), "second");
  EXPECT_EQ(by_key(node, "order-42", {{"beginTimestamp", middle}}), "second");
  EXPECT_EQ(by_key(node, "U", {{"_UNIQUE_KEY_QUERY", "true"}}), "second");
  EXPECT_EQ(by_key(node, "order-4"), "");
}

TEST_P(Lookup, ShowsNoTransactionThatIsNotCommittedButAParkedOneById) {
  const Fields key{{"KEYS", "order-42"}};
  const SimHalf pending = producer.send_half("orders", "undecided", key);
  const SimHalf rolled_back = producer.send_half("orders", "rolled back", key);
  producer.end(rolled_back, kRollback);
  EXPECT_EQ(by_id(node, pending.id), "");
  EXPECT_EQ(by_id(node, rolled_back.id), "");
  EXPECT_EQ(by_key(node, "order-42"), "");

  node.advance(6min);
  EXPECT_EQ(by_id(node, pending.id), "undecided");
  EXPECT_EQ(by_key(node, "order-42"), "");
  producer.end(pending, kCommit);
  EXPECT_EQ(by_key(node, "order-42"), "undecided");
}

TEST_P(Lookup, ShowsNothingThatIsNotDurable) {
  const SimHalf half = producer.send_half("orders", "half", {{"KEYS", "k"}});
  node.writer_stalled = true;
  producer.link->post(kEndTransaction, producer.end_fields(half, kCommit));
  producer.link->post(kSendMessageV2, producer.send_fields("orders", {{"KEYS", "k"}}), "plain");
  producer.link->post(kSendMessageV2, producer.send_fields("orders", {{"KEYS", "k"}, {"DELAY", "5"}}), "delayed");
  EXPECT_EQ(by_key(node, "k"), "");
  EXPECT_EQ(by_id(node, half.id), "");
}

TEST_P(Lookup, FindsADeadLetterByItsKey) {
  producer.send("orders", "a", {{"KEYS", "order-42"}});
  SimConsumer(node, "billing").send_back(read_topic(node, "orders").at(0), 0);
  restart();
  EXPECT_EQ(by_key(node, "order-42", {{"topic", "%DLQ%billing"}}), "a");
  EXPECT_EQ(by_key(node, "order-42"), "a");
}

TEST_P(Lookup, AWalkOfTheKeyIndexGoesOnWhereAnotherEnded) {
  std::vector<LogPosition> sent(3);
  for (LogPosition& position : sent) position.value = id_of(producer.send("orders", "a", {{"KEYS", "k k"}}));
  const auto all_of = [&](broker::KeyWalk& walk) {
    std::vector<LogPosition> all;
    for (bool more = true; more; all.insert(all.end(), walk.found().begin(), walk.found().end())) {
      walk.step(node.broker().context.store, [&](bool goes_on) { more = goes_on; });
      node.run();
    }
    return all;
  };
  broker::KeyWalk first(store::key_hash("k"), 2);
  EXPECT_EQ(all_of(first), (std::vector{sent[2], sent[1]}));
  EXPECT_TRUE(first.cut_short());
  broker::KeyWalk rest(store::key_hash("k"), 2, sent[1]);
  EXPECT_EQ(all_of(rest), std::vector{sent[0]});
  EXPECT_FALSE(rest.cut_short());
}

TEST_P(Lookup, OffsetByTime) {
  const Timestamp start = node.now;
  for (int i = 0; i < 3; ++i) {
    producer.send("orders", "a");
    node.advance(1s);
  }
  const auto offset_at = [&](Millis time) {
    const std::string timestamp = std::to_string(epoch_millis(start + time));
    const Fields search{{"topic", "orders"}, {"queueId", "0"}, {"timestamp", timestamp}};
    return producer.link->call(kSearchOffsetByTimestamp, search).number("offset");
  };
  EXPECT_EQ(offset_at(-1s), 0);
  EXPECT_EQ(offset_at(1s), 1);
  EXPECT_EQ(offset_at(1001ms), 2);
  EXPECT_EQ(offset_at(1h), 3);
}

}  // namespace
}  // namespace escrow::testing
