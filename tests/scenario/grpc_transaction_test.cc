#include "support/grpc_scenario.h"

namespace escrow::testing::rpc {
namespace {

TEST_F(Grpc, VerdictsFollowTheRulesAndTheirIdsOutliveARestart) {
  const pb::Message paid = message("paid", pb::TRANSACTION);
  const pb::SendResultEntry first = sender.send(paid);
  EXPECT_EQ(sender.send(paid).transaction_id(), first.transaction_id()) << "a retry is the same transaction";
  const pb::SendResultEntry second = sender.send(message("cancelled", pb::TRANSACTION));
  restart();
  EXPECT_EQ(sender.end(first, pb::TRANSACTION_RESOLUTION_UNSPECIFIED), pb::OK);
  EXPECT_EQ(sender.end(second.message_id(), first.transaction_id(), pb::COMMIT), pb::FORBIDDEN);
  EXPECT_EQ(delivered(), "");

  EXPECT_EQ(sender.end(first, pb::COMMIT), pb::OK);
  EXPECT_EQ(sender.end(first, pb::COMMIT), pb::OK);
  EXPECT_EQ(sender.end(first, pb::ROLLBACK), pb::BAD_REQUEST);
  EXPECT_EQ(sender.end(second, pb::ROLLBACK), pb::OK);
  EXPECT_EQ(sender.end(second, pb::COMMIT), pb::BAD_REQUEST);
  EXPECT_EQ(delivered(), "paid");
  for (const std::string& forged :
       {std::string(), std::string(24, '0'), first.transaction_id().substr(0, 8) + std::string(16, 'F')}) {
    EXPECT_EQ(sender.end(first.message_id(), forged, pb::COMMIT), pb::INVALID_TRANSACTION_ID);
  }
}

TEST_F(Grpc, AChecksRollbackIsOnlyAnInferenceEvenWithoutASource) {
  sender.start_producer({});
  pb::Message sent = message("paid", pb::TRANSACTION);
  set_property(sent, "order", "42");
  const pb::SendResultEntry half = sender.send(sent);
  node.advance(5900ms);
  EXPECT_THAT(sender.take_checks(), IsEmpty());
  node.advance(200ms);
  const auto check = sender.take_checks().at(0);
  EXPECT_EQ(check.message().topic().name(), "orders");
  EXPECT_EQ(check.message().body(), "paid");
  EXPECT_EQ(properties_of(check.message()), (Fields{{"order", "42"}}));
  EXPECT_EQ(sender.answer(check, pb::ROLLBACK), pb::OK);
  EXPECT_EQ(sender.end(half, pb::COMMIT), pb::OK);
  EXPECT_EQ(delivered(), "paid");
}

TEST_F(Grpc, OnlyAProducerWithATelemetryStreamIsAsked) {
  pb::Message sent = message("paid", pb::TRANSACTION);
  sent.mutable_system_properties()->mutable_orphaned_transaction_recovery_duration()->set_seconds(20);
  sender.send(sent);
  Client other(node, "other");
  other.start_producer();
  node.advance(19s);
  EXPECT_THAT(other.take_checks(), IsEmpty());
  other.channel->cancel(*other.telemetry);
  other.channel->run();
  node.advance(60s);
  EXPECT_EQ(node.broker().context.counters.checks, 0);

  sender.telemetry = &sender.open("Telemetry");  // Without settings. Its send has told which topic it publishes.
  EXPECT_EQ(sender.take_checks().size(), 1);
  node.jump(5min);
  sender.channel->run();
  EXPECT_EQ(sender.telemetry->status(), "open");
}

TEST_F(Grpc, IsNotAskedAboutARemotingGroupThatIsNamedLikeItsTopic) {
  sender.start_producer();
  SimProducer namesake(node, "orders");
  namesake.send_half("payments", "paid");
  namesake.link->close();
  node.advance(10s);
  EXPECT_THAT(sender.take_checks(), IsEmpty());
}

TEST_F(Grpc, NodeIsNotAskedAboutAHalfThatItCouldNotReadButAboutThoseBehindIt) {
  const pb::SendResultEntry large = sender.send(message(std::string(4 * kMiB, 'x'), pb::TRANSACTION));
  sender.send(message("small", pb::TRANSACTION));
  Client from_node(node, "node", "HTTP");
  from_node.start_producer();
  node.advance(10s);
  EXPECT_EQ(from_node.answer(from_node.take_checks().at(0), pb::COMMIT), pb::OK);
  EXPECT_EQ(delivered(), "small");
  node.advance(10min);
  EXPECT_EQ(node.log_lines_with("withheld"), 0);
  EXPECT_EQ(node.log_lines_with("is parked"), 0);

  Client other(node, "other");
  other.start_producer();
  node.advance(2s);
  EXPECT_EQ(other.take_checks().at(0).message().system_properties().message_id(), large.message_id());
}

TEST_F(Grpc, TheNewestTelemetryStreamGetsTheSettingsAndTheChecks) {
  sender.start_producer();
  const Call& abandoned = *std::exchange(sender.telemetry, &sender.open("Telemetry"));
  sender.send(message("paid", pb::TRANSACTION));
  const auto repeated = parsed<pb::TelemetryCommand>(std::exchange(sender.telemetry->messages, {}).at(0));
  EXPECT_EQ(repeated.settings().publishing().max_body_size(), 4 * kMiB);
  node.advance(6500ms);
  EXPECT_EQ(sender.take_checks().size(), 1);
  EXPECT_THAT(abandoned.messages, IsEmpty());
}

TEST_F(Grpc, AnOrphanIsSettledByAnotherProducerOfItsTopicAfterARestart) {
  sender.send(message("paid", pb::TRANSACTION));
  restart();
  Client other(node, "other");
  other.start_producer();
  node.advance(7s);
  EXPECT_EQ(other.answer(other.take_checks().at(0), pb::COMMIT), pb::OK);
  EXPECT_EQ(text_of(receiver.receive()), "paid");
}

}  // namespace
}  // namespace escrow::testing::rpc
