#include "sql.h"

#include <utility>

#include "client/failures.h"
#include "dialect.h"

namespace escrow::client::sql {
namespace {

constexpr std::size_t kPruneBatch = 500;
constexpr const char* kAlreadyOpen = "the connection is already in a transaction";

void roll_back(Database& database, const char* afterwards = nullptr) {
  try {
    if (database.status() == Database::Status::kInTransaction) database.execute("ROLLBACK");
    if (afterwards != nullptr) database.execute(afterwards);
  } catch (const DatabaseError&) {
    // The connection is lost, which rolls back too. The caller reports the failure that came first.
    return;
  }
}

std::vector<Rows> alone(Database& database, const char* begin, std::vector<Statement> statements, const char* end) {
  if (database.status() == Database::Status::kInTransaction) throw DatabaseError(kAlreadyOpen);
  statements.insert(statements.begin(), {begin});
  statements.push_back({end});
  try {
    std::vector<Rows> results = database.run(statements);
    results.pop_back();
    results.erase(results.begin());
    return results;
  } catch (const DatabaseError&) {
    roll_back(database);
    throw;
  }
}

}  // namespace

Statement statement(const Database& database, std::string_view text, std::vector<Value> values) {
  const bool numbered = database.dialect().numbers_placeholders;
  Statement result{{}, std::move(values)};
  int count = 0;
  for (const char letter : text) {
    if (letter == '?' && numbered) {
      result.sql.append("$").append(std::to_string(++count));
    } else {
      result.sql += letter;
    }
  }
  return result;
}

Statement insert_unless_present(const Database& database, std::string_view text, std::vector<Value> values) {
  Statement result = statement(database, text, std::move(values));
  result.sql += database.dialect().unless_present;
  result.unless_present = true;
  return result;
}

Rows read(Database& database, Statement query) {
  return std::move(alone(database, "BEGIN", {std::move(query)}, "COMMIT").front());
}

std::int64_t write(Database& database, std::vector<Statement> changes) {
  if (changes.empty()) return 0;
  std::int64_t changed = 0;
  for (const Rows& rows : alone(database, database.dialect().begin, std::move(changes), "COMMIT")) {
    changed += rows.changed;
  }
  return changed;
}

std::int64_t rehearse(Database& database, Statement change) {
  return alone(database, database.dialect().begin, {std::move(change)}, "ROLLBACK").front().changed;
}

void Claim::open() {
  if (is_open_ || refusal_) return;
  refusal_ = insert();
  if (refusal_) withdraw();
}

void Claim::withdraw() {
  if (std::exchange(is_open_, false)) roll_back(database_, database_.dialect().leave);
}

Attempt Claim::run(const Work& work) {
  open();
  if (refusal_) return *refusal_;
  Attempt attempt = finish(work);
  withdraw();
  return attempt;
}

std::optional<Attempt> Claim::insert() {
  using enum Attempt::Ending;
  // Its owner could still roll back after the broker has been told, and MySQL's BEGIN would commit it.
  if (database_.status() == Database::Status::kInTransaction) return Attempt{kNotRun, kAlreadyOpen};
  const Dialect& dialect = database_.dialect();
  std::vector<Statement> opening;
  if (dialect.enter != nullptr) opening.push_back({dialect.enter});
  opening.push_back({dialect.begin});
  const std::size_t insert_at = opening.size();
  opening.push_back(insert_);
  opening.push_back({dialect.mark});
  is_open_ = true;
  try {
    if (database_.run(opening)[insert_at].changed == 0) return Attempt{kTaken};
  } catch (const DatabaseError& error) {
    return Attempt{kNotRun, std::string("the database transaction could not begin: ") + error.what()};
  }
  return {};
}

Attempt Claim::finish(const Work& work) {
  using enum Attempt::Ending;
  try {
    work();
  } catch (...) {
    return {kFailed, "the function threw: " + thrown_text()};
  }

  const Dialect& dialect = database_.dialect();
  std::vector<Statement> closing{{dialect.verify_mark}, {"COMMIT"}};
  if (dialect.leave != nullptr) closing.push_back({dialect.leave});
  try {
    database_.run(closing);
    is_open_ = false;
    return {kCommitted};
  } catch (const DatabaseError& error) {
    const bool ended_early = error.statement() == 0 && database_.status() != Database::Status::kLost;
    const std::string step = ended_early ? "the database transaction failed or ended inside the function: "
                                         : "the database did not confirm the commit: ";
    return {kFailed, step + error.what()};
  }
}

std::int64_t prune(Database& database, const std::string& table, const std::string& key, std::chrono::seconds age,
                   const std::string& owner_column, std::string_view owner) {
  std::string old = " FROM " + table + " WHERE created_at < " + database.dialect().ago(age);
  std::vector<Value> values;
  if (!owner_column.empty()) {
    old += " AND " + owner_column + " = ?";
    values.emplace_back(owner);
  }
  // Rows go by their key, because MySQL locks the gaps of a range that it deletes, and with them new inserts.
  const Statement find = statement(database, "SELECT " + key + old + " LIMIT " + std::to_string(kPruneBatch), values);
  const Statement remove = statement(database, "DELETE" + old + " AND " + key + " = ?", values);
  std::int64_t deleted = 0;
  while (true) {
    const Rows found = read(database, find);
    std::vector<Statement> deletes;
    deletes.reserve(found.cells.size());
    for (const auto& row : found.cells) deletes.emplace_back(remove).values.emplace_back(row[0]);
    const std::int64_t changed = write(database, std::move(deletes));
    deleted += changed;
    if (found.cells.size() < kPruneBatch || changed == 0) return deleted;
  }
}

Connect with_patience(Connect connect, std::chrono::milliseconds patience) {
  require_option(static_cast<bool>(connect), "a function that connects to the database is required");
  return [connect = std::move(connect), patience] {
    std::unique_ptr<Database> database = connect();
    if (database) {
      for (std::string& setting : database->dialect().set_up(patience)) database->execute(std::move(setting));
    }
    return database;
  };
}

}  // namespace escrow::client::sql
