#include <escrow/sqlite.h>
#include <sqlite3.h>

#include <cstdlib>
#include <thread>

#include "dialect.h"

namespace escrow::client {
namespace {

constexpr std::chrono::milliseconds kBusyTimeout{30'000};

constexpr Dialect kSqlite{
    .schema =
#include "sqlite.sql.inc"
        ,
    .unless_present = " ON CONFLICT DO NOTHING",
    // Taking the write lock later, after a read, fails at once and ignores the busy timeout.
    .begin = "BEGIN IMMEDIATE",
    .has_one_writer = true,
    .ago = [](std::chrono::seconds age) { return "datetime('now', '-" + std::to_string(age.count()) + " seconds')"; },
    .set_up = [](std::chrono::milliseconds patience) -> std::vector<std::string> {
      return {"PRAGMA busy_timeout = " + std::to_string(patience.count())};
    },
};

int bind_value(sqlite3_stmt* prepared, int place, const Value& value) {
  if (const auto* number = std::get_if<std::int64_t>(&value)) return sqlite3_bind_int64(prepared, place, *number);
  const auto* bytes = std::get_if<Bytes>(&value);
  const std::string_view data = bytes != nullptr ? bytes->data : std::get<std::string_view>(value);
  const char* start = data.empty() ? "" : data.data();  // A null pointer would bind NULL.
  if (bytes != nullptr) return sqlite3_bind_blob64(prepared, place, start, data.size(), SQLITE_STATIC);
  return sqlite3_bind_text64(prepared, place, start, data.size(), SQLITE_STATIC, SQLITE_UTF8);
}

Rows run_one(sqlite3* connection, const Statement& statement, std::size_t index) {
  const auto failure = [&] { return DatabaseError(sqlite3_errmsg(connection), index); };
  sqlite3_stmt* prepared = nullptr;
  const char* rest = nullptr;
  if (sqlite3_prepare_v2(connection, statement.sql.c_str(), -1, &prepared, &rest) != SQLITE_OK) throw failure();
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(prepared, sqlite3_finalize);
  if (prepared == nullptr || std::string_view(rest).find_first_not_of(" \t\r\n") != std::string_view::npos) {
    throw DatabaseError("give exactly one statement at a time", index);
  }

  const auto places = static_cast<std::size_t>(sqlite3_bind_parameter_count(prepared));
  if (places != statement.values.size()) throw DatabaseError("the values do not match the placeholders", index);
  for (int place = 1; place <= static_cast<int>(places); ++place) {
    // To SQLite, `$2` is a name, and its place is where it first appears.
    const char* name = sqlite3_bind_parameter_name(prepared, place);
    const std::size_t number = name != nullptr && name[0] == '$' ? std::strtoul(name + 1, nullptr, 10) : place;
    if (number == 0 || number > places) throw DatabaseError("the values do not match the placeholders", index);
    if (bind_value(prepared, place, statement.values[number - 1]) != SQLITE_OK) throw failure();
  }

  Rows rows;
  const int changes_before = sqlite3_total_changes(connection);
  for (int step = 0; (step = sqlite3_step(prepared)) != SQLITE_DONE;) {
    if (step != SQLITE_ROW) throw failure();
    auto& row = rows.cells.emplace_back();
    for (int column = 0; column < sqlite3_column_count(prepared); ++column) {
      const auto* data = static_cast<const char*>(sqlite3_column_blob(prepared, column));
      row.emplace_back(data, data + sqlite3_column_bytes(prepared, column));
    }
  }
  // After a statement that changes nothing by nature, sqlite3_changes still speaks of an earlier one.
  if (sqlite3_total_changes(connection) != changes_before) rows.changed = sqlite3_changes(connection);
  return rows;
}

sqlite3* open_file(const std::string& path) {
  sqlite3* connection = nullptr;
  if (sqlite3_open(path.c_str(), &connection) == SQLITE_OK) return connection;
  const std::string reason = sqlite3_errmsg(connection);
  sqlite3_close(connection);
  throw DatabaseError(path + ": " + reason);
}

// The change ignores the busy timeout, and collides when two connections open a new file at once.
void use_write_ahead_log(sqlite3* connection) {
  const auto deadline = std::chrono::steady_clock::now() + kBusyTimeout;
  while (const int result = sqlite3_exec(connection, "PRAGMA journal_mode = WAL", nullptr, nullptr, nullptr)) {
    if (result != SQLITE_BUSY || std::chrono::steady_clock::now() > deadline) {
      throw DatabaseError(sqlite3_errmsg(connection));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

}  // namespace

Sqlite::Sqlite(sqlite3* connection, Ownership ownership) : connection_(connection), ownership_(ownership) {
  if (connection == nullptr) throw DatabaseError("the SQLite connection is null");
}

Sqlite::Sqlite(const std::string& path) : Sqlite(open_file(path), Ownership::kTake) {
  sqlite3_busy_timeout(connection_, static_cast<int>(kBusyTimeout.count()));
  use_write_ahead_log(connection_);
  execute("PRAGMA synchronous = FULL");
}

Sqlite::~Sqlite() {
  if (ownership_ == Ownership::kTake) sqlite3_close_v2(connection_);
}

std::vector<Rows> Sqlite::run(std::span<const Statement> statements) {
  std::vector<Rows> results;
  for (const Statement& statement : statements) results.push_back(run_one(connection_, statement, results.size()));
  return results;
}

Database::Status Sqlite::status() const {
  return sqlite3_get_autocommit(connection_) != 0 ? Status::kIdle : Status::kInTransaction;
}

const Dialect& Sqlite::dialect() const { return kSqlite; }

}  // namespace escrow::client
