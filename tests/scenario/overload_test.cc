#include <gmock/gmock.h>

#include "support/scenario.h"

namespace escrow::testing {
namespace {

using ::testing::ElementsAre;

TEST(Overload, AStalledDiskSlowsSendersAndThenRefusesThemButTakesVerdicts) {
  app::Settings settings;
  SimNode node(settings);
  SimProducer shop(node);
  const SimHalf half = shop.send_half("orders", "paid");
  node.writer_stalled = true;

  // Each connection is read no further after its first send, so it takes many to reach the limit.
  const std::string body(settings.max_message_size, 'x');
  std::size_t accepted = 0;
  std::optional<Received> refusal;
  for (; !refusal && accepted < 20; ++accepted) {
    SimProducer flood(node, "flood");
    const auto opaque = flood.link->post(kSendMessageV2, flood.send_fields("bulk"), body);
    node.run();
    refusal = flood.link->take_response(opaque);
  }
  ASSERT_TRUE(refusal);
  EXPECT_EQ(refusal->result(), kServiceNotAvailable);
  EXPECT_TRUE(mentions(refusal->remark, "overloaded"));

  shop.link->post(kEndTransaction, shop.end_fields(half, Say::kCommit), {}, true);
  node.writer_stalled = false;
  node.run();
  EXPECT_THAT(bodies_in(node, "orders"), ElementsAre("paid"));
  EXPECT_EQ(read_topic(node, "bulk").size(), accepted - 1);
}

TEST(Overload, LookUpsThatWaitForTheDiskHoldBackTheRestOfTheirConnection) {
  SimNode node;
  SimProducer shop(node);
  shop.send("orders", "old");
  const std::string id = std::to_string(read_topic(node, "orders").at(0).id);
  node.lose_power_and_restart();

  SimConnection& tool = node.connect();
  node.readers_stalled = true;
  for (int i = 0; i < 100; ++i) tool.post(kViewMessageById, {{"offset", id}});
  const auto route = tool.post(kGetRouteInfoByTopic, {{"topic", "orders"}});
  node.run();
  EXPECT_FALSE(tool.take_response(route));

  node.readers_stalled = false;
  node.run();
  EXPECT_TRUE(tool.take_response(route));
  EXPECT_EQ(text_of(messages_in(tool.take_response(route - 1).value().body)), "old");
}

}  // namespace
}  // namespace escrow::testing
