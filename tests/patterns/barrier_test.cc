#include <libpq-fe.h>
#include <mysqld_error.h>

#include <csignal>
#include <future>

#include "fixture.h"

namespace escrow::client {
namespace {

using Barriers = OnEach;
INSTANTIATE_TEST_SUITE_P(, Barriers, each_engine(), engine_name);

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
    await("the check's row", [&] { return count("escrow_barrier") == 1; });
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
  const Work work = [&] {
    db.after("ROLLBACK", [&] { by_check = delivered(); });
    write(db, "slow"), allow_checks(), await_lock_wait(), give_up();
  };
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

TEST_P(Barriers, WithoutAStoredHalfTheFunctionDoesNotRun) {
  const DeadPort nobody;
  Barrier cut_off(nobody.in(options()), {.group = name}, connector());
  EXPECT_TRUE(ended(cut_off.send(db, message("a"), must_not_run), State::kRolledBack, ""));
  EXPECT_TRUE(ended(barrier().send(db, {"no spaces allowed", "b"}, must_not_run), State::kRolledBack, ""));
  EXPECT_TRUE(ended(barrier().send_all(db, {}, must_not_run), State::kRolledBack, ""));
  EXPECT_TRUE(ended(barrier().send(db, message(std::string(5 << 20, 'x')), must_not_run), State::kRolledBack,
                    "maxMessageSize"));
  EXPECT_EQ(db.status(), Database::Status::kIdle);
  EXPECT_EQ(count("escrow_barrier"), 0);
}

TEST_P(Barriers, ABrokerThatStallsKeepsNoTransactionOpen) {
  const pid_t broker = std::stoi(setting("BROKER_PID"));
  std::atomic<bool> withdrawn = false;
  db.after("ROLLBACK", [&] { withdrawn = true; });
  ASSERT_EQ(kill(broker, SIGSTOP), 0);
  auto sending = std::async(std::launch::async, [&] { return barrier().send(db, message("a"), writing("order")); });
  if (engine == Engine::kSqlite) {
    std::this_thread::sleep_for(20ms);
  } else {
    await("the transaction to be given up", [&] { return withdrawn.load(); });
  }
  write(*observer, "meanwhile");
  EXPECT_EQ(effects(), Strings{"meanwhile"});
  kill(broker, SIGCONT);
  EXPECT_TRUE(sending.get().committed());
  EXPECT_EQ(withdrawn, engine != Engine::kSqlite);  // With its one writer, SQLite does not begin early at all.
  EXPECT_EQ(effects(), (Strings{"meanwhile", "order"}));
  EXPECT_EQ(delivered(), Strings{"a"});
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

}  // namespace
}  // namespace escrow::client
