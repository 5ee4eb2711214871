#include <escrow/inbox.h>

#include <future>

#include "fixture.h"

namespace escrow::client {
namespace {

using Inboxes = OnEach;
INSTANTIATE_TEST_SUITE_P(, Inboxes, each_engine(), engine_name);

TEST_P(Inboxes, ARedeliveryHasNoSecondEffect) {
  const Inbox inbox(name);
  EXPECT_TRUE(Producer(options()).send(message("take")));
  std::vector<bool> ran;
  std::atomic<bool> redelivered = false;
  const ConsumerOptions subscription{.group = name, .subscriptions = {{name}}, .threads = 1, .retry_delay_level = 1};
  Consumer consumer(options(), subscription, [&](const Received& next) {
    ran.push_back(inbox.once(db, next.id, writing("taken")));
    redelivered = next.attempt > 1;
    return redelivered ? Disposition::kDone : Disposition::kRetry;
  });
  await("the redelivery", [&] { return redelivered.load(); });
  consumer.stop();
  EXPECT_EQ(ran, (std::vector{true, false}));
  EXPECT_EQ(effects(), Strings{"taken"});
}

TEST_P(Inboxes, AFailureLeavesTheKeyFree) {
  const Inbox inbox("stock");
  EXPECT_TRUE(
      throws([&] { inbox.once(db, "k", [&] { write(db, "a"), give_up(); }); }, State::kRolledBack, "out of stock"));
  db.before("COMMIT", connection_breaker());
  EXPECT_TRUE(throws([&] { inbox.once(db, "k", writing("b")); }, State::kUnknown, "did not confirm"));
  EXPECT_TRUE(throws([&] { inbox.once(db, "k", must_not_run); }, State::kRolledBack, "could not begin"));
  db.inner = open();
  EXPECT_TRUE(inbox.once(db, "k", writing("c")));
  EXPECT_EQ(effects(), Strings{"c"});
}

TEST_P(Inboxes, ASecondConsumerWaitsToSeeHowTheFirstEnds) {
  const Inbox inbox("stock");
  const auto other = open_watched();
  std::future<bool> second;
  const Work work = [&] {
    second = std::async(std::launch::async, [&] { return inbox.once(*other, "k", [&] { write(*other, "second"); }); });
    await_lock_wait();
    give_up();
  };
  db.after("ROLLBACK", [&] { EXPECT_TRUE(second.get()); });
  EXPECT_THROW(inbox.once(db, "k", work), TransactionError);
  EXPECT_EQ(effects(), Strings{"second"});
}

TEST_P(Inboxes, ASecondConsumerPassesOverWhatTheFirstCommits) {
  const Inbox inbox("stock");
  const auto other = open_watched();
  std::future<bool> second;
  EXPECT_TRUE(inbox.once(db, "k", [&] {
    second = std::async(std::launch::async, [&] { return inbox.once(*other, "k", must_not_run); });
    await_lock_wait();
  }));
  EXPECT_FALSE(second.get());
}

TEST_P(Inboxes, ALockTimeOutIsNotTakenForADuplicate) {
  const Inbox inbox("stock");
  const Strings impatience{"PRAGMA busy_timeout = 0", "SET lock_timeout = 1", "SET innodb_lock_wait_timeout = 0"};
  observer->execute(impatience[static_cast<std::size_t>(engine)]);
  EXPECT_TRUE(inbox.once(db, "k", [&] {
    const char* cause = engine == Engine::kSqlite ? "locked" : "timeout";
    EXPECT_TRUE(throws([&] { inbox.once(*observer, "k", must_not_run); }, State::kRolledBack, cause));
  }));
}

TEST_P(Inboxes, KeysAreComparedAsBytes) {
  const std::string longest(255, 'x');
  for (const bool first : {true, false}) {
    for (const std::string& key : Strings{"e", "E", "e ", "é", "订单'--", longest, longest.substr(1) + "y"}) {
      EXPECT_EQ(Inbox("stock").once(db, key, [] {}), first) << key;
    }
    EXPECT_EQ(Inbox("Stock").once(db, "e", [] {}), first);
  }
  for (const std::string& key : Strings{"", longest + "x", std::string("e\0x", 3)}) {
    EXPECT_TRUE(throws([&] { Inbox("stock").once(db, key, must_not_run); }, State::kRolledBack, "1 to 255 bytes"));
  }
}

TEST_P(Inboxes, PruningTakesOnlyTheGroupsOldRows) {
  const Inbox stock("stock", 1h), account("account");
  EXPECT_TRUE(stock.once(db, "old", [] {}) && account.once(db, "old", [] {}));
  db.execute("UPDATE escrow_inbox SET created_at = '2001-01-01 00:00:00'");
  EXPECT_TRUE(stock.once(db, "new", [] {}));
  EXPECT_EQ(stock.prune(db), 1);
  EXPECT_FALSE(stock.once(db, "new", must_not_run));
  EXPECT_FALSE(account.once(db, "old", must_not_run));
  EXPECT_TRUE(stock.once(db, "old", [] {}));
}

TEST_F(SqliteOnly, ACommitThatAReaderBlocksLeavesNoTransactionOpen) {
  const std::string path = setting("SQLITE_FILE") + name;
  Sqlite writer(path);
  writer.execute("PRAGMA journal_mode = DELETE");
  writer.execute("PRAGMA busy_timeout = 0");
  writer.create_tables();
  sqlite3* handle = nullptr;
  ASSERT_EQ(sqlite3_open(path.c_str(), &handle), SQLITE_OK);
  Sqlite reader(handle, Ownership::kTake);
  in_transaction(reader, "COMMIT", [&] {
    reader.execute("SELECT * FROM escrow_inbox");
    EXPECT_TRUE(throws([&] { Inbox("stock").once(writer, "k", [] {}); }, State::kRolledBack, "locked"));
  });
  EXPECT_TRUE(Inbox("stock").once(writer, "k", [] {}));
  EXPECT_EQ(writer.execute("SELECT $2, $1, $2", {1, 2}).cells[0], (Strings{"2", "1", "2"}));
}

}  // namespace
}  // namespace escrow::client
