#include "broker/limits.h"

#include <deque>

#include "broker/broker.h"
#include "support/results.h"
#include "support/scenario.h"
#include "wire/batch.h"

// The limits of docs/limits.md. The refusal just past each must name it.
namespace escrow::testing {
namespace {

namespace limits = broker::limits;

::testing::AssertionResult names_limit(const Received& reply, wire::ResultCode code, std::string_view limit) {
  return ::testing::AssertionResult(reply.result() == code && mentions(reply.remark, limit))
         << reply.code << ": " << reply.remark;
}

class Limits : public ::testing::Test {
 protected:
  Received put_topic(const std::string& name, std::size_t queues, const std::string& attributes = "") {
    const std::string count = std::to_string(queues);
    return producer.link->call(kUpdateAndCreateTopic, {{"topic", name},
                                                       {"readQueueNums", count},
                                                       {"writeQueueNums", count},
                                                       {"perm", "6"},
                                                       {"attributes", attributes}});
  }

  Received heartbeat(std::string_view body) { return producer.link->call(kHeartBeat, {}, body); }
  Received join(std::string_view client, std::string_view group, std::string_view subscriptions = "") {
    return heartbeat(
        fmt::format(R"({{"clientID":"{}","consumerDataSet":[{{"groupName":"{}","subscriptionDataSet":[{}]}}]}})",
                    client, group, subscriptions));
  }

  // A heartbeat speaks for many groups, so it succeeds even if one of them is refused. That is logged.
  bool joins(std::string_view client, std::string_view group, std::string_view subscriptions = "") {
    EXPECT_EQ(join(client, group, subscriptions).result(), kSuccess);
    return !node.broker().members.roster(group).empty();
  }

  // Nothing if the pull is parked. Its filter makes it count as `weight` pulls.
  std::optional<Received> park(const SimConsumer& consumer, std::size_t weight) {
    const Fields filter{{"sysFlag", "6"}, {"subscription", "paid" + std::string(128 * (weight - 1), ' ')}};
    const auto opaque = consumer.link->post(kPullMessage, with(consumer.pull_fields("orders", 0, 0, 1min), filter));
    node.run();
    return consumer.link->take_response(opaque);
  }
  void park_the_most(const SimConsumer& consumer) {
    for (int i = 0; i < 80; ++i) ASSERT_FALSE(park(consumer, limits::kPullsPerConnection / 80));
  }

  void restart() {
    node.lose_power_and_restart();
    producer.reconnect();
  }
  store::Store& store() { return node.broker().context.store; }

  SimNode node;
  SimProducer producer{node};
};

TEST_F(Limits, DecompressedBody) {
  // A frame of Zstandard with one block, which repeats a byte 16 KiB times or once more.
  const auto zstd_of = [](char low) {
    return std::string("\x28\xb5\x2f\xfd\x00\x38", 6) + std::string{low, 0, 2, 'x'};
  };
  node.config.max_message_size = kKiB;
  restart();
  const Fields zstd{{"f", std::to_string(wire::sys_flag::kCompressed | wire::sys_flag::kCodecZstd)}};
  const auto send = [&](const std::string& body) {
    return producer.link->call(kSendMessageV2, with(producer.send_fields("orders"), zstd), body);
  };
  EXPECT_EQ(send(zstd_of(3)).result(), kSuccess);
  EXPECT_TRUE(names_limit(send(zstd_of(11)), kMessageIllegal, "16384"));
}

TEST_F(Limits, MessagesInABatch) {
  Buffer batch;
  for (std::size_t i = 0; i <= limits::kMessagesPerSend; ++i) wire::append_batch_entry(batch, {});
  const Received reply = producer.link->call(kSendBatchMessage, producer.send_fields("orders"), batch.view());
  EXPECT_TRUE(names_limit(reply, kMessageIllegal, "the limit is 65536"));
}

TEST_F(Limits, Topics) {
  // Only their number matters, and the catalog fills the gap below an id.
  store().append(store::TopicConfig{.id = TopicId(limits::kTopics - 2), .name = "late", .deleted = true});
  while (store().catalog().topics().size() < limits::kTopics) {
    ASSERT_EQ(put_topic(fmt::format("t{}", store().catalog().topics().size()), 1).result(), kSuccess);
  }
  EXPECT_TRUE(names_limit(put_topic("more", 1), kNoPermission, "100000 topics"));
  EXPECT_TRUE(names_limit(producer.send("more", "a"), kNoPermission, "100000 topics"));
  EXPECT_EQ(put_topic("late", 2).result(), kSuccess);
}

TEST_F(Limits, Queues) {
  EXPECT_TRUE(names_limit(put_topic("wide", limits::kQueuesPerTopic + 1), kSystemError, "1024 queues"));
  for (std::size_t i = 0; i < limits::kQueues / limits::kQueuesPerTopic; ++i) {
    ASSERT_TRUE(node.broker().topics.put({.name = fmt::format("t{}", i), .read_queues = 1024, .write_queues = 1}));
  }
  EXPECT_TRUE(names_limit(put_topic("more", 1024), kNoPermission, "1000000 queues"));
  EXPECT_EQ(put_topic("t0", 1024).result(), kSuccess);
}

TEST_F(Limits, TopicAttributesDoNotPileUp) {
  for (int i = 0; i < 64; ++i) ASSERT_EQ(put_topic("orders", 1, fmt::format("+a{}=b", i)).result(), kSuccess);
  EXPECT_TRUE(names_limit(put_topic("orders", 1, "+more=b"), kSystemError, "64 attributes"));
  EXPECT_EQ(put_topic("orders", 1, "-a0,+more=b").result(), kSuccess);
}

TEST_F(Limits, Groups) {
  while (store().catalog().groups().size() < limits::kGroups) {
    ASSERT_TRUE(node.broker().groups.put({.name = std::to_string(store().catalog().groups().size())}));
  }
  EXPECT_FALSE(joins("a", "more"));
  EXPECT_EQ(node.log_lines_with("50000 consumer groups"), 1U);
  EXPECT_TRUE(joins("a", "7"));
  EXPECT_TRUE(names_limit(SimConsumer(node, "more").pull("orders", 0, 0), kNoPermission, "50000 consumer groups"));
}

TEST_F(Limits, SubscriptionsOfAGroup) {
  std::string topics = R"({"topic":"first"})";
  for (std::size_t i = 0; i < limits::kSubscriptionsPerGroup; ++i) topics += fmt::format(R"(,{{"topic":"t{}"}})", i);
  EXPECT_FALSE(joins("a", "billing", topics));
  EXPECT_EQ(node.log_lines_with("10000 topics"), 1U);
}

TEST_F(Limits, AStoppedGroupCanReplaceItsSubscriptionsButNotPileThemUp) {
  ASSERT_TRUE(node.broker().groups.put({.name = "billing"}));
  for (std::size_t i = 1; i < 2 * limits::kSubscriptionsPerGroup; ++i) {
    store().append(store::Subscription{.group = "billing", .topic = fmt::format("t{}", i)});
  }
  EXPECT_TRUE(joins("a", "billing", R"({"topic":"last"})"));
  join("a", "billing", R"({"topic":"more"})");
  EXPECT_EQ(node.log_lines_with("10000 topics"), 1U);
  EXPECT_EQ(store().catalog().group("billing")->subscriptions.size(), 2 * limits::kSubscriptionsPerGroup);
}

TEST_F(Limits, SubscriptionsOfAllConsumers) {
  SimConsumer hoarder(node, "billing", "hoarder");
  hoarder.heartbeat();
  broker::Member member;
  member.topics["orders"].expression.assign(128 * (limits::kSubscriptions - 4), 'x');
  ASSERT_TRUE(node.broker().members.join(node.broker().clients.with_id("hoarder"), "billing", std::move(member)));
  const auto members_of = [&](const char* group) { return node.broker().members.roster(group).size(); };

  SimConsumer last(node, "shipping", "last");
  last.subscribe("orders");
  last.heartbeat();
  EXPECT_EQ(members_of("shipping"), 1U);
  EXPECT_EQ(node.log_lines_with("1000000 subscriptions"), 0U);
  EXPECT_FALSE(joins("more", "audit"));
  EXPECT_EQ(node.log_lines_with("1000000 subscriptions"), 1U);
  last.link->close();
  EXPECT_TRUE(joins("more", "audit", R"({"topic":"orders"})"));
}

// Without this limit, a client that came back under ever new ids would make a record too large for the log.
TEST_F(Limits, MembersOfAGroupWithThoseThatJustLeft) {
  ASSERT_TRUE(node.broker().groups.put({.name = "billing"}));
  store::MembersSet members{"billing"};
  for (std::size_t i = 0; i < limits::kMembersPerGroup; ++i) members.clients.push_back(fmt::format("{:05}", i));
  static_assert(limits::kMembersPerGroup * (limits::kClientIdSize + 2) + kKiB < log::kMaxRecordSize);
  store().append(std::move(members));
  node.run();
  restart();
  EXPECT_FALSE(joins("new", "billing"));
  EXPECT_EQ(node.log_lines_with("10000 members"), 1U);
  EXPECT_TRUE(joins("00042", "billing"));
  producer.reconnect();
  node.jump(61s);
  EXPECT_TRUE(joins("new", "billing"));
}

TEST_F(Limits, LocksOfAllGroups) {
  store::LocksSet deleted{"deleted"};
  for (std::uint32_t i = 2; i < limits::kLocks; ++i) deleted.holders.push_back({{TopicId(i)}, "gone"});
  store().append(std::move(deleted));
  store().append(store::LocksSet{"abandoned", {{{TopicId(1)}, "gone"}}});
  broker::Locks locks(node.broker().context, node.broker().groups);  // As after a restart, which would take long.
  ASSERT_TRUE(node.broker().groups.remove("deleted", false));

  const store::QueueKey first{TopicId(1), 0};
  const store::QueueKey second{TopicId(1), 1};
  const auto lock = [&](std::vector<store::QueueKey> queues) -> Result<std::vector<store::QueueKey>> {
    ESCROW_TRY(locks.acquire("billing", "a", queues));
    return queues;
  };
  EXPECT_EQ(must(lock({first})), std::vector{first});
  EXPECT_THAT(lock({second}), Fails(Fault::kForbidden, "200000 queue locks"));
  EXPECT_EQ(must(lock({second, first})), std::vector{first});

  node.jump(31s);
  EXPECT_EQ(must(lock({second})), std::vector{second});
  EXPECT_TRUE(store().catalog().group("abandoned")->locks.empty());
  EXPECT_EQ(store().catalog().group("billing")->locks.size(), 2U);
}

TEST_F(Limits, LookupsByKeyOfAllConnections) {
  producer.send("orders", std::string(kMiB, 'x'), {{"KEYS", "k"}});
  const auto refusals_among = [&](std::size_t searches, const std::string& key) {
    std::size_t refused = 0;
    const auto note = [&](const Status& status) { refused += !status && mentions(status.error().message, "64 MiB"); };
    for (std::size_t i = 0; i < searches; ++i) {
      node.broker().lookup.by_key(
          {.topic = "orders", .key = key, .to = kNever, .max_messages = 2}, [](auto&) { return true; }, note);
    }
    node.run();
    return refused;
  };
  EXPECT_EQ(refusals_among((limits::kSearchBytes / limits::kSearchOverhead) + 3, "other"), 3U);
  EXPECT_GT(refusals_among(60, "k"), 0U);
  EXPECT_EQ(refusals_among(8, "k"), 0U);
}

TEST_F(Limits, LocksThatOutgrowOneRecordAreRestated) {
  const std::string client(limits::kClientIdSize, 'c');
  std::vector<store::QueueKey> queues;
  for (int i = 0; queues.size() * client.size() <= log::kMaxRecordSize + kMiB; ++i) {
    const std::string name = fmt::format("t{}", i);
    ASSERT_EQ(put_topic(name, limits::kQueuesPerTopic).result(), kSuccess);
    std::ranges::copy(store().catalog().topic(name)->keys(), std::back_inserter(queues));
  }
  ASSERT_TRUE(node.broker().locks.acquire("billing", client, queues));
  const LogPosition before = store().log().appended();
  store().trim(store().start(), {});
  EXPECT_GT(store().log().appended().value - before.value, queues.size() * client.size());
  EXPECT_EQ(store().catalog().group("billing")->locks.size(), queues.size());
}

// The other records whose size clients control, with each number at its longest. A queue's key takes 5 bytes.
static_assert(limits::kQueues * (5 + 9) + kKiB < log::kMaxRecordSize, "offsets");
static_assert(limits::kLeasesPerQueue * 64 + kKiB < log::kMaxRecordSize, "leases");
static_assert(limits::kSubscriptionsPerGroup * 256 + kKiB < log::kMaxRecordSize, "the topics that a group pops");

TEST_F(Limits, ALargeGroupLogsItsMembersOnceASecond) {
  const LogPosition before = store().log().appended();
  for (int i = 0; i < 200; ++i) SimConsumer(node, "billing", fmt::format("{:0100}", i)).heartbeat();
  node.advance(1s);
  EXPECT_EQ(store().catalog().group("billing")->members.size(), 200U);
  EXPECT_LT(store().log().appended().value - before.value, 400 * kKiB);  // Every change would take 2 MB.
}

TEST_F(Limits, ProducerGroupsOfOneConnectionAndOfAll) {
  std::vector<std::size_t> enrolled;
  for (std::uint32_t connection = 1001; connection <= 1021; ++connection) {
    broker::Producers& producers = node.broker().producers;
    for (int i = 0; i <= 10'000; ++i) producers.enrol(ConnectionId(connection), std::to_string(i));
    if (connection >= 1020) enrolled.push_back(producers.groups_of(ConnectionId(connection)).size());
  }
  EXPECT_EQ(enrolled, (std::vector<std::size_t>{10'000, 16}));
}

TEST_F(Limits, ClientId) {
  EXPECT_TRUE(names_limit(join(std::string(1025, 'c'), "billing"), kSystemError, "1024 bytes"));
  EXPECT_EQ(join(std::string(1024, 'c'), "billing").result(), kSuccess);
}

TEST_F(Limits, OpenTransactions) {
  node.config.max_open_transactions = 2;
  restart();
  const SimHalf first = producer.send_half("orders", "a");
  producer.send_half("orders", "b");
  const auto third = [&] { return producer.link->call(kSendMessageV2, producer.half_fields("orders"), "c"); };
  EXPECT_TRUE(names_limit(third(), kServiceNotAvailable, "maxOpenTransactions"));
  EXPECT_EQ(producer.send("orders", "plain").result(), kSuccess);
  EXPECT_EQ(producer.end(first, Say::kCommit), kSuccess);
  EXPECT_EQ(third().result(), kSuccess);
}

TEST_F(Limits, OpenPullsOfAConnectionAndOfAll) {
  create_topic(node, "orders", 1);
  std::deque<SimConsumer> hoarders;
  for (std::size_t i = 0; i < limits::kPulls / limits::kPullsPerConnection; ++i) {
    park_the_most(hoarders.emplace_back(node, "billing"));
  }
  EXPECT_TRUE(names_limit(park(hoarders[0], 1).value(), kServiceNotAvailable, "40000 open pulls on one connection"));

  const SimConsumer modest(node, "shipping");
  EXPECT_FALSE(park(modest, limits::kPullsAlwaysAllowed));
  EXPECT_TRUE(names_limit(park(modest, 1).value(), kServiceNotAvailable, "200000 open pulls on all connections"));

  hoarders[0].link->close();
  EXPECT_FALSE(park(modest, 1));
  node.jump(1min);
  EXPECT_TRUE(node.broker().polls.idle());
}

TEST_F(Limits, ReadsForAllConsumersTogetherWaitTheirTurn) {
  producer.send("orders", std::string(4 * kMiB, 'x'));
  node.lose_power_and_restart();
  node.readers_stalled = true;
  std::vector<std::pair<SimConnection*, std::int32_t>> pulls;
  for (int i = 0; i < 12; ++i) {
    SimConsumer consumer(node, "billing", std::to_string(i));
    consumer.subscribe("orders");
    pulls.emplace_back(consumer.link, consumer.link->post(kPullMessage, consumer.pull_fields("orders", 0, 0)));
  }
  node.run();
  EXPECT_EQ(node.broker().polls.bytes_being_read() / kMiB, 32U);

  node.readers_stalled = false;
  node.run();
  for (const auto& [link, opaque] : pulls) EXPECT_EQ(link->take_response(opaque).value().result(), kSuccess);
  EXPECT_EQ(node.broker().polls.bytes_being_read(), 0U);
}

TEST_F(Limits, Filter) {
  create_topic(node, "orders", 1);
  const SimConsumer consumer(node, "billing");
  const auto pull = [&](const std::string& expression) {
    const Fields filter{{"sysFlag", "4"}, {"expressionType", "SQL92"}, {"subscription", expression}};
    return consumer.link->call(kPullMessage, with(consumer.pull_fields("orders", 0, 0), filter));
  };
  const auto nested = [](std::size_t depth) { return std::string(depth, '(') + "a = 1" + std::string(depth, ')'); };
  EXPECT_EQ(pull(nested(64)).result(), kPullNotFound);
  EXPECT_TRUE(names_limit(pull(nested(65)), kSubscriptionParseFailed, "64"));
  EXPECT_EQ(pull("a = 1" + std::string(64 * kKiB - 5, ' ')).result(), kPullNotFound);
  EXPECT_TRUE(names_limit(pull("a = 1" + std::string(64 * kKiB - 4, ' ')), kSubscriptionParseFailed, "65536"));
}

TEST_F(Limits, JsonBody) {
  const auto with_value = [&](const std::string& value) { return heartbeat(R"({"clientID":"a","x":)" + value + "}"); };
  const auto nested = [](std::size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_EQ(with_value(nested(63)).result(), kSuccess);
  EXPECT_TRUE(names_limit(with_value(nested(64)), kSystemError, "64 deep"));
  EXPECT_EQ(with_value(R"("\")" + nested(100) + '"').result(), kSuccess);
  EXPECT_TRUE(names_limit(with_value(std::string(250'000, ',')), kSystemError, "250000 values"));
  EXPECT_TRUE(names_limit(with_value(std::string(4 * kMiB, ' ')), kSystemError, "4 MiB"));
}

}  // namespace
}  // namespace escrow::testing
