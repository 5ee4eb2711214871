#include "broker/broker.h"
#include "broker/limits.h"
#include "broker/survey.h"
#include "support/scenario.h"

namespace escrow::testing {
namespace {

using broker::Handle;

// The broker's own commands, for what Remoting cannot ask for.
class Receiver : public broker::Peer {
 public:
  struct Got {
    std::string body;
    int attempt = 0;
    Handle handle;
  };

  explicit Receiver(SimNode& node) : node_(node) { reconnect(); }
  void reconnect() { request.connection = node_.broker().clients.add(*this, {}); }
  void ask(const broker::Check&) override {}
  void rebalance(std::string_view) override {}
  [[nodiscard]] bool congested() const override { return false; }

  broker::PollId post() {
    answer.clear();
    node_.broker().set_time(node_.now);
    const auto id = node_.broker().receives.receive(request, [this](const Result<broker::Leased>& leased) {
      if (!leased) return void(answer = leased.error().message);
      for (const broker::Message& message : leased->messages) {
        const std::string body(message.content.body);
        got[body] = {body, message.delivery.attempt, leased->handle(message)};
        answer += (answer.empty() ? "" : " ") + body;
      }
    });
    node_.run();
    return id;
  }
  std::string receive() {
    post();
    return answer;
  }
  bool ack(const std::string& body) { return ack(got.at(body).handle); }
  bool ack(const Handle& handle) {
    const bool accepted = static_cast<bool>(node_.broker().leases.acknowledge(request.group, handle));
    node_.run();
    return accepted;
  }

  broker::Receive request{.group = "workers", .topic = "orders", .max_messages = 32, .invisibility = 10s};
  std::string answer;
  std::map<std::string, Got> got;

 private:
  SimNode& node_;
};

class Leases : public Scenario {
 protected:
  Leases() { create_topic(node, "orders", 1); }

  void send(std::initializer_list<const char*> bodies) {
    // The first letter is the message group.
    for (const std::string body : bodies) producer.send("orders", body, {{"__SHARDINGKEY", body.substr(0, 1)}});
  }
  void configure(store::GroupConfig config) {
    config.name = "workers";
    ASSERT_TRUE(node.broker().groups.put(config));
  }
  void cut_power() {
    restart();
    worker.reconnect();
  }
  QueueOffset lag() { return lag_of(node.broker(), *node.broker().groups.find("workers")); }

  Receiver worker{node};
};
INSTANTIATE_TEST_SUITE_P(, Leases, ::testing::Bool());

TEST_P(Leases, OnlyWhatIsNotAcknowledgedComesBack) {
  send({"a", "b", "c"});
  EXPECT_EQ(worker.receive(), "a b c");
  EXPECT_TRUE(worker.ack("b"));
  EXPECT_TRUE(worker.ack("b"));
  EXPECT_EQ(lag(), 2);
  node.advance(9900ms);
  EXPECT_EQ(worker.receive(), "");
  node.advance(200ms);
  const Handle old = worker.got["a"].handle;
  EXPECT_FALSE(worker.ack(old));
  EXPECT_EQ(worker.receive(), "a c");
  EXPECT_EQ(worker.got["a"].attempt, 1);
  EXPECT_FALSE(worker.ack(old));
  EXPECT_TRUE(worker.ack("a") && worker.ack("c"));
  EXPECT_FALSE(worker.ack(old));
  EXPECT_EQ(lag(), 0);
}

TEST_P(Leases, SurviveAPowerCut) {
  send({"a", "b", "c"});
  worker.receive();
  worker.ack("b");
  cut_power();
  EXPECT_EQ(worker.receive(), "");
  EXPECT_TRUE(worker.ack("c"));
  node.advance(11s);
  EXPECT_EQ(worker.receive(), "a");
  EXPECT_EQ(worker.got["a"].attempt, 1);
}

TEST_P(Leases, OneThatHadExpiredExpiresAgainAfterTheClockIsSetBack) {
  send({"a"});
  worker.receive();
  node.jump(11s);
  cut_power();
  node.jump(-5s);
  EXPECT_EQ(worker.receive(), "");
  node.advance(5s);
  EXPECT_EQ(worker.receive(), "a");
}

TEST_P(Leases, SurviveRetentionAndARebuild) {
  node.config.retention = 1min;
  cut_power();
  worker.request.invisibility = 1h;
  send({"a", "b"});
  worker.receive();
  worker.ack("b");
  for (int i = 0; i < 40; ++i) producer.send("filler", std::string(64 * kKiB, 'x'));
  node.advance(5min);
  ASSERT_GT(node.broker().context.store.log().start().value, 1 * kMiB);
  node.stop();
  node.disk.delete_file("index", "checkpoint");
  ASSERT_TRUE(node.start());
  worker.reconnect();
  EXPECT_EQ(worker.receive(), "");
  node.advance(1h);
  EXPECT_EQ(worker.receive(), "a");
}

TEST_P(Leases, AWaitingReceiveIsWokenByASendAndByAnExpiry) {
  Receiver other(node);
  worker.request.wait = other.request.wait = 20s;
  worker.post();
  other.post();
  send({"a"});
  ASSERT_EQ(worker.answer + other.answer, "a");
  node.advance(10100ms);
  EXPECT_EQ(worker.answer + other.answer, "aa");
}

TEST_P(Leases, ACancelledReceiveTakesNothing) {
  worker.request.wait = 20s;
  node.broker().polls.cancel(worker.post());
  send({"a"});
  EXPECT_EQ(worker.answer, "");
  EXPECT_EQ(worker.receive(), "a");
  node.broker().leases.give_back("workers", worker.got["a"].handle);
  EXPECT_EQ(worker.receive(), "a");
  EXPECT_EQ(worker.got["a"].attempt, 0);
}

TEST_P(Leases, TheTimeCanBeChanged) {
  send({"a", "b"});
  worker.receive();
  broker::Leases& leases = node.broker().leases;
  ASSERT_TRUE(leases.change("workers", worker.got["b"].handle, 0s));
  const auto longer = leases.change("workers", worker.got["a"].handle, 1min);
  EXPECT_EQ(leases.change("workers", *longer, 13h).error().fault, Fault::kInvalid);
  EXPECT_EQ(worker.receive(), "b");
  node.advance(50s);
  EXPECT_EQ(worker.receive(), "b");
  EXPECT_TRUE(worker.ack(*longer));
}

TEST_P(Leases, EndAsDeadLettersWhichCanBeReplayed) {
  configure({.max_retries = 1});
  send({"a"});
  worker.request.with_retries = true;
  for (const char* expected : {"a", "a", ""}) {
    EXPECT_EQ(worker.receive(), expected);
    node.advance(11s);
  }
  const auto dead = read_topic(node, "%DLQ%workers");
  ASSERT_EQ(text_of(dead), "a");
  EXPECT_EQ(dead[0].attempt, 2);

  ASSERT_TRUE(*node.broker().retries.replay(*node.broker().topics.queue("%DLQ%workers", 0), 0, MessageId(dead[0].id)));
  create_topic(node, "others", 1);
  Receiver other(node);
  other.request.topic = "others";
  other.request.with_retries = true;
  EXPECT_EQ(other.receive(), "");
  EXPECT_EQ(worker.receive(), "a");
  EXPECT_TRUE(worker.ack("a"));
}

TEST_P(Leases, ARejectedMessageIsBuriedOnce) {
  send({"a"});
  worker.receive();
  int done = 0;
  for (int i = 0; i < 2; ++i) {
    node.broker().leases.reject("workers", worker.got["a"].handle,
                                [&](const Status& status) { done += status ? 1 : 0; });
  }
  node.advance(11s);
  EXPECT_EQ(done, 2);
  EXPECT_EQ(delivered("%DLQ%workers"), "a");
  EXPECT_EQ(worker.receive(), "");
}

TEST_P(Leases, AStuckKeyHoldsBackOnlyItself) {
  configure({.ordered = true});
  send({"a1", "a2", "b1", "b2", "a3"});
  EXPECT_EQ(worker.receive(), "a1 b1");
  worker.ack("b1");
  cut_power();
  send({"a4", "c1"});
  EXPECT_EQ(worker.receive(), "b2");
  EXPECT_EQ(worker.receive(), "c1");
  EXPECT_TRUE(worker.ack("b2") && worker.ack("c1"));
  node.advance(11s);
  for (const char* next : {"a1", "a2", "a3", "a4"}) {
    EXPECT_EQ(worker.receive(), next);
    EXPECT_EQ(worker.receive(), "");
    worker.ack(next);
  }
  EXPECT_EQ(worker.got["a4"].attempt, 0);
}

TEST_P(Leases, ALongRunOfOneKeyIsPassedAtOnce) {
  configure({.ordered = true});
  worker.request.max_messages = 1;
  for (int i = 0; i < 100; ++i) send({"a"});
  send({"b", "c"});
  for (const char* next : {"a", "b", "c", ""}) EXPECT_EQ(worker.receive(), next);
}

TEST_P(Leases, OnDeadLettersCountAfreshAndOutliveADiscard) {
  configure({.max_retries = 1});
  send({"a", "b"});
  worker.receive();
  for (const char* body : {"a", "b"}) node.broker().leases.reject("workers", worker.got[body].handle, [](auto) {});
  node.run();
  worker.request.topic = "%DLQ%workers";
  EXPECT_EQ(worker.receive(), "a b");
  node.advance(11s);
  EXPECT_EQ(worker.receive(), "a b");

  const Handle second = worker.got["b"].handle;
  ASSERT_TRUE(node.broker().retries.discard(second.queue, 1, MessageId(read_topic(node, "%DLQ%workers")[1].id)));
  node.broker().leases.reject("workers", second, [](auto) {});
  node.run();
  EXPECT_EQ(delivered("%DLQ%workers"), "a");
}

TEST_P(Leases, ARetryThatNoMemberCanTakeBecomesADeadLetter) {
  send({"a"});
  worker.receive();
  node.broker().leases.reject("workers", worker.got["a"].handle, [](auto) {});
  node.run();
  const MessageId dead(read_topic(node, "%DLQ%workers")[0].id);
  ASSERT_TRUE(*node.broker().retries.replay(*node.broker().topics.queue("%DLQ%workers", 0), 0, dead));
  ASSERT_TRUE(node.broker().topics.remove("orders"));
  create_topic(node, "others", 1);
  worker.request.topic = "others";
  worker.request.with_retries = true;
  EXPECT_EQ(worker.receive() + worker.receive(), "");
  EXPECT_EQ(delivered("%DLQ%workers"), "a");
}

TEST_P(Leases, RenewalCanBeStoppedForAHolderThatStays) {
  worker.request.invisibility.reset();
  send({"a"});
  worker.receive();
  node.broker().leases.stop_renewing(worker.request.connection);
  node.advance(59s);
  EXPECT_EQ(worker.receive(), "");
  node.advance(2s);
  EXPECT_EQ(worker.receive(), "a");
}

TEST_P(Leases, AHolderThatGoesFreesItsOwnInEveryGroupAndNoOthers) {
  Receiver other(node);
  worker.request.invisibility.reset();
  other.request.invisibility.reset();
  send({"a"});
  worker.receive();
  send({"b"});
  ASSERT_EQ(other.receive(), "b");
  worker.request.group = "auditors";
  ASSERT_EQ(worker.receive(), "a b");
  node.broker().disconnect(worker.request.connection);
  node.advance(1100ms);
  EXPECT_EQ(other.receive(), "a");
  other.request.group = "auditors";
  EXPECT_EQ(other.receive(), "a b");
}

TEST_P(Leases, AreRenewedWhileTheirHolderIsConnected) {
  Receiver other(node);
  worker.request.invisibility.reset();
  send({"a", "b", "c"});
  worker.receive();
  node.advance(10min);
  EXPECT_EQ(other.receive(), "");
  EXPECT_TRUE(worker.ack("a"));
  // A failure, for which Node asks for no delay at all.
  ASSERT_TRUE(node.broker().leases.change("workers", worker.got["b"].handle, 0s));
  EXPECT_EQ(other.receive(), "");
  node.advance(1100ms);
  EXPECT_EQ(other.receive(), "b");
  node.broker().disconnect(worker.request.connection);
  node.advance(1100ms);
  EXPECT_EQ(other.receive(), "c");
}

TEST_P(Leases, RenewalEndsWithARestartAndAfterThreeHours) {
  worker.request.invisibility.reset();
  send({"a"});
  worker.receive();
  cut_power();
  node.advance(61s);
  EXPECT_EQ(worker.receive(), "a");
  node.jump(179min);
  EXPECT_EQ(worker.receive(), "");
  node.advance(2min);
  EXPECT_EQ(worker.receive(), "a");
}

TEST_P(Leases, ARepeatedAttemptGetsTheLostDeliveryAgain) {
  send({"a"});
  worker.request.attempt_id = "first";
  EXPECT_EQ(worker.receive(), "a");
  send({"b"});
  EXPECT_EQ(worker.receive(), "a");
  EXPECT_EQ(worker.got["a"].attempt, 0);
  EXPECT_TRUE(worker.ack("a"));
  EXPECT_EQ(worker.receive(), "b");
}

TEST_P(Leases, AResetEndsThem) {
  send({"a", "b"});
  worker.receive();
  worker.ack("b");
  node.advance(1ms);
  ASSERT_TRUE(node.broker().progress.reset({.group = "workers", .topic = "orders", .queue = 0, .offset = 0}));
  EXPECT_FALSE(worker.ack("a"));
  EXPECT_EQ(worker.receive(), "a b");
}

TEST_P(Leases, WhatAFilterPassesCountsAsConsumed) {
  producer.send("orders", "red", {{"TAGS", "red"}});
  producer.send("orders", "blue", {{"TAGS", "blue"}});
  worker.request.expression = "blue";
  EXPECT_EQ(worker.receive(), "blue");
  worker.ack("blue");
  EXPECT_EQ(lag(), 0);
}

TEST_P(Leases, AHandleHoldsOnlyForItsGroup) {
  const Handle handle{{TopicId(7), 3}, 1'234'567, node.now, node.now + 1min};
  std::string text(broker::HandleText(handle, 1).view());
  EXPECT_EQ(broker::HandleText::parse(text, 1), handle);
  EXPECT_FALSE(broker::HandleText::parse(text, 2));
  EXPECT_FALSE(broker::HandleText::parse(text.substr(1), 1));
  text[20] ^= 1;
  EXPECT_FALSE(broker::HandleText::parse(text, 1));
  EXPECT_FALSE(worker.ack(handle));
}

TEST_P(Leases, PopWaitsForTheDiskAndUsesTheSameLeases) {
  SimConnection& link = node.connect();
  const std::string names = R"("topic":"orders","consumerGroup":"workers")";
  link.call(kSetMessageRequestMode, {}, "{" + names + R"(,"mode":"POP"})");
  EXPECT_TRUE(mentions(link.call(kQueryAssignment, {}, "{" + names + R"(,"strategyName":"AVG"})").body, "POP"));

  send({"a", "b", "c", "d"});
  const Fields pop{{"consumerGroup", "workers"}, {"topic", "orders"}, {"queueId", "-1"}, {"maxMsgNums", "32"},
                   {"invisibleTime", "5000"},    {"pollTime", "0"},   {"initMode", "1"}};
  node.writer_stalled = true;
  const std::int32_t opaque = link.post(kPopMessage, pop);
  node.run();
  EXPECT_FALSE(link.take_response(opaque));
  node.writer_stalled = false;
  node.run();
  const Received popped = link.take_response(opaque).value();
  EXPECT_EQ(text_of(messages_in(popped.body)), "a b c d");
  EXPECT_EQ(link.call(kPopMessage, pop).result(), kPollingTimeout);

  const std::string time = popped.fields.at("popTime");
  const Fields ack =
      with(pop, {{"queueId", "0"}, {"offset", "0"}, {"extraInfo", "0 " + time + " 5000 0 0 broker-a 0 0"}});
  EXPECT_EQ(link.call(kAckMessage, ack).result(), kSuccess);
  EXPECT_EQ(link.call(kAckMessage, with(ack, {{"offset", "1"}, {"extraInfo", "0 1 5000 0"}})).result(), kNoMessage);
  EXPECT_TRUE(mentions(link.call(kAckMessage, with(ack, {{"extraInfo", "x"}})).remark, "checkpoint"));
  const Fields longer = with(ack, {{"offset", "1"}, {"invisibleTime", "60000"}});
  EXPECT_EQ(link.call(kChangeMessageInvisibleTime, longer).number("invisibleTime"), 60'000);
  link.call(kBatchAckMessage, {},
            R"({"acks":[{"c":"workers","t":"orders","q":0,"so":1,"it":5000,"b":"Ag==","pt":)" + time + "}]}");
  node.advance(6s);
  EXPECT_EQ(worker.receive(), "d");
}

}  // namespace
}  // namespace escrow::testing
