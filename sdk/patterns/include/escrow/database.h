#pragma once

#include <escrow/transaction.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace escrow::client {

// A statement or a connection failed.
class DatabaseError : public std::runtime_error {
 public:
  explicit DatabaseError(const std::string& text, std::size_t statement = 0)
      : std::runtime_error(text), statement_(statement) {}
  // Which of the statements given to `Database::run` failed.
  [[nodiscard]] std::size_t statement() const { return statement_; }

 private:
  std::size_t statement_;
};

// A transaction did not end as planned. The text ends with the state, in words.
class TransactionError : public std::runtime_error {
 public:
  TransactionError(const std::string& reason, State state);
  [[nodiscard]] State state() const { return state_; }

 private:
  State state_;
};

struct Bytes {
  std::string_view data;
};
using Value = std::variant<std::int64_t, std::string_view, Bytes>;

struct Rows {
  std::int64_t changed = 0;                     // By an INSERT, UPDATE or DELETE.
  std::vector<std::vector<std::string>> cells;  // By row, then column. NULL reads as an empty string.

  // Throws DatabaseError unless that cell holds a whole number.
  [[nodiscard]] std::int64_t number(std::size_t row = 0, std::size_t column = 0) const;
};

struct Statement {
  std::string sql;
  std::vector<Value> values = {};
  bool unless_present = false;  // An INSERT for which a duplicate key is no error, and changes no row.
};

struct Dialect;

// Whether a driver closes the native connection. A borrowed one must outlive the driver.
enum class Ownership : std::uint8_t { kBorrow, kTake };

// One connection, for one thread at a time. See sqlite.h, postgresql.h and mysql.h.
class Database {
 public:
  enum class Status : std::uint8_t { kIdle, kInTransaction, kLost };

  Database() = default;
  virtual ~Database() = default;
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;

  // Runs one statement. Placeholders are `$1`, `$2` in SQLite and PostgreSQL, and `?` in MySQL. It throws
  // DatabaseError, so that a failure inside a pattern's transaction cannot go unnoticed.
  Rows execute(std::string sql, std::vector<Value> values = {});

  // Creates the tables of all patterns, where they are missing. Throws DatabaseError.
  void create_tables();

  // What a driver implements. `run` stops at the first statement that fails, and throws DatabaseError.
  virtual std::vector<Rows> run(std::span<const Statement> statements) = 0;
  [[nodiscard]] virtual Status status() const = 0;
  [[nodiscard]] virtual const Dialect& dialect() const = 0;
};

// The application's SQL, on the connection that it gave to the pattern. It throws to roll back, and must neither
// commit nor roll back by itself.
using Work = std::function<void()>;

// Opens another connection to the primary server, or throws.
using Connect = std::function<std::unique_ptr<Database>()>;

// Lends connections to any thread, opening one whenever none is free.
class Pool {
 public:
  // Gives its connection back when it is destroyed. One that is lost or still in a transaction is closed instead.
  using Lease = std::unique_ptr<Database, std::function<void(Database*)>>;

  explicit Pool(Connect connect);

  // Throws what `connect` throws. The pool must outlive the lease.
  Lease take();

 private:
  Connect connect_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Database>> free_;
};

}  // namespace escrow::client
