#pragma once

#include <escrow/database.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// The steps that the patterns are made of, written once for all databases. Placeholders are `?` here.
namespace escrow::client::sql {

Statement statement(const Database& database, std::string_view text, std::vector<Value> values = {});
Statement insert_unless_present(const Database& database, std::string_view text, std::vector<Value> values);

// Each is a transaction of its own, whatever the connection's autocommit. They throw DatabaseError, after rolling back.
Rows read(Database& database, Statement query);
std::int64_t write(Database& database, std::vector<Statement> changes);
// Says how many rows the change would make, once any transaction that holds its key has ended.
std::int64_t rehearse(Database& database, Statement change);

struct Attempt {
  enum class Ending : std::uint8_t {
    kCommitted,
    kTaken,   // The claim's row was there already, so the work did not run.
    kNotRun,  // The work did not run for another reason.
    kFailed,  // The work ran. Only the claim's row can tell whether it committed.
  };
  Ending ending;
  std::string reason = {};
};

// A transaction that inserts a unique row and then runs the application's work. Whatever happens, it is not left open.
class Claim {
 public:
  Claim(Database& database, Statement insert) : database_(database), insert_(std::move(insert)) {}
  ~Claim() { withdraw(); }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;

  // Begins and inserts ahead of `run`, which reports a failure.
  void open();
  // Rolls that back, so that `run` begins anew.
  void withdraw();
  Attempt run(const Work& work);

 private:
  std::optional<Attempt> insert();
  Attempt finish(const Work& work);

  Database& database_;
  Statement insert_;
  bool is_open_ = false;
  std::optional<Attempt> refusal_;  // Why it could not be opened.
};

// Deletes a table's old rows by their `key`, among those where the `owner_column`, if there is one, holds `owner`.
std::int64_t prune(Database& database, const std::string& table, const std::string& key, std::chrono::seconds age,
                   const std::string& owner_column = {}, std::string_view owner = {});

// Opens connections that wait at most this long for a lock. Throws Exception if `connect` is empty.
Connect with_patience(Connect connect, std::chrono::milliseconds patience);

}  // namespace escrow::client::sql
