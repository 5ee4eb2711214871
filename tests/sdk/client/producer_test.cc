#include "fixture.h"

namespace escrow::client::test {
namespace {

TEST_F(AnyBroker, AMessageArrivesAsItWasSentOnATopicThatItsSendCreated) {
  Consumer consumer(options_, reading(topic_), mailbox_.handler());
  const Message sent{.topic = topic_,
                     .body = std::string("a\0\xFF", 3) + std::string(300'000, 'x'),
                     .tag = "payé",
                     .keys = {"order-1", "user-2"},
                     .properties = {{"note", "\"quoted\" 日本"}}};
  const Receipt receipt = Producer(options_).send(sent);
  ASSERT_EQ(text_of(receipt.error), "");

  const Received got = mailbox_.await(1).front();
  EXPECT_EQ(std::tie(got.topic, got.tag, got.keys, got.properties),
            std::tie(sent.topic, sent.tag, sent.keys, sent.properties));
  EXPECT_TRUE(got.body == sent.body);
  EXPECT_EQ(std::tie(got.id, got.broker, got.queue, got.offset),
            std::tie(receipt.id, receipt.broker, receipt.queue, receipt.offset));
  EXPECT_EQ(got.id.size(), 32);
  EXPECT_EQ(got.attempt, 1);
}

TEST_F(AnyBroker, ABatchLiesSideBySideAndKeepsItsIds) {
  create_topic(topic_, 4);
  Consumer consumer(options_, reading(topic_), mailbox_.handler());
  const Receipt receipt = Producer(options_).send_batch({{.topic = topic_, .body = "a", .id = "first"},
                                                         {.topic = topic_, .body = "b", .tag = "t"},
                                                         {.topic = topic_, .body = "c"}});
  ASSERT_EQ(text_of(receipt.error), "");
  ASSERT_THAT(mailbox_.bodies(3), ElementsAre("a", "b", "c"));
  const std::vector<Received> got = mailbox_.all();
  EXPECT_EQ(got[0].id, "first");
  EXPECT_EQ(got[1].tag, "t");
  EXPECT_EQ(got[2].offset, receipt.offset + 2);
}

TEST_F(AnyBroker, ManyThreadsShareAProducerWhoseLimitMakesThemWait) {
  create_topic(topic_, 4);
  Consumer consumer(options_, {.group = group_, .subscriptions = {{.topic = topic_}}}, mailbox_.handler());
  Collected<Receipt> receipts;
  Producer producer(options_, {.max_in_flight = 16});
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 100; ++i)
          producer.send_async({.topic = topic_, .body = make_message_id()}, receipts.adder());
      });
    }
  }
  producer.stop();
  ASSERT_EQ(receipts.size(), 400);
  for (const Receipt& receipt : receipts.all()) ASSERT_EQ(text_of(receipt.error), "");
  mailbox_.await(400);
  EXPECT_EQ(mailbox_.distinct_bodies().size(), 400);
  EXPECT_THAT(text_if(Cause::kStopped, producer.send({.topic = topic_, .body = "late"}).error), HasSubstr("stopped"));
}

TEST_F(AnyBroker, ADelayedMessageIsNotEarly) {
  create_topic(topic_, 1);
  Consumer consumer(options_, reading(topic_), mailbox_.handler());
  const auto before = std::chrono::system_clock::now();
  send({.topic = topic_, .body = "later", .delay = 1500ms});
  mailbox_.await(1);
  EXPECT_GE(std::chrono::system_clock::now() - before, 499ms);  // RocketMQ rounds down to a second.
}

// Escrow picks the queue of a key itself.
TEST_F(OnlyRocketMq, AKeyGoesToTheQueueThatJavaWouldChoose) {
  create_topic(topic_, 7);
  Producer producer(options_);
  // Their hash codes are 99162322, -2147483648 and 1772899.
  for (const auto& [key, queue] : std::map<std::string, int>{{"hello", 0}, {"polygenelubricants", 2}, {"😀", 2}}) {
    EXPECT_EQ(producer.send({.topic = topic_, .body = "x", .order_key = key}).queue, queue) << key;
  }
}

TEST_F(OnlyEscrow, BadMessagesAreRefusedWithTheCause) {
  Producer producer(options_);
  const auto refusal = [&](Message message) {
    if (message.topic.empty()) message.topic = topic_;
    const Receipt receipt = producer.send(std::move(message));
    EXPECT_FALSE(receipt.in_doubt);
    return text_if(Cause::kInvalid, receipt.error);
  };
  EXPECT_THAT(refusal({.topic = "a b"}), HasSubstr("topic name 'a b'"));
  EXPECT_THAT(refusal({.tag = "a\x02"}), HasSubstr("TAGS holds the byte"));
  EXPECT_THAT(refusal({.keys = {"a b"}}), HasSubstr("holds a space"));
  EXPECT_THAT(refusal({.properties = {{"TRAN_MSG", "true"}}}), HasSubstr("'TRAN_MSG' is reserved"));
  EXPECT_THAT(refusal({.properties = {{"big", std::string(40'000, 'x')}}}), HasSubstr("properties take"));
  EXPECT_THAT(refusal({.delay = -1ms}), HasSubstr("negative"));
  EXPECT_THAT(refusal({.body = "x", .delay = 24h * 365}), HasSubstr("timerMaxDelaySec"));
  EXPECT_THAT(refusal({.body = std::string(5 << 20, 'x')}), HasSubstr("maxMessageSize"));
  EXPECT_THAT(refusal({.body = std::string(16 << 20, 'x')}), HasSubstr("more than one request"));
  EXPECT_THAT(text_if(Cause::kInvalid, producer.send_batch({}).error), HasSubstr("no message"));
  EXPECT_THAT(text_if(Cause::kInvalid, producer.send_batch({{.topic = "a"}, {.topic = "b"}}).error),
              HasSubstr("one topic"));
}

TEST_F(OnlyEscrow, ACallbackMayThrowOrSendButNotBlock) {
  Collected<Receipt> receipts;
  Producer producer(options_);
  producer.send_async({.topic = topic_, .body = "1"}, [&](const Receipt&) {
    receipts.add(producer.send({.topic = topic_, .body = "2"}));
    producer.send_async({.topic = topic_, .body = "3"}, receipts.adder());
    throw std::runtime_error("oops");
  });
  const std::vector<Receipt> got = receipts.await(2);
  EXPECT_THAT(text_if(Cause::kInvalid, got[0].error), HasSubstr("network thread"));
  EXPECT_EQ(text_of(got[1].error), "");
  await_error("threw: oops");
}

TEST_F(OnlyEscrow, BadOptionsThrow) {
  const auto refusal = [](const std::function<void()>& make) { return text_if(Cause::kInvalid, thrown_by(make)); };
  EXPECT_THAT(refusal([] { Producer producer(Options{}); }), HasSubstr("name_servers is empty"));
  EXPECT_THAT(refusal([] { Producer producer({.name_servers = "localhost"}); }), HasSubstr("not host:port"));
  EXPECT_THAT(
      refusal([&] { Producer producer({.name_servers = options_.name_servers, .tls = Tls{.ca_file = "/no/such"}}); }),
      HasSubstr("/no/such"));
  EXPECT_THAT(refusal([&] { TransactionProducer producer(options_, {}, answering(Verdict::kCommit)); }),
              HasSubstr("group name"));
  EXPECT_THAT(refusal([&] { TransactionProducer producer(options_, {.group = group_}, nullptr); }),
              HasSubstr("check callback"));
  const auto subscribing = [&](const std::vector<Subscription>& subscriptions) {
    return refusal(
        [&] { Consumer consumer(options_, {.group = group_, .subscriptions = subscriptions}, mailbox_.handler()); });
  };
  EXPECT_THAT(subscribing({}), HasSubstr("needs a subscription"));
  EXPECT_THAT(subscribing({{.topic = "a"}, {.topic = "a"}}), HasSubstr("twice"));
  EXPECT_THAT(subscribing({{.topic = "a", .tags = "||"}}), HasSubstr("names no tag"));
  EXPECT_THAT(subscribing({{.topic = "a", .tags = "t", .sql = "x > 1"}}), HasSubstr("both"));
  EXPECT_THAT(subscribing({{.topic = "a", .sql = "x >"}}), HasSubstr("code 23"));
}

}  // namespace
}  // namespace escrow::client::test
