#include <arpa/inet.h>
#include <escrow/inbox.h>
#include <escrow/outbox.h>
#include <escrow/redis.h>
#include <hiredis/hiredis.h>
#include <libpq-fe.h>
#include <mysqld_error.h>
#include <unistd.h>

#include <future>

#include "fixture.h"

namespace escrow::client {
namespace {

// A loopback port that is ours and refuses connections.
class DeadPort {
 public:
  DeadPort() {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    EXPECT_EQ(bind(socket_, reinterpret_cast<sockaddr*>(&address), size), 0);
    EXPECT_EQ(getsockname(socket_, reinterpret_cast<sockaddr*>(&address), &size), 0);
    port_ = ntohs(address.sin_port);
  }
  ~DeadPort() { close(socket_); }

  [[nodiscard]] Options in(Options options) const {
    options.name_servers = "127.0.0.1:" + std::to_string(port_);
    options.timeout = 100ms;
    return options;
  }

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM, 0);
  int port_ = 0;
};

testing::AssertionResult ended(State state, const std::string& text, State expected, const std::string& part) {
  const char* words = expected == State::kUnknown     ? "known"
                      : expected == State::kCommitted ? "committed"
                                                      : "rolled back";
  if (state == expected && text.find(part) != std::string::npos && text.find(words) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "state " << static_cast<int>(state) << ": " << text;
}

testing::AssertionResult ended(const Outcome& outcome, State expected, const std::string& part) {
  return ended(outcome.state, outcome.error ? outcome.error->text : "no error", expected, part);
}

testing::AssertionResult throws(const std::function<void()>& call, State expected, const std::string& part) {
  try {
    call();
  } catch (const TransactionError& error) {
    return ended(error.state(), error.what(), expected, part);
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

void must_not_run() { ADD_FAILURE() << "the function ran"; }
void give_up() { throw std::runtime_error("out of stock"); }

using Drivers = OnEach;
using Barriers = OnEach;
using Inboxes = OnEach;
using Outboxes = OnEach;
using SqliteOnly = On<Engine::kSqlite>;
using PostgresqlOnly = On<Engine::kPostgresql>;
using MariadbOnly = On<Engine::kMariadb>;

const auto kEngines = testing::Values(Engine::kSqlite, Engine::kPostgresql, Engine::kMariadb);
std::string engine_name(const testing::TestParamInfo<Engine>& info) {
  return Strings{"Sqlite", "Postgresql", "Mariadb"}[info.index];
}
INSTANTIATE_TEST_SUITE_P(, Drivers, kEngines, engine_name);
INSTANTIATE_TEST_SUITE_P(, Barriers, kEngines, engine_name);
INSTANTIATE_TEST_SUITE_P(, Inboxes, kEngines, engine_name);
INSTANTIATE_TEST_SUITE_P(, Outboxes, kEngines, engine_name);

TEST_P(Drivers, ValuesStayValues) {
  const std::string first = engine == Engine::kMariadb ? "?" : "$1";
  const std::string text = "'); DROP TABLE effects; -- \\ ? $1 库存";
  EXPECT_EQ(db.execute("INSERT INTO effects VALUES (" + first + ")", {text}).changed, 1);
  EXPECT_EQ(db.execute("INSERT INTO effects VALUES (" + first + ")", {std::string_view()}).changed, 1);
  EXPECT_EQ(effects(), (Strings{"", text}));

  const Rows rows = db.execute("SELECT name, NULL, -9000000000 FROM effects WHERE name = " + first, {text});
  EXPECT_EQ(rows.cells, (std::vector<Strings>{{text, "", "-9000000000"}}));
  EXPECT_EQ(rows.changed, 0);
  EXPECT_EQ(rows.number(0, 2), -9'000'000'000);
  EXPECT_THROW((void)rows.number(0, 0), DatabaseError);
  EXPECT_THROW((void)rows.number(1, 0), DatabaseError);

  EXPECT_THROW(db.execute("INSERT INTO effects VALUES (" + first + ")", {text}), DatabaseError);
  EXPECT_THROW(db.execute("INSERT INTO effects VALUES (" + first + ")", {"a", "b"}), DatabaseError);
  EXPECT_THROW(db.execute("DELETE FROM effects; DELETE FROM effects"), DatabaseError);
  EXPECT_THROW(db.execute("SELECT nothing FROM nowhere"), DatabaseError);
  EXPECT_EQ(db.execute("DELETE FROM effects").changed, 2);
}

TEST_P(Drivers, APoolKeepsOnlyIdleConnections) {
  int opened = 0;
  Pool pool([&] { return ++opened, open(); });
  pool.take()->execute("SELECT 1");
  pool.take()->execute("BEGIN");
  EXPECT_EQ(opened, 1);
  EXPECT_EQ(pool.take()->status(), Database::Status::kIdle);
  EXPECT_EQ(opened, 2);
}

TEST_P(Barriers, CommitsRowAndMessageTogether) {
  const Outcome outcome = barrier().send(db, message("paid"), writing("order"));
  EXPECT_TRUE(outcome.committed() && !outcome.error);
  EXPECT_EQ(db.status(), Database::Status::kIdle);
  EXPECT_EQ(effects(), Strings{"order"});
  EXPECT_EQ(delivered(), Strings{"paid"});
}

TEST_P(Barriers, AFunctionThatThrowsRollsBothBack) {
  EXPECT_TRUE(
      ended(barrier().send(db, message("a"), [&] { write(db, "a"), give_up(); }), State::kRolledBack, "out of stock"));
  EXPECT_TRUE(
      ended(barrier().send(db, message("b"), [&] { write(db, "b"), throw 1; }), State::kRolledBack, "unknown type"));
  EXPECT_TRUE(
      ended(barrier().send(db, message("c"), [&] { write(db, "c"), write(db, "c"); }), State::kRolledBack, "threw"));
  EXPECT_TRUE(barrier().send(db, message("d"), writing("d")).committed());
  EXPECT_EQ(effects(), Strings{"d"});
  EXPECT_EQ(delivered(), Strings{"d"});
}

TEST_P(Barriers, ACheckBeforeTheTransactionShutsItOut) {
  db.before("BEGIN", [&] {
    allow_checks();
    EXPECT_EQ(delivered(), Strings{});
  });
  EXPECT_TRUE(ended(barrier().send(db, message("late"), must_not_run), State::kRolledBack, "shut it out"));
  EXPECT_EQ(column("SELECT outcome FROM escrow_barrier"), Strings{"rolled_back"});
  EXPECT_EQ(db.status(), Database::Status::kIdle);
}

// In the tests below, the sender is held up until the broker has decided, so the verdict is the check's.
TEST_P(Barriers, ACheckDuringTheTransactionWaitsForItsCommit) {
  Strings by_check;
  db.after("COMMIT", [&] { by_check = delivered(); });
  EXPECT_TRUE(
      barrier().send(db, message("slow"), [&] { write(db, "slow"), allow_checks(), await_lock_wait(); }).committed());
  EXPECT_EQ(by_check, Strings{"slow"});
  EXPECT_EQ(effects(), Strings{"slow"});
}

TEST_P(Barriers, ACheckDuringTheTransactionWaitsForItsRollback) {
  Strings by_check{"not asked"};
  db.after("ROLLBACK", [&] { by_check = delivered(); });
  const Work work = [&] { write(db, "slow"), allow_checks(), await_lock_wait(), give_up(); };
  EXPECT_TRUE(ended(barrier().send(db, message("slow"), work), State::kRolledBack, "out of stock"));
  EXPECT_EQ(by_check, Strings{});
  EXPECT_EQ(effects(), Strings{});
}

TEST_P(Barriers, ACheckAfterTheTransactionCommitsAllItsMessages) {
  Strings by_check;
  db.after("COMMIT", [&] { allow_checks(), by_check = delivered("-account"); });
  EXPECT_TRUE(
      barrier().send_all(db, {message("take", "-stock"), message("pay", "-account")}, writing("order")).committed());
  EXPECT_EQ(by_check, Strings{"pay"});
  EXPECT_EQ(delivered("-stock"), Strings{"take"});
  EXPECT_EQ(count("escrow_barrier"), 1);
}

TEST_P(Barriers, ACheckThatRunsOutOfPatienceDecidesNothing) {
  sqlite_waits_forever = false;
  const Work work = [&] { write(db, "slow"), allow_checks(), await_error("could not check"); };
  EXPECT_TRUE(barrier({.check_patience = 20ms}).send(db, message("slow"), work).committed());
  EXPECT_EQ(delivered(), Strings{"slow"});
}

TEST_P(Barriers, AConnectionLostBeforeTheTransactionRollsBack) {
  connection_breaker()();
  EXPECT_TRUE(ended(barrier().send(db, message("a"), must_not_run), State::kRolledBack, "could not begin"));
  EXPECT_EQ(db.status(), Database::Status::kLost);
  EXPECT_TRUE(ended(barrier().send(db, message("b"), must_not_run), State::kRolledBack, "could not begin"));
  EXPECT_EQ(delivered(), Strings{});
}

TEST_P(Barriers, ACommitThatNeverArrivesIsLeftToTheCheck) {
  db.before("COMMIT", connection_breaker());
  const Outcome outcome = barrier().send_all(db, {message("take"), message("pay", "-account")}, writing("order"));
  EXPECT_TRUE(ended(outcome, State::kUnknown, "did not confirm"));
  allow_checks();
  EXPECT_EQ(delivered(), Strings{});
  EXPECT_EQ(delivered("-account"), Strings{});
  EXPECT_EQ(effects(), Strings{});
}

TEST_P(Barriers, ACommitWhoseAnswerIsLostIsLeftToTheCheck) {
  db.after("COMMIT", [&, cut = connection_breaker()] { cut(), db.execute("SELECT 1"); });
  EXPECT_TRUE(ended(barrier().send(db, message("paid"), writing("order")), State::kUnknown, "did not confirm"));
  allow_checks();
  EXPECT_EQ(delivered(), Strings{"paid"});
  EXPECT_EQ(effects(), Strings{"order"});
}

TEST_P(Barriers, AFunctionThatEndsTheTransactionIsJudgedByTheRow) {
  const Work restarts = [&] { db.execute("ROLLBACK"), db.execute("BEGIN"), write(db, "unguarded"); };
  EXPECT_TRUE(ended(barrier().send(db, message("a"), restarts), State::kRolledBack, "ended inside the function"));
  const Work commits = [&] { write(db, "b"), db.execute("COMMIT"), give_up(); };
  EXPECT_TRUE(ended(barrier().send(db, message("b"), commits), State::kCommitted, "out of stock"));
  EXPECT_EQ(effects(), Strings{"b"});
  EXPECT_EQ(delivered(), Strings{"b"});
}

TEST_P(Barriers, AnOpenTransactionIsRefusedAndLeftAlone) {
  db.execute("BEGIN");
  write(db, "outer");
  EXPECT_TRUE(ended(barrier().send(db, message("a"), must_not_run), State::kRolledBack, "already in a transaction"));
  EXPECT_THROW(barrier().prune(db), DatabaseError);
  EXPECT_THROW(db.create_tables(), DatabaseError);
  EXPECT_EQ(effects(), Strings{});
  db.execute("COMMIT");
  EXPECT_EQ(effects(), Strings{"outer"});
  EXPECT_EQ(delivered(), Strings{});
}

TEST_P(Barriers, PruningTakesOnlyOldRows) {
  std::string rows = "('old', 'committed', '2001-01-01 00:00:00')";
  for (int i = 0; i < 600; ++i) rows += ", ('" + std::to_string(i) + "', 'rolled_back', '2001-01-01 00:00:00')";
  db.execute("INSERT INTO escrow_barrier VALUES " + rows);
  if (engine != Engine::kSqlite)
    db.execute(engine == Engine::kMariadb ? "SET time_zone = '-11:00'" : "SET TIME ZONE -11");
  EXPECT_TRUE(barrier({.retention = 1h}).send(db, message("new"), writing("new")).committed());
  EXPECT_EQ(barrier().prune(*observer), 601);
  EXPECT_EQ(count("escrow_barrier"), 1);
}

TEST_P(Barriers, ACheckNeverTakesAPrunedRowForARollback) {
  Message half = message("old");
  half.properties["ESCROW_BARRIER_ID"] = "pruned";
  const auto unknown = [](const Transaction&) { return Verdict::kUnknown; };
  const auto age = [](const Transaction& sent) {
    std::this_thread::sleep_until(sent.sent_at + 600ms);
    return Verdict::kUnknown;
  };
  EXPECT_EQ(TransactionProducer(options(), {.group = name}, unknown).send(half, age).state, State::kUnknown);

  allow_checks();
  barrier({.retention = 1s});
  await_error("may have been pruned");
  EXPECT_EQ(count("escrow_barrier"), 0);
  db.execute("INSERT INTO escrow_barrier (id, outcome) VALUES ('pruned', 'committed')");
  EXPECT_EQ(delivered(), Strings{"old"});
}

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

constexpr RelayOptions kQuick{.poll_interval = 10ms, .retry_interval = 10ms};

void in_transaction(Database& database, const char* end, const Work& work) {
  database.execute("BEGIN");
  work();
  database.execute(end);
}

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

TEST_F(SqliteOnly, TheRelayOutlivesAnErrorCallbackThatThrows) {
  in_transaction(db, "COMMIT", [&] { add_to_outbox(db, message("sound")); });
  Options throwing = options();
  throwing.on_error = [](const Error&) { throw DatabaseError("the log is full"); };
  std::atomic<int> attempts = 0;
  const Relay relay(throwing, [&] { return ++attempts == 1 ? throw DatabaseError("starting up") : open(); }, kQuick);
  await("the outbox to be worked off", [&] { return count("escrow_outbox") == 0; });
  EXPECT_EQ(delivered(), Strings{"sound"});
}

TEST_F(SqliteOnly, WithoutAStoredHalfTheFunctionDoesNotRun) {
  const DeadPort nobody;
  Barrier cut_off(nobody.in(options()), {.group = name}, connector());
  EXPECT_TRUE(ended(cut_off.send(db, message("a"), must_not_run), State::kRolledBack, ""));
  EXPECT_TRUE(ended(barrier().send(db, {"no spaces allowed", "b"}, must_not_run), State::kRolledBack, ""));
  EXPECT_TRUE(ended(barrier().send_all(db, {}, must_not_run), State::kRolledBack, ""));
  EXPECT_EQ(count("escrow_barrier"), 0);
}

TEST_F(SqliteOnly, BadOptionsAreRefused) {
  EXPECT_THROW(Barrier(options(), {.group = name}, nullptr), Exception);
  EXPECT_THROW(Barrier(options(), {.group = name}, connector(), {.retention = 0s}), Exception);
  EXPECT_THROW(Relay(options(), connector(), {.poll_interval = 0s}), Exception);
  EXPECT_THROW(Inbox(""), Exception);
  EXPECT_THROW(RedisInbox("a:b"), Exception);
  EXPECT_THROW(Sqlite(setting("SQLITE_FILE") + "/below-a-file"), DatabaseError);
}

TEST_F(SqliteOnly, AMessageIdThatIsSentTwiceMakesTwoTransactions) {
  Message reused = message("again");
  reused.id = make_message_id();
  EXPECT_FALSE(barrier().send(db, reused, give_up).committed());
  EXPECT_TRUE(barrier().send(db, reused, writing("order")).committed());
  EXPECT_EQ(delivered(), Strings{"again"});
}

TEST_F(SqliteOnly, ATransactionThatMayHaveOutlivedItsFenceDoesNotRun) {
  db.before("BEGIN", [] { std::this_thread::sleep_for(600ms); });
  EXPECT_TRUE(
      ended(barrier({.retention = 1s}).send(db, message("late"), must_not_run), State::kRolledBack, "too late"));
  EXPECT_EQ(delivered(), Strings{});
}

TEST_F(SqliteOnly, AHalfFromAnotherKindOfProducerIsNotJudged) {
  const auto unknown = [](const Transaction&) { return Verdict::kUnknown; };
  EXPECT_EQ(TransactionProducer(options(), {.group = name}, unknown).send(message("a"), unknown).state,
            State::kUnknown);
  barrier();
  await_error("not sent through a barrier");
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

TEST_F(PostgresqlOnly, AFailureThatTheFunctionOverlooksIsNoCommit) {
  PGconn* native = dynamic_cast<Postgresql&>(*db.inner).handle();
  const Work work = [&] { write(db, "order"), PQclear(PQexec(native, "SELECT 1 / 0")); };
  EXPECT_TRUE(ended(barrier().send(db, message("a"), work), State::kRolledBack, "aborted"));
  EXPECT_EQ(effects(), Strings{});
  EXPECT_EQ(delivered(), Strings{});
}

TEST_F(PostgresqlOnly, ACommitThatIsRefusedRollsBack) {
  db.execute("CREATE TEMPORARY TABLE late (n INT UNIQUE DEFERRABLE INITIALLY DEFERRED)");
  const Work work = [&] { db.execute("INSERT INTO late VALUES (1), (1)"); };
  EXPECT_TRUE(ended(barrier().send(db, message("a"), work), State::kRolledBack, "duplicate key"));
  EXPECT_THROW(work(), DatabaseError);
  EXPECT_EQ(delivered(), Strings{});
}

TEST_F(PostgresqlOnly, TheFunctionRunsAtTheSessionsIsolationLevel) {
  db.execute("SET default_transaction_isolation = serializable");
  const Work work = [&] {
    EXPECT_EQ(db.execute("SHOW transaction_isolation").cells[0][0], "serializable");
    allow_checks();
    await_lock_wait();
  };
  EXPECT_TRUE(barrier().send(db, message("a"), work).committed());
  EXPECT_EQ(delivered(), Strings{"a"});
}

TEST_F(PostgresqlOnly, ABorrowedConnectionMayBeResetAndIsLeftClean) {
  PGconn* native = dynamic_cast<Postgresql&>(*db.inner).handle();
  const Inbox inbox("stock");
  {
    Postgresql borrowed(native);
    EXPECT_TRUE(inbox.once(borrowed, "a", [] {}));
    connection_breaker()();
    EXPECT_THROW(inbox.once(borrowed, "b", must_not_run), TransactionError);
    PQreset(native);
    EXPECT_TRUE(inbox.once(borrowed, "b", [] {}));
    PQclear(PQexec(native, "DISCARD ALL"));
    EXPECT_TRUE(throws([&] { inbox.once(borrowed, "c", must_not_run); }, State::kRolledBack, "does not exist"));
    EXPECT_TRUE(inbox.once(borrowed, "c", [] {}));
  }
  EXPECT_EQ(db.execute("SELECT COUNT(*) FROM pg_prepared_statements").number(), 0);
}

TEST_F(PostgresqlOnly, WhatTheDriverCannotCarryIsRefused) {
  EXPECT_THROW(db.execute("SELECT $1", {std::string_view("a\0b", 3)}), DatabaseError);
  EXPECT_THROW(db.execute("COPY (SELECT 1) TO STDOUT"), DatabaseError);
  EXPECT_EQ(db.execute("SELECT 1").number(), 1);
}

TEST_F(MariadbOnly, AnImplicitCommitIsReportedAsACommit) {
  const Work work = [&] { write(db, "order"), db.execute("CREATE TABLE IF NOT EXISTS other (n INT)"); };
  EXPECT_TRUE(ended(barrier().send(db, message("a"), work), State::kCommitted, "ended inside the function"));
  EXPECT_EQ(effects(), Strings{"order"});
  EXPECT_EQ(delivered(), Strings{"a"});
}

TEST_F(MariadbOnly, NothingCommitsAfterADeadlockThatTheFunctionOverlooks) {
  MYSQL* native = dynamic_cast<Mysql&>(*db.inner).handle();
  const auto rival = open();
  rival->execute("BEGIN");
  for (int i = 0; i < 20; ++i) write(*rival, "rival " + std::to_string(i));  // The smaller transaction is the victim.
  const Work work = [&] {
    write(db, "mine");
    auto crossing = std::async(std::launch::async, [&] { write(*rival, "mine"), rival->execute("ROLLBACK"); });
    await_lock_wait();
    mysql_query(native, "INSERT INTO effects VALUES ('rival 0')");
    EXPECT_EQ(mysql_errno(native), ER_LOCK_DEADLOCK);
    crossing.get();
    write(db, "afterwards");
  };
  EXPECT_TRUE(ended(barrier().send(db, message("a"), work), State::kRolledBack, "ended inside the function"));
  EXPECT_EQ(effects(), Strings{});
  EXPECT_EQ(db.execute("SELECT @@autocommit").number(), 1);
  EXPECT_EQ(delivered(), Strings{});
}

TEST_F(MariadbOnly, AnAutomaticReconnectIsNoCommit) {
  MYSQL* native = dynamic_cast<Mysql&>(*db.inner).handle();
  const my_bool yes = 1;
  mysql_options(native, MYSQL_OPT_RECONNECT, &yes);
  const Work work = [&, cut = connection_breaker()] {
    write(db, "order");
    cut();
    await("the reconnect", [&] { return mysql_query(native, "DO 1") == 0; });
  };
  EXPECT_TRUE(ended(barrier().send(db, message("a"), work), State::kRolledBack, "ended inside the function"));
  EXPECT_TRUE(barrier().send(db, message("b"), writing("next")).committed());
  EXPECT_EQ(effects(), Strings{"next"});
  EXPECT_EQ(delivered(), Strings{"b"});
}

TEST_F(MariadbOnly, AutocommitMayBeOffAndStaysOff) {
  db.execute("SET autocommit = 0");
  EXPECT_FALSE(barrier().send(db, message("a"), give_up).committed());
  EXPECT_TRUE(barrier().send(db, message("b"), writing("order")).committed());
  EXPECT_EQ(count("escrow_barrier"), 2);
  EXPECT_EQ(db.execute("SELECT @@autocommit").number(), 0);
}

class RedisInboxes : public testing::Test {
 protected:
  RedisInboxes() { command("AUTH " + setting("REDIS_PASSWORD")); }

  long long command(const std::string& line) {
    const std::unique_ptr<redisReply, void (*)(void*)> reply(
        static_cast<redisReply*>(redisCommand(redis, line.c_str())), freeReplyObject);
    return reply ? reply->integer : -1;
  }

  const std::unique_ptr<redisContext, void (*)(redisContext*)> owner{
      redisConnect("127.0.0.1", std::stoi(setting("REDIS_PORT"))), redisFree};
  redisContext* const redis = owner.get();
  const std::string group = make_message_id();
  const std::string key = "escrow:inbox:" + group + ":k";
  const RedisInbox inbox{group, {.lease = 1h, .retention = 24h}};
};

TEST_F(RedisInboxes, TellInProgressFromDone) {
  EXPECT_TRUE(inbox.once(redis, "k", [&] {
    EXPECT_THAT(command("TTL " + key), testing::AllOf(testing::Gt(0), testing::Le(3600)));
    EXPECT_TRUE(throws([&] { inbox.once(redis, "k", must_not_run); }, State::kUnknown, "another consumer"));
  }));
  EXPECT_GT(command("TTL " + key), 3600);
  EXPECT_FALSE(inbox.once(redis, "k", must_not_run));
  EXPECT_TRUE(RedisInbox(group + "2").once(redis, "k", [] {}));
}

TEST_F(RedisInboxes, AFailureFreesTheKeyUnlessItHasPassedToAnother) {
  EXPECT_TRUE(throws([&] { inbox.once(redis, "k", give_up); }, State::kUnknown, "out of stock"));
  const Work outlasts_its_lease = [&] {
    command("PEXPIRE " + key + " 0");
    EXPECT_TRUE(inbox.once(redis, "k", [] {}));  // The weaker promise: the work runs twice.
    give_up();
  };
  EXPECT_TRUE(throws([&] { inbox.once(redis, "k", outlasts_its_lease); }, State::kUnknown, "out of stock"));
  EXPECT_FALSE(inbox.once(redis, "k", must_not_run));
}

TEST_F(RedisInboxes, ALostConnectionSaysWhetherTheFunctionRan) {
  const Work cut = [&] { command("CLIENT KILL SKIPME no ID " + std::to_string(command("CLIENT ID"))); };
  EXPECT_TRUE(throws([&] { inbox.once(redis, "k", cut); }, State::kCommitted, "may run again"));
  EXPECT_TRUE(throws([&] { inbox.once(redis, "other", must_not_run); }, State::kRolledBack, "before the function"));
}

}  // namespace
}  // namespace escrow::client
