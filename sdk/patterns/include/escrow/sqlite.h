#pragma once

#include <escrow/database.h>

struct sqlite3;

namespace escrow::client {

class Sqlite final : public Database {
 public:
  // On the application's connection, which needs a busy timeout, since checks and relays write to the same file.
  explicit Sqlite(sqlite3* connection, Ownership ownership = Ownership::kBorrow);
  // Opens or creates the file, with a write-ahead log, synced commits and a busy timeout of 30 s. Throws DatabaseError.
  explicit Sqlite(const std::string& path);
  ~Sqlite() override;

  [[nodiscard]] sqlite3* handle() const { return connection_; }

  std::vector<Rows> run(std::span<const Statement> statements) override;
  [[nodiscard]] Status status() const override;
  [[nodiscard]] const Dialect& dialect() const override;

 private:
  sqlite3* connection_;
  Ownership ownership_;
};

}  // namespace escrow::client
