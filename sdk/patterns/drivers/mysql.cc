#include <escrow/mysql.h>
#include <mysql.h>
#include <mysqld_error.h>

#include <array>

#include "dialect.h"

namespace escrow::client {
namespace {

constexpr std::size_t kMostPrepared = 128;
// The connector rounds a floating-point number to the room that it is given, so this holds the longest.
constexpr std::size_t kCellRoom = 400;

constexpr Dialect kMysql{
    .schema =
#include "mysql.sql.inc"
        ,
    // A deadlock ends the transaction. If the application overlooks that, its next statements must not commit alone.
    .enter = "SET @escrow_autocommit = @@autocommit, autocommit = 0",
    .leave = "SET autocommit = @escrow_autocommit",
    .ago =
        [](std::chrono::seconds age) {
          return "UTC_TIMESTAMP() - INTERVAL " + std::to_string(age.count()) + " SECOND";
        },
    .set_up = [](std::chrono::milliseconds patience) -> std::vector<std::string> {
      const std::string seconds = std::to_string(std::chrono::ceil<std::chrono::seconds>(patience).count());
      return {"SET innodb_lock_wait_timeout = " + seconds + ", lock_wait_timeout = " + seconds};
    },
};

MYSQL_BIND binding_of(const Value& value) {
  MYSQL_BIND binding{};
  if (const auto* number = std::get_if<std::int64_t>(&value)) {
    binding.buffer_type = MYSQL_TYPE_LONGLONG;
    binding.buffer = const_cast<std::int64_t*>(number);
    return binding;
  }
  const auto* bytes = std::get_if<Bytes>(&value);
  const std::string_view data = bytes != nullptr ? bytes->data : std::get<std::string_view>(value);
  binding.buffer_type = bytes != nullptr ? MYSQL_TYPE_BLOB : MYSQL_TYPE_STRING;
  binding.buffer = const_cast<char*>(data.empty() ? "" : data.data());
  binding.buffer_length = data.size();
  return binding;
}

// Reads the result that a prepared statement is at. A cell that outgrows its room is fetched again.
bool fetch_rows(MYSQL_STMT* prepared, Rows& rows) {
  const unsigned count = mysql_stmt_field_count(prepared);
  if (count == 0) {
    rows.changed = static_cast<std::int64_t>(mysql_stmt_affected_rows(prepared));
    return true;
  }
  std::vector<MYSQL_BIND> columns(count);
  std::vector<std::array<char, kCellRoom>> rooms(count);
  for (unsigned column = 0; column < count; ++column) {
    MYSQL_BIND& cell = columns[column];
    cell.buffer_type = MYSQL_TYPE_STRING;
    cell.buffer = rooms[column].data();
    cell.buffer_length = kCellRoom;
    cell.length = &cell.length_value;
    cell.is_null = &cell.is_null_value;
  }
  if (mysql_stmt_bind_result(prepared, columns.data()) != 0 || mysql_stmt_store_result(prepared) != 0) return false;
  for (int step = 0; (step = mysql_stmt_fetch(prepared)) != MYSQL_NO_DATA;) {
    if (step != 0 && step != MYSQL_DATA_TRUNCATED) return false;
    auto& row = rows.cells.emplace_back(count);
    for (unsigned column = 0; column < count; ++column) {
      const std::size_t size = columns[column].is_null_value != 0 ? 0 : columns[column].length_value;
      if (size <= kCellRoom) {
        row[column].assign(rooms[column].data(), size);
        continue;
      }
      row[column].resize(size);
      MYSQL_BIND cell{};
      cell.buffer_type = MYSQL_TYPE_STRING;
      cell.buffer = row[column].data();
      cell.buffer_length = size;
      if (mysql_stmt_fetch_column(prepared, &cell, column, 0) != 0) return false;
    }
  }
  return mysql_stmt_free_result(prepared) == 0;
}

// Reads the result that a statement without values is at.
bool fetch_rows(MYSQL* connection, Rows& rows) {
  const unsigned count = mysql_field_count(connection);
  if (count == 0) {
    rows.changed = static_cast<std::int64_t>(mysql_affected_rows(connection));
    return true;
  }
  const std::unique_ptr<MYSQL_RES, void (*)(MYSQL_RES*)> result(mysql_store_result(connection), mysql_free_result);
  if (!result) return false;
  while (const MYSQL_ROW cells = mysql_fetch_row(result.get())) {
    const unsigned long* sizes = mysql_fetch_lengths(result.get());
    auto& row = rows.cells.emplace_back();
    for (unsigned column = 0; column < count; ++column) row.emplace_back(cells[column], cells[column] + sizes[column]);
  }
  return true;
}

// Gives the first result. A CALL has more, of which any may be a failure, and they block the connection until read.
template <class Source>
bool fetch_results(Source* source, my_bool (*has_more)(Source*), int (*next)(Source*), Rows& first) {
  if (!fetch_rows(source, first)) return false;
  while (has_more(source) != 0) {
    if (Rows further; next(source) != 0 || !fetch_rows(source, further)) return false;
  }
  return true;
}

}  // namespace

Mysql::Mysql(st_mysql* connection, Ownership ownership) : connection_(connection), ownership_(ownership) {
  if (connection == nullptr) throw DatabaseError("the MySQL connection is null");
}

Mysql::~Mysql() {
  prepared_.clear();
  if (ownership_ == Ownership::kTake) mysql_close(connection_);
}

std::vector<Rows> Mysql::run(std::span<const Statement> statements) {
  std::vector<Rows> results;
  for (const Statement& statement : statements) {
    // MySQL cannot prepare BEGIN or SAVEPOINT.
    results.push_back(statement.values.empty() ? run_text(statement, results.size())
                                               : run_prepared(statement, results.size()));
  }
  return results;
}

Rows Mysql::run_text(const Statement& statement, std::size_t index) {
  Rows rows;
  if (mysql_real_query(connection_, statement.sql.data(), statement.sql.size()) != 0 ||
      !fetch_results(connection_, mysql_more_results, mysql_next_result, rows)) {
    throw DatabaseError(mysql_error(connection_), index);
  }
  return rows;
}

Rows Mysql::run_prepared(const Statement& statement, std::size_t index) {
  MYSQL_STMT* prepared = prepare(statement.sql, index);
  if (mysql_stmt_param_count(prepared) != statement.values.size()) {
    throw DatabaseError("the values do not match the placeholders", index);
  }
  std::vector<MYSQL_BIND> bindings;
  bindings.reserve(statement.values.size());
  for (const Value& value : statement.values) bindings.push_back(binding_of(value));

  Rows rows;
  if (mysql_stmt_bind_param(prepared, bindings.data()) == 0 && mysql_stmt_execute(prepared) == 0 &&
      fetch_results(prepared, mysql_stmt_more_results, mysql_stmt_next_result, rows)) {
    return rows;
  }
  // INSERT IGNORE would also hide other faults, and ON DUPLICATE KEY counts its rows by a flag of the connection.
  if (statement.unless_present && mysql_stmt_errno(prepared) == ER_DUP_ENTRY) return {};
  const std::string reason = mysql_stmt_error(prepared);
  prepared_.erase(statement.sql);  // The fault may be that the server has dropped it.
  throw DatabaseError(reason, index);
}

st_mysql_stmt* Mysql::prepare(const std::string& sql, std::size_t index) {
  if (const unsigned long session = mysql_thread_id(connection_); session != session_) {
    prepared_.clear();
    session_ = session;
  }
  if (const auto found = prepared_.find(sql); found != prepared_.end()) return found->second.get();
  if (prepared_.size() == kMostPrepared) prepared_.clear();
  Prepared prepared(mysql_stmt_init(connection_), [](MYSQL_STMT* unused) { mysql_stmt_close(unused); });
  if (!prepared) throw DatabaseError(mysql_error(connection_), index);
  if (mysql_stmt_prepare(prepared.get(), sql.data(), sql.size()) != 0) {
    throw DatabaseError(mysql_stmt_error(prepared.get()), index);
  }
  return prepared_.emplace(sql, std::move(prepared)).first->second.get();
}

Database::Status Mysql::status() const {
  if (mysql_get_socket(connection_) == MARIADB_INVALID_SOCKET) return Status::kLost;
  return (connection_->server_status & SERVER_STATUS_IN_TRANS) != 0 ? Status::kInTransaction : Status::kIdle;
}

const Dialect& Mysql::dialect() const { return kMysql; }

}  // namespace escrow::client
