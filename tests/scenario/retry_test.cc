#include "support/scenario.h"

namespace escrow::testing {
namespace {

constexpr const char* kRetries = "%RETRY%billing";
constexpr const char* kDead = "%DLQ%billing";

// A consumer of the group "billing", and the delivery that it fails to handle.
struct Failing {
  Failing(SimNode& node, SimProducer& producer, const std::string& group = "billing", const std::string& body = "a")
      : consumer(node, group) {
    consumer.subscribe("orders");
    producer.end(producer.send_half("orders", body, {{"KEYS", "order-42"}}), Say::kCommit);
    message = consumer.consume("orders").at(0);
  }

  SimConsumer consumer;
  SimMessage message;
};

// What clients do when a send-back fails, and what an orderly consumer does when it gives up.
wire::ResultCode resend(SimProducer& producer, const std::string& body, int attempt, int max_retries) {
  const Fields fields =
      producer.send_fields(kRetries, {{"DELAY", "3"}, {"RETRY_TOPIC", "orders"}, {"TRAN_MSG", "true"}});
  const Fields counts{{"j", std::to_string(attempt)}, {"l", std::to_string(max_retries)}};
  return producer.link->call(kSendMessageV2, with(fields, counts), body).result();
}

ESCROW_SCENARIOS(Retry);

TEST_P(Retry, ClimbsTheLevelsIntoTheDeadLetterQueueAcrossPowerCuts) {
  auto [consumer, message] = Failing(node, producer);
  const Fields first = message.properties;
  int attempt = 0;
  for (const Millis delay : std::vector<Millis>{10s, 30s, 1min, 2min}) {
    ASSERT_EQ(consumer.send_back(message, 4).result(), kSuccess);
    restart();
    consumer.reconnect();
    node.advance(delay - 1ms);
    EXPECT_TRUE(consumer.consume(kRetries).empty());
    node.advance(2ms);
    const std::vector<SimMessage> again = consumer.consume(kRetries);
    ASSERT_EQ(text_of(again), "a");
    message = again[0];
    EXPECT_EQ(message.attempt, ++attempt);
    EXPECT_EQ(message.properties.at("RETRY_TOPIC"), "orders");
    EXPECT_EQ(message.properties.at("UNIQ_KEY"), first.at("UNIQ_KEY"));
  }

  ASSERT_EQ(consumer.send_back(message, 4).result(), kSuccess);
  restart();
  node.jump(3h);
  ASSERT_EQ(delivered(kDead), "a");
  const SimMessage dead = read_topic(node, kDead)[0];
  EXPECT_EQ(dead.properties.at("ORIGIN_MESSAGE_ID"), message.properties.at("ORIGIN_MESSAGE_ID"));
  EXPECT_EQ(dead.properties.at("ESCROW_DEAD_REASON"), "retries exhausted");
  EXPECT_EQ(delivered(kRetries), "a a a a");
  EXPECT_EQ(delivered(), "a");
}

TEST_P(Retry, ConsumerMayChooseTheLevelOrTheDeadLetterQueue) {
  auto [consumer, message] = Failing(node, producer);
  consumer.send_back(message, 16, 1);
  node.advance(1001ms);
  consumer.send_back(consumer.consume(kRetries).at(0), 16, -1);
  EXPECT_EQ(delivered(kDead), "a");
}

TEST_P(Retry, IsAcknowledgedOnlyWhenDurable) {
  auto [consumer, message] = Failing(node, producer);
  node.writer_stalled = true;
  const auto request = consumer.link->post(
      kConsumerSendMsgBack, {{"group", "billing"}, {"offset", std::to_string(message.id)}, {"delayLevel", "0"}});
  node.run();
  EXPECT_FALSE(consumer.link->take_response(request));
  node.writer_stalled = false;
  node.run();
  EXPECT_EQ(consumer.link->take_response(request).value().result(), kSuccess);
}

TEST_P(Retry, DoesNotCopyTheBody) {
  auto [consumer, message] = Failing(node, producer, "billing", std::string(300 * kKiB, 'x'));
  const std::uint64_t written = node.disk.bytes_written();
  consumer.send_back(message, 1, 1);
  node.advance(1001ms);
  consumer.send_back(consumer.consume(kRetries).at(0), 1);
  EXPECT_EQ(read_topic(node, kDead).at(0).body.size(), 300 * kKiB);
  EXPECT_LT(node.disk.bytes_written() - written, 300 * kKiB);
}

TEST_P(Retry, ResendIsDelayedAndPastTheLimitIsADeadLetter) {
  EXPECT_EQ(resend(producer, "last", 2, 2), kSuccess);
  EXPECT_EQ(resend(producer, "spent", 3, 2), kSuccess);
  EXPECT_EQ(delivered(kDead), "spent");
  EXPECT_EQ(delivered(kRetries), "");
  node.advance(11s);
  ASSERT_EQ(delivered(kRetries), "last");
  EXPECT_EQ(read_topic(node, kRetries)[0].attempt, 2);
}

TEST_P(Retry, OrderlyConsumerThatGivesUpLeavesADeadLetter) {
  create_topic(node, "orders", 1);
  node.connect().call(kLockBatchMq, {},
                      R"({"consumerGroup":"billing","clientId":"a","mqSet":[{"topic":"orders","queueId":0}]})");
  resend(producer, "a", 2, 2);
  EXPECT_EQ(delivered(kDead), "a");
}

TEST_P(Retry, GroupWithoutRetryQueuesGetsDeadLetters) {
  node.connect().call(kUpdateAndCreateSubscriptionGroup, {}, R"({"groupName":"billing","retryQueueNums":0})");
  auto [consumer, message] = Failing(node, producer);
  consumer.send_back(message);
  resend(producer, "b", 1, 16);
  EXPECT_EQ(delivered(kDead), "a b");
}

TEST_P(Retry, WorksForTheLongestGroupName) {
  const std::string group(255, 'g');
  auto [consumer, message] = Failing(node, producer, group);
  consumer.send_back(message, 1, 1);
  node.advance(2s);
  const SimMessage again = consumer.consume("%RETRY%" + group).at(0);
  EXPECT_EQ(again.topic, "orders");  // Java 4 cannot read a longer name than 127 bytes.
  consumer.send_back(again, 1);
  EXPECT_EQ(delivered("%DLQ%" + group), "a");
}

TEST_P(Retry, CannotBringOutAnUndecidedTransaction) {
  const SimHalf half = producer.send_half("orders", "secret");
  node.advance(6min);
  SimConsumer consumer(node, "billing");
  EXPECT_NE(consumer.send_back({.id = half.id}, 0).result(), kSuccess);
  EXPECT_NE(consumer.send_back(read_topic(node, "TRANS_CHECK_MAX_TIME_TOPIC").at(0), 0).result(), kSuccess);
  EXPECT_EQ(delivered(kDead), "");
}

TEST_P(Retry, FailureClosesAGoClientsConnectionSinceItTakesAnyResponseForSuccess) {
  SimConnection& go = node.connect();
  go.style.language = wire::Language::kGo;
  const auto request = go.post(kConsumerSendMsgBack, {{"group", "billing"}, {"offset", "12345"}, {"delayLevel", "0"}});
  node.run();
  EXPECT_FALSE(go.take_response(request));
  EXPECT_FALSE(go.is_open());
}

}  // namespace
}  // namespace escrow::testing
