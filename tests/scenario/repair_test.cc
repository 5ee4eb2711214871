#include "log/scanner.h"
#include "support/sim_repair.h"

namespace escrow::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using wire::RequestCode;
using wire::ResultCode;
using Fate = store::Finding::Fate;
using Subject = store::Finding::Subject;

// The parameter says whether the old indexes are there to help.
class Repair : public ::testing::TestWithParam<bool> {
 protected:
  Repair() { create_topic(node, "orders", 1); }

  std::uint64_t next_position() { return store_of(node).log().appended().value; }
  store::Txn row(const SimHalf& half) { return store_of(node).txns().get(row_of(half)); }

  // Stops the broker, damages the records that start there, repairs, and starts again.
  void lose(std::initializer_list<std::uint64_t> positions) {
    node.stop();
    for (const std::uint64_t position : positions) damage_log(node.disk, position);
    repair();
  }

  void repair() {
    if (!GetParam()) delete_indexes(node.disk);
    plan = must(plan_repair(node));
    must(carry_out(node, plan));
    must(node.start());
    shop.reconnect();
    shop.heartbeat();
  }

  // Where the next record will start, once the mark for those before it is written.
  std::uint64_t settle() {
    node.advance(1s);
    return next_position();
  }

  SimNode node{tiny_segments()};
  SimProducer shop{node};
  store::RepairPlan plan;
};
INSTANTIATE_TEST_SUITE_P(, Repair, ::testing::Bool());

TEST_P(Repair, ALostVerdictIsRestoredOrLeftToTheOperator) {
  const SimHalf paid = shop.send_half("orders", "paid", {{"KEYS", "order-7"}});
  const SimHalf refused = shop.send_half("orders", "refused");
  shop.end(paid, Say::kCommit);
  shop.end(refused, Say::kRollback);
  shop.send("orders", "later");
  const SimHalf untouched = shop.send_half("orders", "untouched");
  const std::vector<SimMessage> delivered = read_topic(node, "orders");
  lose({row(paid).outcome.value, row(refused).last_event.value});

  node.jump(1h);
  const std::vector<SimCheck> checks = shop.take_checks();
  ASSERT_EQ(checks.size(), 1U);
  EXPECT_EQ(checks[0].half.txn, untouched.txn);
  shop.end(paid, Say::kCommit);
  EXPECT_NE(shop.answer_check(refused, Say::kCommit), ResultCode::kSuccess);
  if (GetParam()) {
    EXPECT_THAT(bodies_in(node, "orders"), ElementsAre("paid", "later"));
    EXPECT_EQ(look_up_key(*shop.link, "orders", "order-7").at(0).id, delivered.at(0).id);
    EXPECT_FALSE(lists(plan, Subject::kMessages, Fate::kLost));
    return;
  }
  EXPECT_THAT(bodies_in(node, "orders"), ElementsAre("later"));
  EXPECT_TRUE(lists(plan, Subject::kMessages, Fate::kLost, 0));
  for (const SimHalf& half : {paid, refused}) {
    EXPECT_TRUE(lists(plan, Subject::kTransactions, Fate::kParked, row_of(half).value));
  }
  EXPECT_TRUE(must(node.broker().transactions.intervene(row_of(paid), broker::Answer::kCommit, "ann")));
  EXPECT_TRUE(must(node.broker().transactions.intervene(row_of(refused), broker::Answer::kUnknown, "ann")));
  node.run();
  EXPECT_THAT(bodies_in(node, "orders"), ElementsAre("later", "paid"));
  EXPECT_EQ(shop.end(refused, Say::kRollback), ResultCode::kSuccess);
}

TEST_P(Repair, ADamagedOwedRecordHoldsItsQueueAndRetentionUntilTheRepair) {
  SimConsumer billing(node, "billing");
  billing.subscribe("orders");
  for (const char* body : {"first", "damaged", "last"}) shop.send("orders", body, {{"KEYS", body}});
  const std::int64_t id = read_topic(node, "orders").at(1).id;
  fill_segments(node, 3);
  node.stop();
  const std::string file = damage_log(node.disk, id + 20);
  must(node.start());
  billing.reconnect();
  billing.heartbeat();
  EXPECT_THAT(bodies_of(messages_in(billing.pull("orders", 0, 0).body)), ElementsAre("first"));
  const std::string error =
      fmt::format("{} at byte {}: the record fails its checksum; `escrow store repair`", file, id);
  EXPECT_THAT(billing.pull("orders", 0, 1).remark, HasSubstr(error));
  const std::size_t logged = node.log_lines_with(error);
  EXPECT_THAT(look_up_key(*billing.link, "orders", "damaged"), IsEmpty());
  EXPECT_EQ(node.log_lines_with(error), logged + 1);
  node.jump(node.config.retention);
  node.advance(3s);
  EXPECT_EQ(segments_on(node.disk).front(), file);

  lose({});
  EXPECT_TRUE(lists(plan, Subject::kMessages, Fate::kLost, 1));
  ASSERT_NO_FATAL_FAILURE(expire_everything(node));
  EXPECT_THAT(bodies_in(node, "orders"), ElementsAre("first", "last"));
}

TEST_P(Repair, ALostDefinitionLeavesItsMessagesWithinReach) {
  const std::uint64_t definition = settle();
  shop.send("invoices", "kept", {}, 3);
  lose({definition});
  EXPECT_TRUE(lists(plan, Subject::kTopic, GetParam() ? Fate::kRestored : Fate::kLost));
  EXPECT_THAT(bodies_in(node, "invoices"), ElementsAre("kept"));
}

TEST_P(Repair, ALostDeletionDoesNotHideWhatWasSentSince) {
  SimConsumer billing(node, "billing");
  billing.subscribe("orders");
  for (const char* body : {"old", "older", "oldest"}) shop.send("orders", body);
  billing.consume("orders");
  settle();
  const std::uint64_t deletion = settle();
  shop.link->call(RequestCode::kDeleteTopicInBroker, {{"topic", "orders"}});
  create_topic(node, "orders", 1);
  shop.send("orders", "new");
  lose({deletion});
  billing.reconnect();
  billing.heartbeat();
  EXPECT_THAT(bodies_of(billing.consume("orders")), ElementsAre("new"));
}

// Retention finds its rows by binary search, in which a lost one must not pass for an expired one.
TEST_P(Repair, LostHalvesDoNotMakeRetentionDropOlderRows) {
  fill_segments(node, 2);
  node.jump(1h);
  fill_segments(node, 2);
  const SimHalf open = shop.send_half("orders", "open", {{"CHECK_IMMUNITY_TIME_IN_SECONDS", "9000000"}});
  const SimHalf lost = shop.send_half("orders", "lost");
  shop.end(shop.send_half("orders", "last"), Say::kRollback);
  lose({static_cast<std::uint64_t>(lost.id)});
  EXPECT_TRUE(lists(plan, Subject::kTransactions, Fate::kLost, row_of(lost).value));
  const std::string first = segments_on(node.disk).front();
  node.jump(node.config.retention - 30min);
  node.advance(3s);
  ASSERT_GT(segments_on(node.disk).front(), first);
  EXPECT_EQ(store_of(node).txns().first_retained(), row_of(open));
}

TEST_P(Repair, DamageToTheLogsOwnFramingLosesNothing) {
  const SimHalf open = shop.send_half("orders", "open");
  shop.send("orders", "kept");
  node.advance(1s);
  lose({0, next_position() - log::kMarkSize});
  EXPECT_FALSE(lists(plan, Subject::kBytes, Fate::kLost));
  EXPECT_EQ(shop.end(open, Say::kCommit), ResultCode::kSuccess);
  EXPECT_THAT(bodies_in(node, "orders"), ElementsAre("kept", "open"));
}

TEST_P(Repair, ARepairedLogCanBeRepairedAgain) {
  shop.send("orders", "first");
  const SimHalf half = shop.send_half("orders", "lost");
  shop.end(half, Say::kCommit);
  shop.send("orders", "kept");
  lose({static_cast<std::uint64_t>(half.id)});
  // The record that took the lost message out of its queue goes too.
  std::uint64_t position = plan.salvage.end.value;
  for (const log::Amendment& amendment : plan.amendments) {
    if (static_cast<store::Type>(amendment.type) == store::Type::kDiscarded) break;
    position += log::record_size({amendment.payload});
  }
  lose({position});
  EXPECT_THAT(bodies_in(node, "orders"), ElementsAre("first", "kept"));
  EXPECT_THAT(files_in(node.disk, "log", ".jsonl"), ElementsAre("repair-1.jsonl", "repair-2.jsonl"));
}

TEST_P(Repair, ASegmentThatHasLostOnlyPaddingIsMadeWhole) {
  shop.send("orders", "kept");
  fill_segments(node, 3);
  node.stop();
  const std::string first = segments_on(node.disk).front();
  node.disk.truncate_file("log", first, node.disk.read_file("log", first).size() - 1);
  EXPECT_THAT(node.start(), Fails(Fault::kCorrupt, "the file ends too early"));
  node.kill();
  repair();
  ASSERT_EQ(plan.findings.size(), 1U);
  EXPECT_TRUE(lists(plan, Subject::kBytes, Fate::kRestored));
  EXPECT_THAT(bodies_in(node, "orders"), ElementsAre("kept"));
}

TEST_P(Repair, WhatWasOpenInAMissingOldestSegmentIsListed) {
  const SimHalf lost = shop.send_half("orders", "lost");
  shop.send("orders", "delayed", delayed_by(1h));
  fill_segments(node, 2);
  const SimHalf kept = shop.send_half("orders", "kept");
  shop.send("orders", "delayed and kept", delayed_by(1h));
  node.jump(11s);
  node.stop();
  node.disk.delete_file("log", segments_on(node.disk).front());
  repair();
  EXPECT_TRUE(lists(plan, Subject::kTransactions, Fate::kLost, row_of(lost).value));
  EXPECT_FALSE(lists(plan, Subject::kTransactions, Fate::kLost, row_of(kept).value));
  EXPECT_TRUE(lists(plan, Subject::kTimers, Fate::kLost, 1));
  EXPECT_FALSE(lists(plan, Subject::kTimers, Fate::kLost, 2));
}

// A search passes over most of what looks like a large record, and nothing follows this one to speak for it.
TEST(Salvage, ALargeRecordBetweenDamageAndZerosIsFound) {
  constexpr log::Salt kSalt(7);
  constexpr LogPosition kDamaged(log::kSegmentHeaderSize);
  constexpr std::size_t kSizeField = 4;
  constexpr std::size_t kPayload = log::kRecordHeaderSize;
  const std::string text(100 * kKiB, 'x');
  const std::string zeros(100 * kKiB, '\0');
  for (const auto& [harmed, body] :
       {std::pair(kPayload, zeros), {kSizeField, text}, {kSizeField, text + std::string(100, '\0')}}) {
    std::string bytes(kMiB, '\0');
    const LogPosition large = log::write_record(&bytes[kDamaged.value], kSalt, kDamaged, 16, {"damaged"}).end();
    log::write_record(&bytes[large.value], kSalt, large, 16, {body});
    bytes[kDamaged.value + harmed] ^= 0x40;
    SimDisk disk;
    disk.write_file("log", log::segment_name({}), bytes);
    auto segment = must(log::Scanner::open(disk.folder("log"), {}, OpenMode::kRead));
    EXPECT_EQ(must(segment.search(kDamaged, kSalt)).value_or(log::Record()).position.value, large.value);
  }
}

}  // namespace
}  // namespace escrow::testing
