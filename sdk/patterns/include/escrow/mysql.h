#pragma once

#include <escrow/database.h>

#include <map>

// NOLINTBEGIN(readability-identifier-naming)
struct st_mysql;  // MYSQL, of MariaDB's connector, which speaks to both servers.
struct st_mysql_stmt;
// NOLINTEND(readability-identifier-naming)

namespace escrow::client {

// Statements with values are prepared once, so keep the driver for as long as the connection.
class Mysql final : public Database {
 public:
  explicit Mysql(st_mysql* connection, Ownership ownership = Ownership::kBorrow);
  ~Mysql() override;

  [[nodiscard]] st_mysql* handle() const { return connection_; }

  std::vector<Rows> run(std::span<const Statement> statements) override;
  [[nodiscard]] Status status() const override;
  [[nodiscard]] const Dialect& dialect() const override;

 private:
  using Prepared = std::unique_ptr<st_mysql_stmt, void (*)(st_mysql_stmt*)>;

  Rows run_text(const Statement& statement, std::size_t index);
  Rows run_prepared(const Statement& statement, std::size_t index);
  st_mysql_stmt* prepare(const std::string& sql, std::size_t index);

  st_mysql* connection_;
  Ownership ownership_;
  unsigned long session_ = 0;                 // The server session that holds the prepared statements.
  std::map<std::string, Prepared> prepared_;  // By their SQL.
};

}  // namespace escrow::client
