#include "support/scenario.h"
#include "wire/batch.h"

namespace escrow::testing {
namespace {

constexpr std::string_view kZlibOfHello{"\x78\x9c\xcb\x48\xcd\xc9\xc9\x07\x00\x06\x2c\x02\x15", 13};

::testing::AssertionResult refused(const Received& reply, wire::ResultCode code, std::string_view cause) {
  return ::testing::AssertionResult(reply.result() == code && mentions(reply.remark, cause))
         << reply.code << ": " << reply.remark;
}

std::string batch_of(const std::vector<wire::BatchEntry>& entries) {
  Buffer bytes;
  for (const wire::BatchEntry& entry : entries) wire::append_batch_entry(bytes, entry);
  return std::string(bytes.view());
}

std::vector<std::string> extreme_numbers() {
  return {"-9223372036854775808", "-2147483649",         "-2",  "0", "65536", "2147483647",
          "9223372036854775807",  "9223372036854775808", "1.5", ""};
}

ESCROW_SCENARIOS(BadInput);

TEST_P(BadInput, MalformedFrameClosesOnlyItsConnection) {
  using namespace std::string_view_literals;
  for (const std::string_view bytes : {"GET / HTTP/1.1\r\n\r\n"sv, "\0\0\0\6\0\0\0\2{]"sv, "\0\0\0\6\0\0\0\77{}"sv}) {
    SimConnection& confused = node.connect();
    confused.post_bytes(bytes);
    EXPECT_FALSE(confused.is_open());
  }
  producer.send("orders", "a");
  EXPECT_EQ(delivered(), "a");
}

TEST_P(BadInput, OversizedMessageIsRefused) {
  node.config.max_message_size = kKiB;
  restart();
  EXPECT_TRUE(refused(producer.send("orders", std::string(kKiB + 1, 'x')), kMessageIllegal, "maxMessageSize"));
  const Fields properties{{"note", std::string(32 * kKiB, 'x')}};
  EXPECT_TRUE(refused(producer.send("orders", "a", properties), kMessageIllegal, "properties"));
  EXPECT_EQ(delivered(), "");
  EXPECT_EQ(producer.send("orders", std::string(kKiB, 'x')).result(), kSuccess);
}

TEST_P(BadInput, IllegalNameIsRefused) {
  EXPECT_TRUE(refused(producer.send("../orders", "a"), kSystemError, "illegal characters"));
  EXPECT_TRUE(refused(producer.send(std::string(128, 't'), "a"), kSystemError, "127"));
  EXPECT_TRUE(refused(producer.send("%RETRY%", "a"), kSystemError, "empty"));
  EXPECT_TRUE(refused(producer.send("RMQ_SYS_TRANS_HALF_TOPIC", "a"), kNoPermission, "reserved"));
  EXPECT_TRUE(refused(producer.send("orders", "a", {}, 4), kSystemError, "no queue 4"));
  EXPECT_TRUE(refused(SimConsumer(node, "a group").pull("orders", 0, 0), kSystemError, "illegal characters"));
  const Fields half = producer.half_fields("orders", {{"PGROUP", "a group"}});
  EXPECT_TRUE(refused(producer.link->call(kSendMessageV2, half, "a"), kSystemError, "illegal characters"));
}

TEST_P(BadInput, BadBatchStoresNothing) {
  const auto send = [&](const std::string& body) {
    return producer.link->call(kSendBatchMessage, producer.send_fields("orders"), body).result();
  };
  const std::string good = batch_of({{.body = "a"}, {.body = "b"}});
  EXPECT_EQ(send(good.substr(0, good.size() - 1)), kMessageIllegal);
  EXPECT_EQ(send(""), kMessageIllegal);
  EXPECT_EQ(send(good + batch_of({{.body = "c", .properties = "TIMER_DELAY_SEC\1soon"}})), kMessageIllegal);
  EXPECT_EQ(send(good + batch_of({{.body = "c", .properties = "ESCROW_ORDER_KEY\1k"}})), kMessageIllegal);
  EXPECT_EQ(delivered(), "");
  EXPECT_EQ(send(good), kSuccess);
  EXPECT_EQ(delivered(), "a b");
}

TEST_P(BadInput, UnreadableOrDistantTimerIsRefused) {
  for (const char* name : {"TIMER_DELAY_SEC", "TIMER_DELAY_MS", "TIMER_DELIVER_MS", "ESCROW_DELAY_MS"}) {
    EXPECT_TRUE(refused(producer.send("orders", "a", {{name, "soon"}}), kMessageIllegal, name));
    EXPECT_TRUE(refused(producer.send("orders", "a", {{name, "9223372036854775807"}}), kMessageIllegal, "too far"));
  }
  node.jump(100h);
  EXPECT_EQ(delivered(), "");
}

TEST_P(BadInput, BodyThatDoesNotDecompressIsRefusedAndTheOthersKeepTheirOrder) {
  const auto post = [&](const char* flags, std::string_view body) {
    return producer.link->post(kSendMessageV2, with(producer.send_fields("orders"), {{"f", flags}}), body);
  };
  node.readers_stalled = true;
  post("1", kZlibOfHello);
  const auto bad = post("1", kZlibOfHello.substr(0, 9));
  post("0", "plain");
  node.run();
  node.readers_stalled = false;
  node.run();
  EXPECT_EQ(producer.link->take_response(bad).value().result(), kMessageIllegal);
  EXPECT_EQ(delivered(), std::string(kZlibOfHello) + " plain");
}

TEST_P(BadInput, SenderMayLeaveWhileItsBodyIsChecked) {
  node.readers_stalled = true;
  producer.link->post(kSendMessageV2, with(producer.half_fields("orders"), {{"f", "5"}}), kZlibOfHello);
  producer.reconnect();
  node.readers_stalled = false;
  producer.heartbeat();
  node.advance(6s);
  EXPECT_EQ(producer.take_checks().at(0).message.sys_flag, wire::sys_flag::kCompressed);
}

TEST_P(BadInput, FilterThatDoesNotParseIsRefused) {
  producer.send("orders", "a");
  SimConsumer consumer(node, "billing");
  consumer.subscribe("orders", "price >", "SQL92");
  EXPECT_EQ(consumer.pull("orders", 0, 0).result(), kSubscriptionParseFailed);
}

TEST_P(BadInput, UnknownRequestIsLoggedOnce) {
  for (int i = 0; i < 3; ++i) {
    EXPECT_TRUE(
        refused(producer.link->call(kUpdateBrokerConfig, {}), kRequestCodeNotSupported, "UPDATE_BROKER_CONFIG"));
  }
  EXPECT_EQ(node.log_lines_with("UPDATE_BROKER_CONFIG"), 1U);
}

TEST_P(BadInput, ExtremeNumberInAnyFieldIsAnsweredAndHarmsNothing) {
  producer.send("kept", "kept");
  const SimHalf half = producer.send_half("orders", "half");
  producer.send("orders", "a", {{"KEYS", "k"}});
  SimConsumer consumer(node, "billing");
  consumer.subscribe("orders");
  const std::string id = std::to_string(consumer.consume("orders").at(0).id);
  const Fields queue{{"topic", "orders"}, {"queueId", "0"}};
  const Fields retry{{"j", "1"}, {"l", "16"}};
  const std::vector<std::pair<wire::RequestCode, Fields>> requests{
      {kSendMessageV2, with(producer.send_fields("orders"), retry)},
      {kSendMessageV2, with(producer.send_fields("%RETRY%billing"), retry)},
      {kEndTransaction, producer.end_fields(half, Say::kUnknown)},
      {kPullMessage, with(consumer.pull_fields("orders", 0, 0), {{"sysFlag", "3"}, {"maxMsgBytes", "1"}})},
      {kQueryConsumerOffset, with(queue, {{"consumerGroup", "billing"}})},
      {kUpdateConsumerOffset, with(queue, {{"consumerGroup", "billing"}, {"commitOffset", "0"}})},
      {kSearchOffsetByTimestamp, with(queue, {{"timestamp", "0"}, {"boundaryType", "UPPER"}})},
      {kGetEarliestMsgStoreTime, queue},
      {kConsumerSendMsgBack, {{"group", "billing"}, {"offset", id}, {"delayLevel", "0"}, {"maxReconsumeTimes", "16"}}},
      {kViewMessageById, {{"offset", id}}},
      {kQueryMessage, with(queue, {{"key", "k"}, {"maxNum", "1"}, {"beginTimestamp", "0"}, {"endTimestamp", "1"}})},
      {kInvokeBrokerToResetOffset, with(queue, {{"group", "billing"}, {"timestamp", "0"}, {"offset", "-1"}})},
      {kUpdateAndCreateTopic,
       {{"topic", "made"}, {"readQueueNums", "1"}, {"writeQueueNums", "1"}, {"perm", "6"}, {"topicSysFlag", "0"}}},
  };
  for (const auto& [code, fields] : requests) {
    for (const auto& [name, usual] : fields) {
      for (const std::string& number : extreme_numbers()) {
        const auto request = consumer.link->post(code, with(fields, {{name, number}}), "b");
        node.run();
        if (consumer.link->take_response(request)) continue;
        node.jump(1min);
        EXPECT_TRUE(consumer.link->take_response(request)) << wire::name_of(code) << ' ' << name << '=' << number;
      }
    }
  }
  node.jump(3h);
  EXPECT_FALSE(delivered("%RETRY%billing").empty());
  restart();
  EXPECT_EQ(delivered("kept"), "kept");
  EXPECT_EQ(producer.end(half, Say::kCommit), kSuccess);
}

TEST_P(BadInput, ExtremeNumberInAnyPropertyIsRefusedOrDelivered) {
  std::size_t accepted = 0;
  for (const char* name : {"DELAY", "TIMER_DELAY_SEC", "TIMER_DELAY_MS", "TIMER_DELIVER_MS", "ESCROW_DELAY_MS",
                           "CHECK_IMMUNITY_TIME_IN_SECONDS"}) {
    for (const std::string& number : extreme_numbers()) {
      if (producer.send("orders", "a", {{name, number}}).result() != kSuccess) continue;
      producer.end(producer.send_half("orders", "b", {{name, number}}), Say::kCommit);
      accepted += 2;
    }
  }
  node.jump(20h);
  EXPECT_EQ(read_topic(node, "orders").size(), accepted);
}

TEST(Outage, RefusesAllButRoutesInWaysThatClientsRetryAndAsksAboutNothing) {
  SimNode node;
  SimProducer producer(node);
  const SimHalf half = producer.send_half("orders", "in doubt");
  node.broker().context.outage = fail(Fault::kUnavailable, "too few replicas");
  EXPECT_EQ(producer.send("orders", "refused").result(), kServiceNotAvailable);
  EXPECT_EQ(node.connect().call(kGetRouteInfoByTopic, {{"topic", "orders"}}).result(), kSuccess);

  SimConnection& java = node.connect();
  const auto query =
      java.post(kQueryConsumerOffset, {{"consumerGroup", "bank"}, {"topic", "orders"}, {"queueId", "0"}});
  SimConnection& go = node.connect();
  go.style.language = wire::Language::kGo;
  const auto send_back = go.post(kConsumerSendMsgBack, {{"group", "bank"}});
  node.advance(10s);
  EXPECT_FALSE(java.take_response(query) || java.is_open());
  EXPECT_FALSE(go.take_response(send_back) || go.is_open());
  EXPECT_TRUE(producer.take_checks().empty());

  node.broker().context.outage.reset();
  node.advance(1ms);
  EXPECT_EQ(producer.take_checks().at(0).half, half);
}

TEST(MalformedFrames, AreStillLoggedAfterThousandsOfKinds) {
  SimNode node;
  const auto announce = [&](std::uint32_t size) {
    Buffer bytes;
    bytes.append_big_endian(size);
    node.connect().post_bytes(std::string(bytes.view()) + "12345678");
  };
  for (std::uint32_t i = 0; i < 1001; ++i) announce(kGiB + i);
  const std::size_t logged = node.log_lines_with("closing the connection");
  EXPECT_LE(logged, 50U);
  node.jump(1min);
  announce(kGiB - 1);
  EXPECT_EQ(node.log_lines_with("closing the connection"), logged + 1);
}

}  // namespace
}  // namespace escrow::testing
