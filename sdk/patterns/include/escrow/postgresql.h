#pragma once

#include <escrow/database.h>

#include <map>

struct pg_conn;  // PGconn.

namespace escrow::client {

// Statements with values are prepared once, so keep the driver for as long as the connection.
class Postgresql final : public Database {
 public:
  explicit Postgresql(pg_conn* connection, Ownership ownership = Ownership::kBorrow);
  // Connects by a URL or `key=value` pairs, as libpq does. Throws DatabaseError.
  explicit Postgresql(const std::string& address);
  ~Postgresql() override;

  [[nodiscard]] pg_conn* handle() const { return connection_; }

  std::vector<Rows> run(std::span<const Statement> statements) override;
  [[nodiscard]] Status status() const override;
  [[nodiscard]] const Dialect& dialect() const override;

 private:
  const char* prepare(const Statement& statement, std::size_t index);
  void retire_prepared();
  void deallocate_retired();

  pg_conn* connection_;
  Ownership ownership_;
  int backend_ = 0;                              // The server process that holds the prepared statements.
  std::map<std::string, std::string> prepared_;  // Their names, by their SQL.
  std::vector<std::string> retired_;             // Names that are not used again, and that the server may still hold.
};

}  // namespace escrow::client
