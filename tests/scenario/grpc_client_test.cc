#include "support/grpc_scenario.h"

namespace escrow::testing::rpc {
namespace {

TEST_F(Grpc, RouteNamesTheAddressThatTheClientUsedAndCreatesNothing) {
  const pb::MessageQueue queue = sender.route("new").message_queues(0);
  EXPECT_EQ(queue.id(), 0);
  EXPECT_EQ(queue.permission(), pb::READ_WRITE);
  EXPECT_THAT(queue.accept_message_types(), ElementsAre(pb::NORMAL, pb::FIFO, pb::DELAY, pb::TRANSACTION));
  EXPECT_EQ(queue.broker().endpoints().scheme(), pb::DOMAIN_NAME);
  EXPECT_EQ(queue.broker().endpoints().addresses(0).host(), "mq.example");
  EXPECT_EQ(queue.broker().endpoints().addresses(0).port(), 18081);
  EXPECT_EQ(node.broker().topics.find("new"), nullptr);
  EXPECT_EQ(sender.route("no spaces").status().code(), pb::ILLEGAL_TOPIC);

  node.config.advertised_host = "192.0.2.7";
  node.config.auto_create_topics = false;
  restart();
  const pb::Endpoints endpoints = sender.route("orders").message_queues(0).broker().endpoints();
  EXPECT_EQ(endpoints.scheme(), pb::IPv4);
  EXPECT_EQ(endpoints.addresses(0).host(), "192.0.2.7");
  EXPECT_EQ(endpoints.addresses(0).port(), 8081);
  EXPECT_EQ(sender.route("new").status().code(), pb::TOPIC_NOT_FOUND);
  EXPECT_EQ(sender.try_send(message("x", pb::NORMAL, "new")), pb::TOPIC_NOT_FOUND);
}

TEST_F(Grpc, SettingsSuitEachKindOfClient) {
  const pb::Settings producing = sender.start_producer();
  EXPECT_EQ(producing.publishing().max_body_size(), 4 * kMiB);
  EXPECT_TRUE(producing.backoff_policy().has_exponential_backoff());

  configure({.ordered = true, .max_retries = 2});
  const pb::Settings consuming = receiver.start_push_consumer();
  EXPECT_TRUE(consuming.subscription().fifo());
  EXPECT_EQ(consuming.backoff_policy().max_attempts(), 3);
  EXPECT_EQ(consuming.backoff_policy().customized_backoff().next(1).seconds(), 5);

  Client from_node(node, "node", "HTTP");
  EXPECT_TRUE(from_node.start_push_consumer().backoff_policy().has_exponential_backoff());
  EXPECT_LT(from_node.start_producer().publishing().max_body_size(), 4 * kMiB);
}

TEST_F(Grpc, NodeWithSeveralTopicsHearsItsSettingsAgainUntilItSends) {
  Client from_node(node, "node", "HTTP");
  from_node.start_producer({"orders", "refunds"});
  idle(2s);
  from_node.send(message("started"));
  EXPECT_TRUE(parsed<pb::TelemetryCommand>(std::exchange(from_node.telemetry->messages, {}).at(0)).has_settings());
  idle(2s);
  EXPECT_THAT(from_node.take_checks(), IsEmpty());
}

TEST_F(Grpc, TelemetryEndsWhenTheClientClosesItsHalfAndWhenTheBrokerStops) {
  sender.start_producer();
  sender.channel->write(*sender.telemetry, "", true);
  sender.channel->run();
  EXPECT_EQ(sender.telemetry->status(), "0");
  EXPECT_THAT(node.broker().producers.members("orders"), IsEmpty());

  receiver.start_push_consumer();
  receiver.poll.mutable_long_polling_timeout()->set_seconds(20);
  const Call& waiting = receiver.start_receive();
  node.broker().stop_consumers();
  node.protocols().grpc.stop();
  receiver.channel->run();
  EXPECT_EQ(code_of(waiting), pb::MESSAGE_NOT_FOUND);
  EXPECT_EQ(receiver.telemetry->status(), "0");
  EXPECT_EQ(receiver.channel->gone_away, 0);
}

TEST_F(Grpc, AHandoverTakesTheCallsThatWereOnTheirWay) {
  receiver.start_push_consumer();
  EXPECT_FALSE(receiver.channel->link.go_away());
  node.run();
  EXPECT_FALSE(receiver.channel->link.go_away());
  receiver.poll.mutable_long_polling_timeout()->set_seconds(20);
  const Call& racing = receiver.start_receive();
  receiver.channel->run();
  EXPECT_TRUE(receiver.channel->link.go_away());
  node.broker().stop_consumers();
  receiver.channel->run();
  EXPECT_EQ(code_of(racing), pb::MESSAGE_NOT_FOUND);
  EXPECT_EQ(receiver.telemetry->status(), "0");
}

TEST_F(Grpc, AConnectionThatClosesWhileTheBrokerStopsIsNotTouchedAgain) {
  sender.start_producer();
  const ConnectionId id = node.broker().clients.with_id("sender");
  node.protocols().grpc.stop();
  sender.channel->run();
  ASSERT_FALSE(sender.channel->link.is_open());
  EXPECT_FALSE(node.broker().clients.at(id).peer->congested());
}

TEST_F(Grpc, AClientIsItsIdAcrossConnections) {
  receiver.channel = sender.channel;
  sender.start_producer();
  receiver.receive();
  const broker::Broker& broker = node.broker();
  EXPECT_THAT(broker.producers.groups_of(broker.clients.with_id("sender")), ElementsAre("orders"));
  EXPECT_THAT(broker.members.groups_of(broker.clients.with_id("receiver")), ElementsAre("workers"));

  const std::shared_ptr<SimChannel> shared = sender.channel;
  const ConnectionId id = broker.clients.with_id("receiver");
  receiver.reconnect();
  ASSERT_TRUE(receiver.is_served());
  shared->link.close();
  EXPECT_FALSE(is_known("sender"));
  EXPECT_EQ(broker.clients.with_id("receiver"), id);
  node.jump(121s);
  EXPECT_FALSE(is_known("receiver"));
}

}  // namespace
}  // namespace escrow::testing::rpc
