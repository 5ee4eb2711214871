#include "grpc/metadata.h"
#include "support/grpc_scenario.h"

namespace escrow::testing::rpc {
namespace {

TEST_F(Grpc, AnUnacknowledgedMessageReturnsAndItsOldHandleIsStale) {
  sender.send(message("work"));
  const std::string first = handle_of(receiver.receive().at(0));
  const std::string extended = receiver.change(first, 30s).receipt_handle();
  node.advance(29s);
  EXPECT_EQ(code_of(receiver.start_receive()), pb::MESSAGE_NOT_FOUND);
  node.advance(2s);
  const pb::Message again = receiver.receive().at(0);
  EXPECT_EQ(again.system_properties().delivery_attempt(), 2);

  std::string forged = handle_of(again);
  forged[23] ^= 1;
  for (const std::string& bad : {extended, forged, std::string("nonsense")}) {
    EXPECT_EQ(receiver.ack(bad), pb::INVALID_RECEIPT_HANDLE);
    const auto refused = receiver.change(bad, 1s);
    EXPECT_EQ(refused.status().code(), pb::INVALID_RECEIPT_HANDLE);
    EXPECT_EQ(refused.receipt_handle(), bad);
    EXPECT_EQ(receiver.forward(bad), pb::OK);
  }
  EXPECT_EQ(receiver.change(handle_of(again), 13h).status().code(), pb::ILLEGAL_INVISIBLE_TIME);
  restart();
  EXPECT_EQ(receiver.ack(handle_of(again)), pb::OK);
  node.advance(60s);
  EXPECT_THAT(receiver.receive(), IsEmpty());
  EXPECT_EQ(delivered("%DLQ%workers"), "");
}

TEST_F(Grpc, APollWaitsForItsTimeOrUntilShortlyBeforeItsDeadline) {
  const auto waits = [&](const std::string& timeout) {
    receiver.metadata["grpc-timeout"] = timeout;
    const Timestamp began = node.now;
    for (const Call& call = receiver.start_receive(); !call.ended; receiver.channel->run()) node.advance(500ms);
    return node.now - began;
  };
  EXPECT_EQ(waits("8000000u"), 5s) << "Go names no poll time, and adds 3 s to it";
  receiver.poll.mutable_long_polling_timeout()->set_seconds(4);
  EXPECT_EQ(waits("99999999H"), 4s);
  EXPECT_EQ(waits("3S"), 2s);
  EXPECT_EQ(grpc::parse_timeout("2M"), 2min);
  EXPECT_EQ(grpc::parse_timeout("5000000n"), 5ms);
  EXPECT_EQ(grpc::parse_timeout("-1S"), std::nullopt);
}

TEST_F(Grpc, AConsumerMayStartBeforeItsTopicExistsAndFilters) {
  receiver.poll.mutable_message_queue()->mutable_topic()->set_name("later");
  receiver.poll.mutable_long_polling_timeout()->set_seconds(20);
  receiver.poll.mutable_filter_expression()->set_type(pb::SQL);
  receiver.poll.mutable_filter_expression()->set_expression("amount >");
  EXPECT_EQ(code_of(receiver.start_receive()), pb::ILLEGAL_FILTER_EXPRESSION);
  receiver.poll.mutable_filter_expression()->set_expression("amount > 5");
  const Call& waiting = receiver.start_receive();
  for (const std::string amount : {"3", "7"}) {
    pb::Message sent = message(amount, pb::NORMAL, "later");
    set_property(sent, "amount", amount);
    sender.send(sent);
  }
  receiver.channel->run();
  EXPECT_EQ(text_of(messages_of(waiting)), "7");
}

TEST_F(Grpc, ACancelledReceiveKeepsNothing) {
  receiver.poll.mutable_long_polling_timeout()->set_seconds(20);
  receiver.channel->cancel(receiver.start_receive());
  receiver.channel->run();
  sender.send(message("work"));

  node.writer_stalled = true;  // This one is given the message, and cancelled before its reply may leave.
  receiver.channel->cancel(receiver.start_receive());
  receiver.channel->run();
  node.writer_stalled = false;
  EXPECT_EQ(receiver.receive().at(0).system_properties().delivery_attempt(), 1);
}

TEST_F(Grpc, APushConsumerKeepsItsMessageUntilItTerminates) {
  receiver.start_push_consumer();
  sender.send(message("slow"));
  ASSERT_EQ(text_of(receiver.receive()), "slow");
  node.advance(5min);
  Client other(node, "other");
  EXPECT_THAT(other.receive(), IsEmpty());

  receiver.poll.mutable_long_polling_timeout()->set_seconds(20);
  const Call& waiting = receiver.start_receive();
  EXPECT_EQ(code_of(receiver.call("NotifyClientTermination", pb::NotifyClientTerminationRequest())), pb::OK);
  EXPECT_EQ(code_of(waiting), pb::MESSAGE_NOT_FOUND);
  EXPECT_EQ(receiver.telemetry->status(), "open");
  EXPECT_FALSE(is_known("receiver"));
  node.advance(2s);
  EXPECT_EQ(text_of(other.receive()), "slow");
}

TEST_F(Grpc, AStreamThatJavaRenewsWhileItClosesIsEnded) {
  EXPECT_EQ(code_of(sender.call("NotifyClientTermination", pb::NotifyClientTerminationRequest())), pb::OK);
  const Call& renewed = sender.open("Telemetry");
  sender.channel->run();
  EXPECT_EQ(renewed.status(), "0");
}

TEST_F(Grpc, AStuckMessageGroupHoldsUpNoOtherAndEndsAsADeadLetter) {
  create_topic(node, "orders", 4);
  configure({.ordered = true});
  receiver.start_push_consumer();
  for (const std::string body : {"a1", "a2", "b1", "a3", "b2"}) {
    pb::Message sent = message(body, pb::FIFO);
    sent.mutable_system_properties()->set_message_group(body.substr(0, 1));
    sender.send(sent);
  }
  std::string done;
  std::string stuck;
  receiver.poll.mutable_long_polling_timeout()->set_seconds(1);
  const auto receive = [&] {
    const Call& call = receiver.start_receive();
    node.advance(1s);
    receiver.channel->run();
    return messages_of(call);
  };
  const auto work = [&] {
    for (Messages got; !(got = receive()).empty();) {
      ASSERT_EQ(got.size(), 1);
      if (got[0].body() == "a1") {
        stuck = handle_of(got[0]);
      } else if (receiver.ack(handle_of(got[0])) == pb::OK) {
        done += got[0].body() + " ";
      }
    }
  };
  work();
  EXPECT_EQ(done, "b1 b2 ");
  EXPECT_EQ(receiver.forward(stuck), pb::OK);
  EXPECT_EQ(receiver.forward(stuck), pb::OK);
  work();
  EXPECT_EQ(done, "b1 b2 a2 a3 ");

  sender.poll.mutable_group()->set_name("undertakers");
  sender.poll.mutable_message_queue()->mutable_topic()->set_name("%DLQ%workers");
  const Messages dead = sender.receive();
  ASSERT_EQ(text_of(dead), "a1");
  EXPECT_EQ(dead[0].system_properties().dead_letter_queue().topic(), "orders");
  EXPECT_EQ(properties_of(dead[0]).at("ESCROW_DEAD_REASON"), "rejected by the consumer");
}

TEST_F(Grpc, ADeliveryOnALostConnectionIsNotRenewedForAClientThatIsBack) {
  receiver.start_push_consumer();
  sender.send(message("lost"));
  ASSERT_EQ(text_of(receiver.receive()), "lost");
  const std::shared_ptr<SimChannel> dead = receiver.channel;
  receiver.reconnect();
  ASSERT_TRUE(receiver.is_served());
  dead->link.close();
  node.advance(61s);
  EXPECT_EQ(text_of(receiver.receive()), "lost");
}

}  // namespace
}  // namespace escrow::testing::rpc
