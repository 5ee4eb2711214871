#include "support/scenario.h"

namespace escrow::testing {
namespace {

Fields tag(const std::string& name) { return {{"TAGS", name}}; }

// The offset at which the group would start, or -1 if its client must decide.
QueueOffset start_of(SimConsumer& consumer, int queue = 0) {
  const Received reply = consumer.query_offset("orders", queue);
  return reply.result() == kQueryNotFound ? -1 : reply.number("offset");
}

std::string pulled(SimConsumer& consumer, QueueOffset offset) {
  return text_of(messages_in(consumer.pull("orders", 0, offset).body));
}

std::int32_t long_poll(SimConsumer& consumer, QueueOffset offset) {
  return consumer.link->post(kPullMessage, consumer.pull_fields("orders", 0, offset, 15s));
}

std::string members_seen_by(SimConsumer& consumer) {
  const std::string body = consumer.link->call(kGetConsumerListByGroup, {{"consumerGroup", consumer.group}}).body;
  return body.empty() ? body : body.substr(body.find('['), body.find(']') - body.find('[') + 1);
}

bool told_to_rebalance(SimConsumer& consumer) { return !std::exchange(consumer.link->requests, {}).empty(); }

bool locks(SimConsumer& consumer, wire::RequestCode code = kLockBatchMq) {
  const std::string body =
      fmt::format(R"({{"consumerGroup":"{}","clientId":"{}","mqSet":[{{"topic":"orders","queueId":0}}]}})",
                  consumer.group, consumer.client_id);
  return mentions(consumer.link->call(code, {}, body).body, "orders");
}

Received reset_to_start(SimNode& node) {
  return node.connect().call(kInvokeBrokerToResetOffset,
                             {{"group", "billing"}, {"topic", "orders"}, {"timestamp", "0"}, {"isForce", "true"}});
}

ESCROW_SCENARIOS(ConsumerStart);

TEST_P(ConsumerStart, YoungQueueIsReadFromItsBeginning) {
  producer.send("orders", "a");
  node.jump(59min);
  SimConsumer consumer(node, "billing");
  consumer.subscribe("orders");
  EXPECT_EQ(text_of(consumer.consume("orders")), "a");
}

TEST_P(ConsumerStart, LastOffsetIsTheEndWhenTheGroupFirstSubscribed) {
  producer.send("orders", "old");
  node.jump(61min);
  SimConsumer consumer(node, "billing");
  consumer.subscribe("orders");
  producer.send("orders", "new");
  restart();
  consumer.reconnect();
  consumer.heartbeat();
  EXPECT_EQ(text_of(consumer.consume("orders")), "new");
}

TEST_P(ConsumerStart, QueueAddedAfterSubscribingIsReadFromItsBeginning) {
  create_topic(node, "orders", 1);
  SimConsumer consumer(node, "billing");
  consumer.subscribe("orders");
  consumer.subscribe("refunds");
  create_topic(node, "orders", 2);
  producer.send("orders", "a", {}, 1);
  producer.send("refunds", "b");
  node.jump(2h);
  EXPECT_EQ(text_of(consumer.consume("orders")), "a");
  EXPECT_EQ(text_of(consumer.consume("refunds")), "b");
}

TEST_P(ConsumerStart, OtherwiseTheClientsPolicyDecides) {
  producer.send("orders", "a");
  SimConsumer by_time(node, "by_time");
  by_time.start = "CONSUME_FROM_TIMESTAMP";
  by_time.subscribe("orders");
  EXPECT_EQ(start_of(by_time), -1);

  node.jump(2h);
  SimConsumer from_first(node, "from_first");
  from_first.start = "CONSUME_FROM_FIRST_OFFSET";
  from_first.subscribe("orders");
  EXPECT_EQ(start_of(from_first), -1);
  SimConsumer puller(node, "puller");
  puller.consume_type = "CONSUME_ACTIVELY";
  puller.subscribe("orders");
  EXPECT_EQ(start_of(puller), -1);
}

ESCROW_SCENARIOS(ConsumerPull);

TEST_P(ConsumerPull, TagsAreComparedAsText) {
  for (const char* name : {"Aa", "BB", "größe", "Aaa"}) producer.send("orders", name, tag(name));  // Java: Aa == BB.
  producer.send("orders", "untagged");
  restart();
  SimConsumer consumer(node, "billing");
  consumer.subscribe("orders", "größe || Aa");
  EXPECT_EQ(text_of(consumer.consume("orders")), "Aa größe");
  EXPECT_EQ(start_of(consumer), 5);
}

TEST_P(ConsumerPull, GoLabelsEveryPullTagAndSendsNoVersion) {
  producer.send("orders", "small", {{"price", "5"}});
  producer.send("orders", "large", {{"price", "50"}});
  SimConsumer consumer(node, "billing");
  consumer.link->style.language = wire::Language::kGo;
  consumer.subscribe("orders", "price > 10", "SQL92");
  const Fields pull = with(consumer.pull_fields("orders", 0, 0), {{"expressionType", "TAG"}, {"subVersion", "0"}});
  EXPECT_EQ(text_of(messages_in(consumer.link->call(kPullMessage, pull).body)), "large");
}

TEST_P(ConsumerPull, UnknownOrOutdatedFilterPassesNothing) {
  producer.send("orders", "a", tag("a"));
  SimConsumer consumer(node, "billing");
  EXPECT_EQ(consumer.pull("orders", 0, 0).result(), kSubscriptionNotExist);
  consumer.subscribe("orders", "b");
  const Fields newer = with(consumer.pull_fields("orders", 0, 0), {{"subVersion", "2"}});
  EXPECT_EQ(consumer.link->call(kPullMessage, newer).result(), kSubscriptionNotExist);
}

TEST_P(ConsumerPull, LongPollEndsWithTheFirstDurableMatch) {
  create_topic(node, "orders", 1);
  SimConsumer consumer(node, "billing");
  consumer.subscribe("orders", "wanted");
  const auto poll = long_poll(consumer, 0);
  producer.send("orders", "a", tag("unwanted"));
  node.writer_stalled = true;
  const auto send = producer.link->post(kSendMessageV2, producer.send_fields("orders", tag("wanted")), "b");
  node.advance(5s);
  EXPECT_FALSE(consumer.link->take_response(poll));
  EXPECT_FALSE(producer.link->take_response(send));

  node.writer_stalled = false;
  node.run();
  EXPECT_EQ(text_of(messages_in(consumer.link->take_response(poll).value().body)), "b");
}

TEST_P(ConsumerPull, LongPollEndsEmptyAtItsDeadlineOrAtShutdown) {
  create_topic(node, "orders", 1);
  SimConsumer consumer(node, "billing");
  consumer.subscribe("orders");
  const Timestamp start = node.now;
  auto poll = long_poll(consumer, 0);
  node.advance(20s);
  const Received reply = consumer.link->take_response(poll).value();
  EXPECT_EQ(reply.result(), kPullNotFound);
  EXPECT_EQ(reply.at - start, 15s);

  poll = long_poll(consumer, 0);
  node.stop();
  EXPECT_TRUE(consumer.link->take_response(poll));
}

TEST_P(ConsumerPull, OffsetOutsideTheQueueIsMoved) {
  producer.send("orders", "a");
  SimConsumer consumer(node, "billing");
  consumer.subscribe("orders");
  const Received reply = consumer.pull("orders", 0, 7);
  EXPECT_EQ(reply.result(), kPullOffsetMoved);
  EXPECT_EQ(reply.number("nextBeginOffset"), 1);
}

TEST_P(ConsumerPull, ConsumerTopicOrGroupMayGoDuringARead) {
  for (int i = 0; i < 8; ++i) producer.send("orders", std::string(64 * kKiB, 'x'));
  restart();
  node.disk.set_cache_cold(true);
  SimConsumer leaving(node, "leaving");
  SimConsumer deleted(node, "deleted");
  SimConsumer staying(node, "staying");
  node.readers_stalled = true;
  std::int32_t poll = 0;
  for (SimConsumer* consumer : {&leaving, &deleted, &staying}) {
    consumer->subscribe("orders");
    poll = long_poll(*consumer, 0);
  }
  leaving.link->close();
  node.connect().call(kDeleteSubscriptionGroup, {{"groupName", "deleted"}, {"cleanOffset", "true"}});
  node.connect().call(kDeleteTopicInBroker, {{"topic", "orders"}});
  node.readers_stalled = false;
  node.run();
  EXPECT_EQ(deleted.link->take_response(poll).value().result(), kSubscriptionGroupNotExist);
  EXPECT_EQ(staying.link->take_response(poll).value().result(), kTopicNotExist);
}

TEST_P(ConsumerPull, GetsNothingOfATopicThatWasMadeAnewDuringItsRead) {
  for (int i = 0; i < 8; ++i) producer.send("orders", std::string(64 * kKiB, 'x'));
  restart();
  node.disk.set_cache_cold(true);
  SimConsumer consumer(node, "billing");
  consumer.subscribe("orders");
  ASSERT_FALSE(pulled(consumer, 7).empty());  // Brings the index in, so that the next pull waits for bodies.
  node.readers_stalled = true;
  const auto poll = long_poll(consumer, 0);
  node.connect().call(kDeleteTopicInBroker, {{"topic", "orders"}});
  producer.send("orders", "new");
  node.readers_stalled = false;
  node.run();
  const Received reply = consumer.link->take_response(poll).value();
  EXPECT_EQ(text_of(messages_in(reply.body)).substr(0, 8), "new");
  EXPECT_EQ(reply.number("nextBeginOffset"), 1);
}

TEST_P(ConsumerPull, IsAnsweredWhenTheClockIsSetBackEvenBehindANewerOne) {
  create_topic(node, "orders", 1);
  SimConsumer consumer(node, "billing");
  consumer.subscribe("orders");
  const auto older = long_poll(consumer, 0);
  node.broker().set_time(node.now -= 1h);
  const auto newer = long_poll(consumer, 0);
  node.run();
  EXPECT_EQ(consumer.link->take_response(older).value().result(), kPullNotFound);
  EXPECT_FALSE(consumer.link->take_response(newer));
}

ESCROW_SCENARIOS(ConsumerOffsets);

TEST_P(ConsumerOffsets, AreCoalescedAndNoPullWaitsForThem) {
  for (int i = 0; i < 20; ++i) producer.send("orders", "a");
  SimConsumer consumer(node, "billing");
  consumer.subscribe("orders");
  node.writer_stalled = true;
  const auto pull_and_commit = [&](int offset) {
    const Fields commit{{"sysFlag", "1"}, {"commitOffset", std::to_string(offset)}};
    return consumer.link->call(kPullMessage, with(consumer.pull_fields("orders", 0, offset), commit)).result();
  };
  EXPECT_EQ(pull_and_commit(1), kSuccess);
  node.writer_stalled = false;
  node.run();

  const std::uint64_t syncs = node.disk.syncs();
  for (int offset = 2; offset < 20; ++offset) pull_and_commit(offset);
  EXPECT_EQ(node.disk.syncs(), syncs);
  node.advance(1500ms);
  restart();
  consumer.reconnect();
  EXPECT_EQ(start_of(consumer), 19);
}

TEST_P(ConsumerOffsets, AcknowledgedOneIsDurableAndNeverPastTheEnd) {
  producer.send("orders", "a");
  SimConsumer consumer(node, "billing");
  consumer.commit("orders", 0, 1000);
  restart();
  consumer.reconnect();
  EXPECT_EQ(start_of(consumer), 1);
}

TEST_P(ConsumerOffsets, ResetWinsOverARunningConsumer) {
  create_topic(node, "orders", 1);
  producer.send("orders", "a");
  producer.send("orders", "b");
  SimConsumer consumer(node, "billing");
  consumer.subscribe("orders");
  consumer.consume("orders");

  ASSERT_EQ(reset_to_start(node).result(), kSuccess);
  consumer.commit("orders", 0, 2);
  EXPECT_EQ(start_of(consumer), 0);
  EXPECT_EQ(consumer.pull("orders", 0, 2).result(), kPullOffsetMoved);
  EXPECT_EQ(text_of(consumer.consume("orders")), "a b");

  const auto poll = long_poll(consumer, 2);
  reset_to_start(node);
  EXPECT_EQ(consumer.link->take_response(poll).value().number("nextBeginOffset"), 0);
}

TEST_P(ConsumerOffsets, ResetThatNobodyHeardOfGoesWithItsTopic) {
  producer.send("orders", "old");
  SimConsumer consumer(node, "billing");
  consumer.subscribe("orders");
  ASSERT_EQ(node.connect()
                .call(kInvokeBrokerToResetOffset, {{"group", "billing"}, {"topic", "orders"}, {"isForce", "true"}})
                .result(),
            kSuccess);
  node.connect().call(kDeleteTopicInBroker, {{"topic", "orders"}});
  producer.send("orders", "new");
  EXPECT_EQ(pulled(consumer, 0), "new");
}

TEST_P(ConsumerOffsets, ResetReachesEachBroadcasterAndOutlastsNoneOfThem) {
  producer.send("orders", "a");
  SimConsumer first(node, "billing", "first");
  SimConsumer second(node, "billing", "second");
  SimConsumer gone(node, "billing", "gone");
  for (SimConsumer* consumer : {&first, &second, &gone}) {
    consumer->model = "BROADCASTING";
    consumer->subscribe("orders");
  }
  reset_to_start(node);
  gone.link->close();
  EXPECT_EQ(first.pull("orders", 0, 1).result(), kPullOffsetMoved);
  EXPECT_EQ(first.pull("orders", 0, 1).result(), kPullNotFound);
  EXPECT_EQ(second.pull("orders", 0, 1).result(), kPullOffsetMoved);
  first.commit("orders", 0, 1);
  EXPECT_EQ(start_of(first), 1);
}

ESCROW_SCENARIOS(ConsumerMembers);

TEST_P(ConsumerMembers, AreAssignedTheirShareOfTheQueues) {
  create_topic(node, "orders", 3);
  SimConsumer first(node, "billing", "a");
  SimConsumer second(node, "billing", "b");
  first.subscribe("orders");
  second.subscribe("orders");
  const auto share = [&](const char* client, const char* strategy, const char* model = "CLUSTERING") {
    const std::string query = fmt::format(
        R"({{"topic":"orders","consumerGroup":"billing","clientId":"{}","strategyName":"{}","messageModel":"{}"}})",
        client, strategy, model);
    const std::string body = first.link->call(kQueryAssignment, {}, query).body;
    std::string queues;
    for (const char* queue : {"0", "1", "2"})
      queues += mentions(body, std::string(R"("queueId":)") + queue) ? queue : "";
    return queues;
  };
  EXPECT_EQ(share("a", "AVG") + " " + share("b", "AVG"), "01 2");
  EXPECT_EQ(share("a", "AVG_BY_CIRCLE") + " " + share("b", "AVG_BY_CIRCLE"), "02 1");
  EXPECT_EQ(share("stranger", "AVG"), "");
  EXPECT_EQ(share("b", "AVG", "BROADCASTING"), "012");
}

TEST_P(ConsumerMembers, AreToldWhenOneJoinsOrLeaves) {
  SimConsumer a(node, "billing", "a");
  SimConsumer b(node, "billing", "b");
  a.subscribe("orders");
  told_to_rebalance(a);
  a.heartbeat();
  EXPECT_FALSE(told_to_rebalance(a));

  b.subscribe("orders");
  EXPECT_TRUE(told_to_rebalance(a));
  EXPECT_EQ(members_seen_by(a), R"(["a","b"])");
  b.link->close();
  node.run();
  EXPECT_TRUE(told_to_rebalance(a));
  EXPECT_EQ(members_seen_by(a), R"(["a"])");
}

TEST_P(ConsumerMembers, GoConsumerLeavesByMissingFromTheHeartbeat) {
  SimConsumer a(node, "billing", "a");
  SimConsumer b(node, "billing", "b");
  a.subscribe("orders");
  b.subscribe("orders");
  b.link->call(kHeartBeat, {}, R"({"clientID":"b","producerDataSet":[{"groupName":"p"}],"consumerDataSet":[]})");
  EXPECT_EQ(members_seen_by(a), R"(["a"])");
}

TEST_P(ConsumerMembers, KeepTheirSharesAndFiltersAcrossARestartUntilTheirNextHeartbeats) {
  producer.send("orders", "unwanted", tag("x"));
  producer.send("orders", "wanted", tag("a"));
  SimConsumer a(node, "billing", "a");
  SimConsumer b(node, "billing", "b");
  a.subscribe("orders", "a");
  b.subscribe("orders", "a");
  restart();
  a.reconnect();
  EXPECT_EQ(members_seen_by(a), R"(["a","b"])");
  EXPECT_EQ(pulled(a, 0), "wanted");
  a.heartbeat();
  EXPECT_EQ(members_seen_by(a), R"(["a"])");
}

TEST_P(ConsumerMembers, ThatDisagreeAreReportedOnceWithTheQueuesLeftUnread) {
  create_topic(node, "orders", 4);
  SimConsumer a(node, "billing", "a");
  SimConsumer b(node, "billing", "b");
  a.subscribe("orders", "paid");
  b.subscribe("refunds");
  a.heartbeat();
  EXPECT_EQ(node.log_lines_with("a wants 'paid', b does not subscribe, which leaves queues 2 3 unread"), 1U);
}

TEST_P(ConsumerMembers, PullWaitsAtAnotherMembersMessageThroughARollingDeploy) {
  SimConsumer old_version(node, "billing", "old");
  SimConsumer new_version(node, "billing", "new");
  old_version.subscribe("orders", "a");
  new_version.subscribe("orders", "a || b");
  for (const char* name : {"a", "nobody", "b", "a"}) producer.send("orders", name, tag(name));
  EXPECT_EQ(old_version.pull("orders", 0, 0).number("nextBeginOffset"), 2);
  node.jump(9min);
  EXPECT_EQ(old_version.pull("orders", 0, 2).number("nextBeginOffset"), 2);

  const auto poll = long_poll(old_version, 2);
  old_version.subscribe("orders", "b||a");
  node.advance(1s);
  EXPECT_EQ(text_of(messages_in(old_version.link->take_response(poll).value().body)), "b a");
  EXPECT_EQ(delivered("%DLQ%billing"), "");
}

TEST_P(ConsumerMembers, AfterTenMinutesAnotherMembersMessageBecomesADeadLetter) {
  SimConsumer a(node, "billing", "a");
  SimConsumer b(node, "billing", "b");
  a.subscribe("orders", "a");
  b.subscribe("orders", "b");
  for (const char* name : {"a", "b", "nobody", "a"}) producer.send("orders", name, tag(name));
  node.jump(10min);
  EXPECT_EQ(text_of(a.consume("orders")), "a a");
  restart();
  ASSERT_EQ(delivered("%DLQ%billing"), "b");
  EXPECT_TRUE(mentions(read_topic(node, "%DLQ%billing")[0].properties.at("ESCROW_DEAD_REASON"), "disagree"));
}

TEST_P(ConsumerMembers, ThatDisagreeLoseNothingBetweenARestartAndTheirHeartbeats) {
  SimConsumer a(node, "billing", "a");
  SimConsumer b(node, "billing", "b");
  a.subscribe("orders", "a");
  b.subscribe("orders", "b");
  producer.send("orders", "for a", tag("a"), 1);
  producer.send("orders", "for b", tag("b"), 0);
  restart();
  a.reconnect();
  b.reconnect();

  // Its client would drop a message with another tag, and count it as consumed.
  EXPECT_EQ(b.pull("orders", 1, 0).result(), kSubscriptionNotExist);
  a.heartbeat();
  EXPECT_EQ(a.pull("orders", 0, 0).number("nextBeginOffset"), 0);
  b.heartbeat();
  EXPECT_EQ(pulled(b, 0), "for b");
}

TEST_P(ConsumerMembers, BroadcastersMayDiffer) {
  SimConsumer a(node, "screens", "a");
  SimConsumer b(node, "screens", "b");
  a.model = b.model = "BROADCASTING";
  a.subscribe("orders", "a");
  b.subscribe("orders", "b");
  for (const char* name : {"b", "a"}) producer.send("orders", name, tag(name));
  EXPECT_EQ(pulled(a, 0), "a");
  EXPECT_EQ(node.log_lines_with("disagree"), 0U);
}

TEST_P(ConsumerMembers, LockOutlivesItsConnectionUntilReleasedOrExpired) {
  create_topic(node, "orders", 1);
  SimConsumer a(node, "billing", "a");
  SimConsumer b(node, "billing", "b");
  SimConsumer outsider(node, "shipping", "b");
  EXPECT_TRUE(locks(a));
  EXPECT_TRUE(locks(outsider));
  locks(b, kUnlockBatchMq);
  a.link->close();
  node.advance(59s);
  EXPECT_FALSE(locks(b));
  node.advance(2s);
  EXPECT_TRUE(locks(b));

  a.reconnect();
  EXPECT_FALSE(locks(a));
  locks(b, kUnlockBatchMq);
  EXPECT_TRUE(locks(a));
}

TEST_P(ConsumerMembers, LockOutlivesAPowerCutForAsLongAsItsHolderTrustsIt) {
  create_topic(node, "orders", 1);
  SimConsumer a(node, "billing", "a");
  ASSERT_TRUE(locks(a));
  restart();
  SimConsumer b(node, "billing", "b");
  node.advance(30s);
  EXPECT_FALSE(locks(b));
  node.advance(31s);
  EXPECT_TRUE(locks(b));
}

}  // namespace
}  // namespace escrow::testing
