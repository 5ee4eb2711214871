#include <array>

#include "broker/broker.h"
#include "support/sim_storage.h"

namespace escrow::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using wire::RequestCode;
using wire::ResultCode;

// All that clients can see without changing it.
std::vector<std::string> view_of(SimNode& node) {
  std::vector<std::string> lines;
  SimConsumer observer(node, "billing");
  for (const std::string topic : {"orders", "gone", "%RETRY%billing", "%DLQ%billing"}) {
    lines.push_back(observer.link->call(RequestCode::kGetRouteInfoByTopic, {{"topic", topic}}).body);
    for (const RequestCode code :
         {RequestCode::kGetMinOffset, RequestCode::kGetMaxOffset, RequestCode::kQueryConsumerOffset}) {
      Received reply = observer.link->call(code, {{"consumerGroup", "billing"}, {"topic", topic}, {"queueId", "0"}});
      lines.push_back(fmt::format("{} {}: {}", topic, static_cast<int>(code), reply.fields["offset"]));
    }
    for (const SimMessage& message : read_topic(node, topic)) {
      lines.push_back(fmt::format("{} {}/{} id {} attempt {} at {}: {}", topic, message.queue, message.offset,
                                  message.id, message.attempt, epoch_millis(message.stored_at), message.body));
      EXPECT_THAT(bodies_of(look_up_id(*observer.link, message.id)), ElementsAre(message.body));
    }
  }
  EXPECT_THAT(bodies_of(look_up_key(*observer.link, "orders", "order-7")), ElementsAre("committed"));
  return lines;
}

struct Mishap {
  const char* name;
  void (*strike)(SimNode&);
};

const std::array kMishaps{
    Mishap{"CleanStop", [](SimNode& node) { node.stop(); }},
    Mishap{"Kill", [](SimNode& node) { node.kill(); }},
    Mishap{"PowerCut", [](SimNode& node) { node.lose_power(); }},
    Mishap{"NoIndexes",
           [](SimNode& node) {
             node.lose_power();
             delete_indexes(node.disk);
           }},
    Mishap{"NoCheckpoint",
           [](SimNode& node) {
             node.stop();
             node.disk.delete_file("index", "checkpoint");
           }},
    Mishap{"DamagedCheckpoint",
           [](SimNode& node) {
             node.stop();
             node.disk.flip_bit("index", "checkpoint", 50);
           }},
    Mishap{"EmptyCheckpoint",
           [](SimNode& node) {
             node.stop();
             node.disk.truncate_file("index", "checkpoint", 0);
           }},
    Mishap{"NoPages",
           [](SimNode& node) {
             node.kill();
             node.disk.delete_file("index", "pages");
           }},
    Mishap{"DamagedPages",
           [](SimNode& node) {
             node.kill();
             std::string bytes = node.disk.read_file("index", "pages");
             for (std::size_t at = 9; at < bytes.size(); at += kPageSize) bytes[at] ^= 1;
             node.disk.write_file("index", "pages", bytes);
           }},
};

// The number is how often retention has carried everything forward.
class Restart : public ::testing::TestWithParam<std::tuple<Mishap, int>> {};

TEST_P(Restart, ChangesNothingThatClientsSee) {
  const auto& [mishap, carries] = GetParam();
  app::Settings settings = small_segments();
  settings.retention = 1h;
  SimNode node(settings);
  SimProducer shop(node);
  SimConsumer billing(node, "billing");
  create_topic(node, "orders", 1);
  billing.subscribe("orders");
  shop.send("gone", "deleted with its topic");
  shop.link->call(RequestCode::kDeleteTopicInBroker, {{"topic", "gone"}});
  shop.send("orders", "retried");
  shop.send("orders", "dead");
  const std::vector<SimMessage> failed = billing.consume("orders");
  billing.send_back(failed.at(0), 16, 18);
  billing.send_back(failed.at(1), 0);
  shop.send("orders", "plain");
  shop.end(shop.send_half("orders", "committed", {{"KEYS", "order-7"}}), Say::kCommit);
  shop.end(shop.send_half("orders", "rolled back"), Say::kRollback);
  const SimHalf undecided = shop.send_half("orders", "undecided");
  const SimHalf last = shop.send_half("orders", "abandoned");
  shop.end(last, Say::kRollback);
  const Timestamp due = node.now + 10h;
  shop.send("orders", "timer", delayed_by(10h));
  for (int i = 0; i < carries; ++i) ASSERT_NO_FATAL_FAILURE(expire_everything(node));
  node.jump(11s);
  ASSERT_THAT(files_in(node.disk, "index", ""), ElementsAre("checkpoint", "pages"));
  shop.send("orders", "after the checkpoint");

  const std::vector<std::string> before = view_of(node);
  mishap.strike(node);
  must(node.start());
  EXPECT_EQ(view_of(node), before);

  shop.reconnect();
  billing.reconnect();
  billing.heartbeat();
  EXPECT_GT(shop.send_half("orders", "new").txn, last.txn);
  EXPECT_EQ(shop.end(undecided, Say::kCommit), ResultCode::kSuccess);
  EXPECT_EQ(shop.end(undecided, Say::kCommit), ResultCode::kSuccess);
  EXPECT_NE(shop.end(last, Say::kCommit), ResultCode::kSuccess);
  node.jump(due - node.now - 1ms);
  EXPECT_THAT(bodies_of(billing.consume("orders")),
              ElementsAre("plain", "committed", "after the checkpoint", "undecided"));
  node.jump(2ms);
  EXPECT_THAT(bodies_of(billing.consume("orders")), ElementsAre("timer"));
  EXPECT_THAT(bodies_in(node, "%RETRY%billing"), ElementsAre("retried"));
  EXPECT_THAT(bodies_in(node, "%DLQ%billing"), ElementsAre("dead"));
}

INSTANTIATE_TEST_SUITE_P(Recovery, Restart, ::testing::Combine(::testing::ValuesIn(kMishaps), ::testing::Values(0, 3)),
                         [](const auto& test) {
                           return fmt::format("{}After{}Carries", std::get<0>(test.param).name,
                                              std::get<1>(test.param));
                         });

TEST(Recovery, ReplayStartsAtTheCheckpoint) {
  SimNode node(small_segments());
  fill_segments(node, 3);
  node.jump(11s);
  SimProducer(node).send("orders", "replayed");
  node.lose_power();
  const std::string first = segments_on(node.disk).front();
  node.disk.flip_bit("log", first, 20'000);
  must(node.start());
  EXPECT_THAT(bodies_in(node, "orders"), ElementsAre("replayed"));

  node.kill();
  delete_indexes(node.disk);
  EXPECT_THAT(node.start(), Fails(Fault::kCorrupt, first));
}

TEST(Recovery, ALostFirstSegmentIsNotTakenForRetention) {
  SimNode node(small_segments());
  fill_segments(node, 3);
  node.stop();
  const std::string first = segments_on(node.disk).front();
  node.disk.delete_file("log", first);
  EXPECT_THAT(node.start(), Fails(Fault::kCorrupt, first));
  delete_indexes(node.disk);
  EXPECT_THAT(node.start(), Fails(Fault::kCorrupt, first));
}

TEST(Recovery, ALostLogIsNotTakenForANewOne) {
  SimNode node;
  node.jump(1s);
  node.stop();
  for (const std::string& name : segments_on(node.disk)) node.disk.delete_file("log", name);
  EXPECT_THAT(node.start(), Fails(Fault::kCorrupt, "restore the log"));
  EXPECT_THAT(segments_on(node.disk), ElementsAre());
  node.disk.delete_file("log", "synced");
  EXPECT_THAT(node.start(), Fails(Fault::kCorrupt, "restore the log"));
}

TEST(Recovery, TheCheckpointThatAStartReliesOnIsMadeDurable) {
  SimNode node;
  node.stop();
  // A kill between renaming a checkpoint and syncing its folder leaves this.
  Folder& index = node.disk.folder("index");
  must(index.rename("checkpoint", "checkpoint.new"));
  must(index.sync());
  must(index.rename("checkpoint.new", "checkpoint"));
  node.background_stalled = true;
  must(node.start());
  node.lose_power();
  EXPECT_THAT(files_in(node.disk, "index", ""), ElementsAre("checkpoint", "pages"));
}

TEST(Recovery, AnOffsetThatACheckpointHoldsIsInTheLogToo) {
  SimNode node;
  create_topic(node, "orders", 1);
  SimConsumer billing(node, "billing");
  billing.subscribe("orders");
  SimProducer(node, "checkout").send("orders", "order 42");
  ASSERT_EQ(billing.consume("orders").size(), 1U);
  node.broker().context.store.save();
  node.run();

  node.kill();
  delete_indexes(node.disk);
  ASSERT_THAT(node.start(), Succeeds());
  billing.reconnect();
  EXPECT_EQ(billing.query_offset("orders", 0).number("offset"), 1);
}

}  // namespace
}  // namespace escrow::testing
