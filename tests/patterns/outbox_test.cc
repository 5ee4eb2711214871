#include <escrow/outbox.h>

#include "fixture.h"

namespace escrow::client {
namespace {

using Outboxes = OnEach;
INSTANTIATE_TEST_SUITE_P(, Outboxes, each_engine(), engine_name);

constexpr RelayOptions kQuick{.poll_interval = 10ms, .retry_interval = 10ms};

TEST_P(Outboxes, TakeMessagesWhileTheBrokerIsDownAndSendThemWhole) {
  Message full = message(std::string("\0\xff,3:x", 6) + std::string(100'000, 'x'));
  full.tag = "paid";
  full.keys = {"order-1", "customer-2"};
  full.properties = {{"region", "华东"}};
  {
    const DeadPort nobody;
    const Relay relay(nobody.in(options()), connector(), kQuick);
    in_transaction(db, "COMMIT", [&] { full.id = add_to_outbox(db, full); });
    await_error("cannot send");
    in_transaction(db, "ROLLBACK", [&] { add_to_outbox(db, message("undone")); });
    in_transaction(db, "COMMIT", [&] { add_to_outbox(db, message("second")); });
  }
  EXPECT_THROW(add_to_outbox(db, message("alone")), DatabaseError);
  EXPECT_EQ(count("escrow_outbox"), 2);

  const Relay relay(options(), connector(), kQuick);
  await("the outbox to empty", [&] { return count("escrow_outbox") == 0; });
  const std::vector<Received> messages = received();
  ASSERT_EQ(messages.size(), 2);
  const Received& first = messages[0];
  EXPECT_TRUE(std::tie(first.id, first.body, first.tag, first.keys) ==
              std::tie(full.id, full.body, full.tag, full.keys));
  EXPECT_EQ(first.properties.at("region"), "华东");
  EXPECT_EQ(messages[1].body, "second");
}

TEST_P(Outboxes, ASecondRelayRepeatsUnderTheSameIdsAndInOrder) {
  Strings ids;
  in_transaction(db, "COMMIT", [&] {
    for (int i = 0; i < 5; ++i) ids.push_back(add_to_outbox(db, message("step")));
  });
  std::atomic<bool> overtaken = false;
  const Connect stalls_before_deleting = [&] {
    auto watched = std::make_unique<Watched>(open());
    watched->before("DELETE", [&] {
      const auto own = open();
      const Relay second(options(), connector(), kQuick);
      await("the second relay", [&] { return own->execute("SELECT id FROM escrow_outbox").cells.empty(); });
      // The first is about to delete by the old ids, which must not hit this row.
      own->execute("INSERT INTO escrow_outbox (topic, message, refusal) VALUES ('t', 'm', 'kept')");
      overtaken = true;
    });
    return watched;
  };
  {
    const Relay first(options(), stalls_before_deleting, kQuick);
    await("the first relay", [&] { return overtaken.load(); });
  }
  EXPECT_EQ(count("escrow_outbox"), 1);
  const std::vector<Received> messages = received();
  ASSERT_EQ(messages.size(), 2 * ids.size());
  for (std::size_t i = 0; i < messages.size(); ++i) EXPECT_EQ(messages[i].id, ids[i % ids.size()]);
}

TEST_P(Outboxes, ARowThatCommitsAfterAHigherOneIsNotMissed) {
  const Relay relay(options(), connector(), kQuick);
  const auto send_and_wait = [&](const char* body) {
    in_transaction(*observer, "COMMIT", [&] { add_to_outbox(*observer, message(body)); });
    await("the outbox to empty", [&] { return count("escrow_outbox") == 0; });
  };
  // SQLite has one writer at a time, so there the ids commit in order.
  if (engine == Engine::kSqlite) send_and_wait("quick");
  in_transaction(db, "COMMIT", [&] {
    add_to_outbox(db, message("slow"));
    if (engine != Engine::kSqlite) send_and_wait("quick");
  });
  await("the outbox to empty", [&] { return count("escrow_outbox") == 0; });
  EXPECT_EQ(delivered(), (Strings{"quick", "slow"}));
}

TEST_P(Outboxes, WhatCanNeverBeSentIsSetAsideAndReported) {
  in_transaction(db, "COMMIT", [&] {
    add_to_outbox(db, {.topic = "no spaces allowed", .body = "x"});
    db.execute("INSERT INTO escrow_outbox (topic, message) VALUES ('t', '99:short,')");
    add_to_outbox(db, message("sound"));
  });
  std::atomic<int> attempts = 0;
  const Relay relay(options(), [&] { return ++attempts == 1 ? throw DatabaseError("starting up") : open(); }, kQuick);
  await_error("starting up");
  await_error("set aside: the row does not hold a message");
  await("the outbox to be worked off", [&] { return count("escrow_outbox WHERE refusal IS NULL") == 0; });
  EXPECT_EQ(count("escrow_outbox"), 2);
  EXPECT_EQ(delivered(), Strings{"sound"});
}

TEST_P(Outboxes, ARefusalThatQuotesBytesWhichAreNoTextHoldsNothingUp) {
  Message garbled = message("garbled");
  garbled.keys = {std::string("a \xff\0", 4)};
  in_transaction(db, "COMMIT", [&] { add_to_outbox(db, garbled), add_to_outbox(db, message("sound")); });
  const Relay relay(options(), connector(), kQuick);
  await("the outbox to be worked off", [&] { return count("escrow_outbox WHERE refusal IS NULL") == 0; });
  EXPECT_THAT(column("SELECT refusal FROM escrow_outbox"), testing::ElementsAre(testing::HasSubstr("holds a space")));
  EXPECT_EQ(delivered(), Strings{"sound"});
}

TEST_F(SqliteOnly, TheRelayOutlivesAnErrorCallbackThatThrows) {
  in_transaction(db, "COMMIT", [&] { add_to_outbox(db, message("sound")); });
  Options throwing = options();
  throwing.on_error = [](const Error&) { throw DatabaseError("the log is full"); };
  std::atomic<int> attempts = 0;
  const Relay relay(throwing, [&] { return ++attempts == 1 ? throw DatabaseError("starting up") : open(); }, kQuick);
  await("the outbox to be worked off", [&] { return count("escrow_outbox") == 0; });
  EXPECT_EQ(delivered(), Strings{"sound"});
}

}  // namespace
}  // namespace escrow::client
