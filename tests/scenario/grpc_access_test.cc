#include "support/grpc_scenario.h"

namespace escrow::testing::rpc {
namespace {

constexpr std::string_view kGrpcAccounts = R"(
accounts:
- {accessKey: shop, secretKey: shop-secret, topicPerms: [orders=PUB]}
- {accessKey: depot, secretKey: depot-secret, topicPerms: [orders=SUB], groupPerms: [workers=SUB]}
)";

TEST_F(Grpc, EveryCallNeedsASignatureAndItsRight) {
  set_accounts(std::string(kGrpcAccounts));
  EXPECT_EQ(sender.route("orders").status().code(), pb::UNAUTHORIZED);
  EXPECT_FALSE(is_known("sender"));
  sender.sign("shop//Rocketmq", "shop-secret", false);
  const pb::SendResultEntry half = sender.send(message("paid", pb::TRANSACTION));
  ASSERT_EQ(half.status().code(), pb::OK);
  EXPECT_EQ(sender.try_send(message("x", pb::NORMAL, "payroll")), pb::FORBIDDEN);
  EXPECT_EQ(sender.route("payroll").status().message(), "account 'shop' lacks the right PUB or SUB on topic 'payroll'");
  EXPECT_EQ(code_of(sender.start_receive()), pb::FORBIDDEN);

  receiver.sign("depot", "depot-secret");
  EXPECT_EQ(receiver.end(half, pb::COMMIT), pb::FORBIDDEN);
  EXPECT_EQ(sender.end(half, pb::COMMIT), pb::OK);
  const std::string handle = handle_of(receiver.receive().at(0));
  EXPECT_EQ(sender.ack(handle), pb::FORBIDDEN);
  EXPECT_EQ(sender.forward(handle), pb::FORBIDDEN);
  EXPECT_EQ(sender.change(handle, 1s).receipt_handle(), handle);

  // What was accepted a moment ago proves nothing for another signature or time.
  receiver.sign("depot", "shop-secret");
  EXPECT_EQ(receiver.ack(handle), pb::UNAUTHORIZED);
  receiver.sign("depot", "depot-secret");
  receiver.metadata["x-mq-date-time"] = "20270115T080001Z";
  EXPECT_EQ(receiver.ack(handle), pb::UNAUTHORIZED);
}

TEST_F(Grpc, AHandleGivesNoRightOnItsTopic) {
  create_topic(node, "payroll", 1);
  sender.send(message("salary", pb::NORMAL, "payroll"));
  sender.poll.mutable_message_queue()->mutable_topic()->set_name("payroll");
  const std::string handle = handle_of(sender.receive().at(0));
  set_accounts(std::string(kGrpcAccounts));
  receiver.sign("depot", "depot-secret");
  EXPECT_EQ(receiver.ack(handle), pb::INVALID_RECEIPT_HANDLE);
}

TEST_F(Grpc, AnotherAccountCannotBorrowAClientsIdAndALostRightClosesItsConnection) {
  set_accounts(std::string(kGrpcAccounts));
  sender.sign("shop", "shop-secret");
  sender.start_producer();
  sender.send(message("paid", pb::TRANSACTION));
  Client namesake(node, "sender");
  namesake.sign("depot", "depot-secret");
  namesake.start_producer();
  node.advance(6500ms);
  EXPECT_THAT(namesake.take_checks(), IsEmpty());
  EXPECT_EQ(sender.take_checks().size(), 1);

  std::string changed(kGrpcAccounts);
  set_accounts(changed.replace(changed.find("orders=PUB"), 6, "others"));
  EXPECT_FALSE(sender.channel->link.is_open());
  EXPECT_TRUE(namesake.is_served());
}

}  // namespace
}  // namespace escrow::testing::rpc
