#include <escrow/mysql.h>
#include <mysql.h>
#include <mysqld_error.h>

#include "dialect.h"

namespace escrow::client {
namespace {

constexpr std::size_t kMostPrepared = 128;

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

// Reads the rows of a statement that has run: first each cell's size, then the cell.
bool fetch_rows(MYSQL_STMT* prepared, Rows& rows) {
  const unsigned count = mysql_stmt_field_count(prepared);
  std::vector<MYSQL_BIND> columns(count);
  for (MYSQL_BIND& column : columns) {
    column.buffer_type = MYSQL_TYPE_STRING;
    column.length = &column.length_value;
    column.is_null = &column.is_null_value;
  }
  if (mysql_stmt_bind_result(prepared, columns.data()) != 0 || mysql_stmt_store_result(prepared) != 0) return false;
  for (int step = 0; (step = mysql_stmt_fetch(prepared)) != MYSQL_NO_DATA;) {
    if (step != 0 && step != MYSQL_DATA_TRUNCATED) return false;
    auto& row = rows.cells.emplace_back(count);
    for (unsigned column = 0; column < count; ++column) {
      if (columns[column].is_null_value != 0 || columns[column].length_value == 0) continue;
      row[column].resize(columns[column].length_value);
      MYSQL_BIND cell{};
      cell.buffer_type = MYSQL_TYPE_STRING;
      cell.buffer = row[column].data();
      cell.buffer_length = row[column].size();
      if (mysql_stmt_fetch_column(prepared, &cell, column, 0) != 0) return false;
    }
  }
  return mysql_stmt_free_result(prepared) == 0;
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
  if (mysql_real_query(connection_, statement.sql.data(), statement.sql.size()) != 0) {
    throw DatabaseError(mysql_error(connection_), index);
  }
  if (mysql_field_count(connection_) == 0)
    return {.changed = static_cast<std::int64_t>(mysql_affected_rows(connection_))};
  const std::unique_ptr<MYSQL_RES, void (*)(MYSQL_RES*)> result(mysql_store_result(connection_), mysql_free_result);
  if (!result) throw DatabaseError(mysql_error(connection_), index);
  Rows rows;
  while (const MYSQL_ROW cells = mysql_fetch_row(result.get())) {
    const unsigned long* sizes = mysql_fetch_lengths(result.get());
    auto& row = rows.cells.emplace_back();
    for (unsigned column = 0; column < mysql_num_fields(result.get()); ++column) {
      row.emplace_back(cells[column], cells[column] + sizes[column]);
    }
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
  if (mysql_stmt_bind_param(prepared, bindings.data()) == 0 && mysql_stmt_execute(prepared) == 0) {
    if (mysql_stmt_field_count(prepared) == 0) {
      return {.changed = static_cast<std::int64_t>(mysql_stmt_affected_rows(prepared))};
    }
    if (fetch_rows(prepared, rows)) return rows;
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
