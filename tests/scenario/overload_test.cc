#include <gmock/gmock.h>

#include "app/protocols.h"
#include "remoting/session.h"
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

// Plays the event loop's part towards one producer that has many sends in flight.
class Visit : public ::testing::Test {
 protected:
  using Input = net::Session::Input;
  static constexpr std::size_t kHalves = protocol::VerdictChase::kLeastHalves;

  static net::Session& session_of(SimNode& node, const SimProducer& producer) {
    const Received sent = producer.link->call(kHeartBeat, {}, R"({"clientID":"shop"})");
    EXPECT_EQ(sent.result(), kSuccess);
    return *node.protocols().remoting.session(node.broker().clients.with_id("shop"));
  }

  std::int32_t post_half() { return shop.link->post(kSendMessageV2, shop.half_fields("orders"), "paid"); }

  std::vector<SimHalf> visit(std::size_t count, bool long_absence) {
    std::map<std::int32_t, Fields> sent;
    session.begin_visit();
    while (sent.size() < count) {
      const Fields fields = shop.half_fields("orders");
      const auto opaque = shop.link->post(kSendMessageV2, fields, "paid");
      sent[opaque] = fields;
      node.run();
      EXPECT_FALSE(shop.link->take_response(sent.begin()->first));
    }
    session.end_visit(long_absence);
    node.run();
    std::vector<SimHalf> halves;
    halves.reserve(sent.size());
    for (const auto& [opaque, fields] : sent)
      halves.push_back(SimProducer::half_of(fields, shop.link->take_response(opaque).value()));
    return halves;
  }

  void commit(const SimHalf& half) { shop.link->post(kEndTransaction, shop.end_fields(half, Say::kCommit), {}, true); }

  wire::ResultCode result_of(std::int32_t opaque) {
    node.run();
    return shop.link->take_response(opaque).value().result();
  }

  SimNode node;
  SimProducer shop{node};
  net::Session& session = session_of(node, shop);
};

TEST_F(Visit, SendsInTheWayOfItsVerdictsAreRefusedAndTheirRetriesAreNot) {
  const SimHalf earlier = shop.send_half("orders", "paid");
  const std::vector<SimHalf> halves = visit(kHalves, true);
  commit(earlier);
  std::vector<std::int32_t> in_the_way;
  for (const SimHalf& half : halves) {
    EXPECT_EQ(session.expected(), Input::kUrgent);
    in_the_way.push_back(post_half());
    node.run();
    EXPECT_FALSE(shop.link->take_response(in_the_way.front()));
    commit(half);
  }
  EXPECT_NE(session.expected(), Input::kUrgent);
  for (const auto opaque : in_the_way) EXPECT_EQ(result_of(opaque), kServiceNotAvailable);
  EXPECT_EQ(node.broker().context.counters.refused_sends, kHalves);
  EXPECT_EQ(read_topic(node, "orders").size(), kHalves + 1);
  EXPECT_EQ(result_of(post_half()), kSuccess);
  EXPECT_EQ(session.expected(), Input::kNewWork);
}

TEST_F(Visit, VerdictsThatDoNotComeAreGivenUp) {
  visit(kHalves, true);
  const auto in_the_way = post_half();
  node.advance(protocol::VerdictChase::kPatience);
  EXPECT_EQ(result_of(in_the_way), kServiceNotAvailable);
  EXPECT_EQ(result_of(post_half()), kSuccess);
}

TEST_F(Visit, NothingIsRefusedAfterAShortWaitOrForAFewVerdicts) {
  visit(kHalves, false);
  EXPECT_EQ(result_of(post_half()), kSuccess);
  visit(kHalves - 1, true);
  EXPECT_EQ(result_of(post_half()), kSuccess);
}

TEST_F(Visit, OneWayAndOrderedSendsAndAConsumersRetriesAreNotRefused) {
  visit(kHalves, true);
  shop.link->post(kSendMessageV2, shop.send_fields("notes"), "unheard", true);
  const auto retry =
      shop.link->post(kSendMessageV2, shop.send_fields("%RETRY%billing", {{"RETRY_TOPIC", "notes"}}), "again");
  const auto ordered = shop.link->post(kSendMessageV2, shop.send_fields("steps", {{"ESCROW_ORDER_KEY", "7"}}), "first");
  node.advance(protocol::VerdictChase::kPatience);
  EXPECT_EQ(result_of(retry), kSuccess);
  EXPECT_EQ(result_of(ordered), kSuccess);
  EXPECT_THAT(bodies_in(node, "notes"), ElementsAre("unheard"));
}

TEST(Overload, AConsumerThatIsBehindHasAllItsQueuesReadAtOnce) {
  SimNode node;
  SimProducer shop(node);
  shop.send("orders", "old");
  node.lose_power_and_restart();
  SimConsumer billing(node, "billing");
  billing.subscribe("orders");

  node.readers_stalled = true;
  std::vector<std::int32_t> pulls(32);
  for (auto& opaque : pulls) opaque = billing.link->post(kPullMessage, billing.pull_fields("orders", 0, 0));
  node.run();
  EXPECT_FALSE(billing.link->take_response(pulls.front()));
  node.readers_stalled = false;
  node.run();
  for (const auto opaque : pulls) EXPECT_TRUE(billing.link->take_response(opaque));
}

}  // namespace
}  // namespace escrow::testing
