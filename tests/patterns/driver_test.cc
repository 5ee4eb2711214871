#include <escrow/inbox.h>
#include <escrow/outbox.h>
#include <escrow/redis.h>
#include <libpq-fe.h>

#include <future>

#include "fixture.h"

namespace escrow::client {
namespace {

using Drivers = OnEach;
INSTANTIATE_TEST_SUITE_P(, Drivers, each_engine(), engine_name);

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

TEST_F(SqliteOnly, BadOptionsAreRefused) {
  EXPECT_THROW(Barrier(options(), {.group = name}, nullptr), Exception);
  EXPECT_THROW(Barrier(options(), {.group = name}, connector(), {.retention = 0s}), Exception);
  EXPECT_THROW(Relay(options(), connector(), {.poll_interval = 0s}), Exception);
  EXPECT_THROW(Inbox(""), Exception);
  EXPECT_THROW(RedisInbox("a:b"), Exception);
  EXPECT_THROW(Sqlite(setting("SQLITE_FILE") + "/below-a-file"), DatabaseError);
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
  EXPECT_THROW(db.execute("COPY effects FROM STDIN"), DatabaseError);
  EXPECT_EQ(db.execute("SELECT 1").number(), 1);
}

TEST_P(Drivers, FractionsAndLongCellsAreReadWhole) {
  const std::string first = engine == Engine::kMariadb ? "?" : "$1";
  db.execute("CREATE TEMPORARY TABLE measures (n BIGINT, share DOUBLE PRECISION, note TEXT)");
  const std::string note(1000, 'x');
  db.execute("INSERT INTO measures VALUES (1, 1234.5625, " + first + ")", {note});
  EXPECT_EQ(db.execute("SELECT share, note FROM measures WHERE n = " + first, {1}).cells,
            (std::vector<Strings>{{"1234.5625", note}}));
}

TEST_F(SqliteOnly, OpeningWaitsForAnotherWriterOfANewFile) {
  const std::string path = setting("SQLITE_FILE") + name;
  sqlite3* handle = nullptr;
  ASSERT_EQ(sqlite3_open(path.c_str(), &handle), SQLITE_OK);
  Sqlite rival(handle, Ownership::kTake);
  rival.execute("BEGIN IMMEDIATE");
  auto mode = std::async(std::launch::async, [&] { return Sqlite(path).execute("PRAGMA journal_mode").cells[0][0]; });
  EXPECT_EQ(mode.wait_for(100ms), std::future_status::timeout);
  rival.execute("ROLLBACK");
  EXPECT_EQ(mode.get(), "wal");
}

TEST_F(PostgresqlOnly, TwoProcessesMayCreateTheTablesAtOnce) {
  db.execute("DROP TABLE escrow_outbox");
  const auto other = open();
  db.before("\nCREATE TABLE IF NOT EXISTS escrow_outbox", [&] { db.inner->execute("BEGIN"); });
  db.create_tables();
  auto second = std::async(std::launch::async, [&] { other->create_tables(); });
  await_lock_wait();
  db.execute("COMMIT");
  EXPECT_NO_THROW(second.get());
}

TEST_F(PostgresqlOnly, StatementsThatGoStaleDoNotPileUpInTheServer) {
  db.execute("CREATE TEMPORARY TABLE growing (n INT)");
  const auto read = [&] { db.execute("SELECT * FROM growing WHERE n = $1", {1}); };
  read();
  db.execute("ALTER TABLE growing ADD COLUMN m INT");
  EXPECT_THROW(read(), DatabaseError);
  read();
  EXPECT_EQ(db.execute("SELECT COUNT(*) FROM pg_prepared_statements").number(), 1);
}

TEST_F(MariadbOnly, AProceduresResultsAreAllReadAndItsLateFailureIsThrown) {
  db.execute(
      "CREATE OR REPLACE PROCEDURE note(what VARCHAR(64)) "
      "BEGIN SELECT what; SELECT 1, 2; INSERT INTO effects VALUES (what); END");
  for (const char* what : {"a", "b"})
    EXPECT_EQ(db.execute("CALL note(?)", {what}).cells, std::vector<Strings>(1, {what}));
  EXPECT_EQ(db.execute("CALL note('c')").cells, std::vector<Strings>(1, {"c"}));
  EXPECT_THROW(db.execute("CALL note(?)", {"a"}), DatabaseError);
  EXPECT_THROW(db.execute("CALL note('a')"), DatabaseError);
  EXPECT_EQ(db.execute("SELECT COUNT(*) FROM effects").number(), 3);
}

}  // namespace
}  // namespace escrow::client
