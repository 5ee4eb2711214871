#include <csignal>
#include <future>

#include "fixture.h"

namespace escrow::client::test {
namespace {

constexpr std::string_view kAccounts = R"(accounts:
  - accessKey: shop
    secretKey: a-long-secret
    defaultGroupPerm: SUB
    topicPerms: [orders=PUB|SUB]
)";

TEST_F(Faults, AnUnreachableBrokerRollsBackWithoutExecuting) {
  options_.name_servers = own_host() + ":19876";
  options_.timeout = 200ms;
  TransactionProducer producer(options_, {.group = group_}, answering(Verdict::kUnknown));
  const Outcome outcome = producer.send({.topic = topic_, .body = "x"}, answering(Verdict::kCommit));
  EXPECT_EQ(outcome.state, State::kRolledBack);
  EXPECT_FALSE(outcome.executed);
  EXPECT_THAT(text_of(outcome.error), AllOf(HasSubstr(options_.name_servers), HasSubstr("nothing was executed")));
  const Receipt receipt = Producer(options_).send({.topic = topic_, .body = "x"});
  EXPECT_FALSE(receipt);
  EXPECT_FALSE(receipt.in_doubt);
  const Consumer consumer(options_, reading(topic_), mailbox_.handler());
  await_error("cannot connect to " + options_.name_servers);
}

TEST_F(Faults, ARefusedHalfOrAMissingTopicSaysWhy) {
  const Broker broker({"rejectTransactionMessage=true", "autoCreateTopicEnable=false"});
  use(broker);
  TransactionProducer producer(options_, {.group = group_}, answering(Verdict::kUnknown));
  const auto attempt = [&] {
    const Outcome outcome = producer.send({.topic = topic_, .body = "x"}, answering(Verdict::kCommit));
    EXPECT_EQ(outcome.state, State::kRolledBack);
    EXPECT_FALSE(outcome.executed);
    return outcome.error;
  };
  EXPECT_THAT(text_if(Cause::kNoTopic, attempt()), HasSubstr(topic_));
  create_topic(topic_, 1);
  EXPECT_THAT(text_if(Cause::kDenied, attempt()), HasSubstr("rejectTransactionMessage"));
}

TEST_F(Faults, EveryTransactionIsDeliveredThroughKills) {
  Broker broker;
  use(broker);
  create_topic(topic_, 4);
  Consumer consumer(options_, {.group = group_, .subscriptions = {{.topic = topic_}}}, mailbox_.handler());
  Collected<Outcome> outcomes;
  TransactionProducer producer(options_, {.group = group_}, answering(Verdict::kUnknown));
  std::set<std::string> committed;
  for (int i = 1; i <= 3000; ++i) {
    if (i % 3 != 0) committed.insert(std::to_string(i));
    producer.send_async({.topic = topic_, .body = std::to_string(i)},
                        answering(i % 3 != 0 ? Verdict::kCommit : Verdict::kRollback), outcomes.adder());
    if (i % 1000 != 0) continue;
    outcomes.await(i - 999);
    broker.kill();
    broker.start();
  }
  for (const Outcome& outcome : outcomes.await(3000)) ASSERT_TRUE(outcome.acknowledged) << text_of(outcome.error);
  eventually("all messages", [&] { return mailbox_.distinct_bodies().size() >= committed.size(); });
  EXPECT_EQ(mailbox_.distinct_bodies(), committed);
  // Deliveries may repeat, but each transaction has one place in one queue.
  std::set<std::pair<int, std::int64_t>> places;
  for (const Received& message : mailbox_.all()) places.emplace(message.queue, message.offset);
  EXPECT_EQ(places.size(), committed.size());
}

// Checks get no verdict here, so only the repeated one can deliver the message.
TEST_F(Faults, AVerdictIsRepeatedUntilTheBrokerIsBack) {
  Broker broker;
  use(broker);
  Consumer consumer(options_, reading(topic_), mailbox_.handler());
  options_.timeout = 500ms;
  TransactionProducer producer(options_, {.group = group_}, answering(Verdict::kUnknown));
  Outcome outcome;
  eventually("a half to be stored in so short a time", [&] {
    outcome = producer.send({.topic = topic_, .body = "paid"}, [&](const Transaction&) {
      broker.kill();
      return Verdict::kCommit;
    });
    return outcome.executed;
  });
  EXPECT_TRUE(outcome.committed());
  EXPECT_FALSE(outcome.acknowledged);
  EXPECT_THAT(text_of(outcome.error), AllOf(HasSubstr("is not confirmed"), HasSubstr("the transaction committed")));
  broker.start();
  EXPECT_EQ(mailbox_.await(1).front().id, outcome.id);
}

TEST_F(Faults, AnUnconfirmedVerdictIsReportedOnce) {
  Broker broker;
  use(broker);
  options_.timeout = 300ms;
  TransactionProducer producer(options_, {.group = group_, .await_verdict = false}, answering(Verdict::kUnknown));
  const auto kill_and_commit = [&](const Transaction&) { return broker.kill(), Verdict::kCommit; };
  eventually("a half to be stored in so short a time",
             [&] { return producer.send({.topic = topic_, .body = "paid"}, kill_and_commit).executed; });
  await_error("is not confirmed");
  std::this_thread::sleep_for(500ms);  // It fails again meanwhile, and once more as the producer stops.
  producer.stop();
  EXPECT_THAT(errors_.all(), testing::Contains(testing::Field(&Error::text, HasSubstr("is not confirmed"))).Times(1));
}

TEST_F(Faults, AnIdleProducerFindsARestartedBrokerAndAnswersItsChecks) {
  Broker broker;
  use(broker);
  options_.refresh_interval = 1h;
  std::atomic<Verdict> verdict = Verdict::kUnknown;
  TransactionProducer producer(options_, {.group = group_, .topics = {topic_}},
                               [&](const Transaction&) { return verdict.load(); });
  EXPECT_TRUE(producer.send({.topic = topic_, .body = "paid"}, answering(Verdict::kUnknown)).executed);
  broker.kill();
  verdict = Verdict::kCommit;
  broker.start();
  Consumer consumer(options_, reading(topic_), mailbox_.handler());
  EXPECT_THAT(mailbox_.bodies(1), ElementsAre("paid"));
}

TEST_F(Faults, AFrozenBrokerTimesOutInDoubtAndLaterKeyedSendsDoNotOvertake) {
  const Broker broker;
  use(broker);
  options_.timeout = 500ms;
  Collected<Receipt> receipts;
  Producer producer(options_);
  const Message message{.topic = topic_, .body = "x", .order_key = "7"};
  eventually("a first send", [&] { return static_cast<bool>(producer.send(message)); });
  // From the network thread, so that both have been made before either can fail.
  producer.send_async(message, [&](const Receipt&) {
    broker.process().freeze();
    producer.send_async(message, receipts.adder());
    producer.send_async(message, receipts.adder());
  });
  const std::vector<Receipt> got = receipts.await(2);
  EXPECT_THAT(text_if(Cause::kTimedOut, got[0].error), HasSubstr(broker.address()));
  EXPECT_THAT(text_of(got[1].error), HasSubstr("an earlier message with this order key failed"));
  EXPECT_FALSE(got[1].in_doubt);
  broker.process().signal(SIGCONT);
  eventually("a send after the thaw", [&] { return static_cast<bool>(producer.send(message)); });
}

TEST_F(Faults, ASendThatGetsNoAnswerIsInDoubt) {
  const Broker broker;
  use(broker);
  options_.timeout = 300ms;
  Producer producer(options_);
  eventually("a send in doubt", [&] {
    if (!producer.send({.topic = topic_, .body = "x"})) return false;
    broker.process().freeze();
    const Receipt receipt = producer.send({.topic = topic_, .body = "x"});
    broker.process().signal(SIGCONT);
    EXPECT_FALSE(receipt);
    return receipt.in_doubt;
  });
}

TEST_F(Faults, RequestsAreSignedAndWrongKeysOrRightsAreNamed) {
  const Broker broker({}, std::string(kAccounts));
  use(broker);
  const auto consuming = [&](const std::string& topic) {
    return thrown_by([&] { Consumer consumer(options_, reading(topic), mailbox_.handler()); });
  };
  options_.credentials = {"shop", "a-wrong-secret"};
  EXPECT_THAT(text_if(Cause::kDenied, Producer(options_).send({.topic = "orders", .body = "x"}).error),
              HasSubstr("is wrong"));
  EXPECT_THAT(text_if(Cause::kDenied, consuming("orders")), HasSubstr("is wrong"));

  options_.credentials = {"shop", "a-long-secret"};
  EXPECT_THAT(text_if(Cause::kDenied, consuming("payroll")), HasSubstr("payroll"));
  Consumer consumer(options_, reading("orders"), mailbox_.handler());
  TransactionProducer producer(options_, {.group = group_}, answering(Verdict::kUnknown));
  EXPECT_TRUE(
      producer.send({.topic = "orders", .body = "signed", .tag = "é"}, answering(Verdict::kCommit)).acknowledged);
  EXPECT_THAT(mailbox_.bodies(1), ElementsAre("signed"));
}

TEST_F(Faults, TlsVerifiesTheCertificateAndItsName) {
  const Broker broker({"tlsMode=enforcing"});
  use(broker);
  const std::string body(1 << 20, 's');
  const auto sending = [&](const Tls& tls) {
    options_.tls = tls;
    return Producer(options_).send({.topic = topic_, .body = body}).error;
  };
  EXPECT_THAT(text_if(Cause::kDenied, sending({})), HasSubstr("self-signed"));
  EXPECT_THAT(text_if(Cause::kDenied, sending({.ca_file = broker.certificate(), .server_name = "other.invalid"})),
              HasSubstr("mismatch"));
  EXPECT_EQ(text_of(sending({.verify = false})), "");
  EXPECT_EQ(text_of(sending({.ca_file = broker.certificate(), .server_name = "localhost"})), "");
  EXPECT_EQ(text_of(sending({.ca_file = broker.certificate()})), "");
  Consumer consumer(options_, reading(topic_), mailbox_.handler());
  for (const Received& message : mailbox_.await(3)) EXPECT_TRUE(message.body == body);
}

TEST_F(Faults, SeveralBrokersShareATopicAndOneStandsInForAnother) {
  Broker east({"brokerName=east"});
  const Broker west({"brokerName=west"});
  for (const Broker* broker : std::array<const Broker*, 2>{&east, &west}) {
    use(*broker);
    create_topic(topic_, 2);
  }
  const JointNameServer names({{topic_, {{"east", east.address()}, {"west", west.address()}}},
                               {"eastern", {{"east", east.address()}}},
                               {"western", {{"west", west.address()}}}});
  options_.name_servers = own_host() + ":19876;" + names.address();  // The first is down.
  Consumer consumer(options_, reading(topic_), mailbox_.handler());
  send_numbered(0, 4);
  std::set<std::string> queues;
  for (const Received& message : mailbox_.await(4)) queues.insert(message.broker + std::to_string(message.queue));
  EXPECT_THAT(queues, ElementsAre("east0", "east1", "west0", "west1"));

  TransactionProducer producer(options_, {.group = group_, .topics = {topic_}}, answering(Verdict::kUnknown));
  const Outcome apart = producer.send_all({{.topic = "eastern"}, {.topic = "western"}}, answering(Verdict::kCommit));
  EXPECT_THAT(text_if(Cause::kInvalid, apart.error), HasSubstr("one broker name"));
  for (int i = 0; i < 2; ++i) {
    const Outcome together = producer.send_all(
        {{.topic = topic_, .body = "together"}, {.topic = "western", .body = "x"}}, answering(Verdict::kCommit));
    EXPECT_TRUE(together.acknowledged) << text_of(together.error);
  }

  east.kill();
  send_numbered(4, 12);
  eventually("the rest", [&] { return mailbox_.distinct_bodies().size() == 13; });
  for (const Received& message : mailbox_.all()) EXPECT_TRUE(message.body != "together" || message.broker == "west");
}

// A second half on the other broker would be committed too, by a check.
TEST_F(Faults, AHalfThatMayBeStoredWaitsForItsBroker) {
  Broker east({"brokerName=east"});
  const Broker west({"brokerName=west"});
  JointNameServer names({{topic_, {{"east", east.address()}}}});
  options_.name_servers = names.address();
  Collected<Outcome> outcomes;
  TransactionProducer producer(options_, {.group = group_, .topics = {topic_}}, answering(Verdict::kUnknown));
  const auto commit = answering(Verdict::kCommit);
  ASSERT_TRUE(producer.send({.topic = topic_, .body = "before"}, commit).acknowledged);

  east.process().freeze();
  producer.send_async({.topic = topic_, .body = "doubtful"}, commit, outcomes.adder());
  std::this_thread::sleep_for(100ms);
  names.set({{topic_, {{"east", east.address()}, {"west", west.address()}}}});
  east.kill();
  // Until the client has seen the connection end, the next half would be written to it and be doubtful too.
  await_error("cannot connect to " + east.address());
  EXPECT_TRUE(producer.send({.topic = topic_, .body = "free"}, commit).acknowledged);
  std::this_thread::sleep_for(400ms);  // Time for retries that could go astray.
  EXPECT_EQ(outcomes.size(), 0);

  east.start();
  EXPECT_TRUE(outcomes.await(1).front().acknowledged);
  Consumer consumer(options_, reading(topic_), mailbox_.handler());
  std::vector<std::string> places;
  for (const Received& message : mailbox_.await(3)) places.push_back(message.body + " " + message.broker);
  EXPECT_THAT(places, UnorderedElementsAre("before east", "doubtful east", "free west"));
}

// The first send has its route just in time, and then no answer. The second needs the template's route too.
TEST_F(Faults, ASendKeepsItsDeadlineWhenRoutesAreSlow) {
  const Broker broker;
  broker.process().freeze();
  const auto sending = [&](const std::string& known_topic) {
    const JointNameServer names({{known_topic, {{"broker-a", broker.address()}}}}, 1800ms);
    Producer producer({.name_servers = names.address(), .timeout = 2s, .on_error = errors_.adder()});
    const auto began = std::chrono::steady_clock::now();
    Receipt receipt = producer.send({.topic = topic_, .body = "x"});
    EXPECT_LT(std::chrono::steady_clock::now() - began, 3500ms) << known_topic;
    return receipt;
  };
  auto first = std::async(std::launch::async, sending, topic_);
  const Receipt second = sending("TBW102");
  EXPECT_THAT(text_if(Cause::kTimedOut, first.get().error), HasSubstr("in time"));
  EXPECT_THAT(text_if(Cause::kTimedOut, second.error), HasSubstr("gave no route for '" + topic_));
  EXPECT_FALSE(second.in_doubt);
}

// Like the nodes of a cluster, these two share a broker name, and each names itself in its routes.
TEST_F(Faults, ClientsMoveToAnotherNodeWhenTheirsDiesOrFallsSilent) {
  for (const bool dies : {true, false}) {
    Broker first;
    const Broker second;
    for (const Broker* node : std::array<const Broker*, 2>{&first, &second}) {
      use(*node);
      create_topic(topic_, 1);
      send({.topic = topic_, .body = "before"});
    }
    options_.name_servers = first.name_server() + ";" + second.name_server();
    options_.refresh_interval = 1h;
    Mailbox mailbox;
    Consumer consumer(options_, reading(topic_), mailbox.handler());
    Producer producer(options_);
    const auto sending = [&](const std::string& topic) {
      return text_of(producer.send({.topic = topic, .body = "after"}).error);
    };
    EXPECT_EQ(sending("another"), "");
    mailbox.await(1);

    dies ? first.kill() : first.process().freeze();
    EXPECT_EQ(sending("another"), "");
    EXPECT_EQ(sending(topic_), "");
    eventually("the idle consumer to move", [&] { return mailbox.distinct_bodies().contains("after"); });
    first.kill();
  }
  for (const Error& error : errors_.all()) EXPECT_THAT(error.text, testing::Not(HasSubstr("did not answer in time")));
}

TEST_F(Faults, AFailureRefreshesTheRoute) {
  Broker before;
  const Broker after;
  JointNameServer names({{topic_, {{"broker-a", before.address()}}}});
  options_.name_servers = names.address();
  options_.refresh_interval = 1h;
  Producer producer(options_);
  EXPECT_TRUE(producer.send({.topic = topic_, .body = "before"}));
  names.set({{topic_, {{"broker-a", after.address()}}}});
  before.kill();
  EXPECT_EQ(text_of(producer.send({.topic = topic_, .body = "after"}).error), "");
}

}  // namespace
}  // namespace escrow::client::test
