#include "sql.h"

#include <utility>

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

// Returns with the transaction still open, unless it has committed.
Attempt run_claimed(Database& database, Statement claim, const Work& work) {
  using enum Attempt::Ending;
  const Dialect& dialect = database.dialect();

  std::vector<Statement> opening;
  if (dialect.enter != nullptr) opening.push_back({dialect.enter});
  opening.push_back({dialect.begin});
  const std::size_t claim_at = opening.size();
  opening.push_back(std::move(claim));
  opening.push_back({dialect.mark});
  try {
    if (database.run(opening)[claim_at].changed == 0) return {kTaken};
  } catch (const DatabaseError& error) {
    return {kNotRun, std::string("the database transaction could not begin: ") + error.what()};
  }

  try {
    work();
  } catch (...) {
    return {kFailed, "the function threw: " + current_failure()};
  }

  std::vector<Statement> closing{{dialect.verify_mark}, {"COMMIT"}};
  if (dialect.leave != nullptr) closing.push_back({dialect.leave});
  try {
    database.run(closing);
    return {kCommitted};
  } catch (const DatabaseError& error) {
    const bool ended_early = error.statement() == 0 && database.status() != Database::Status::kLost;
    const std::string step = ended_early ? "the database transaction failed or ended inside the function: "
                                         : "the database did not confirm the commit: ";
    return {kFailed, step + error.what()};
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

Attempt attempt(Database& database, Statement claim, const Work& work) {
  // Its owner could still roll back after the broker has been told, and MySQL's BEGIN would commit it.
  if (database.status() == Database::Status::kInTransaction) return {Attempt::Ending::kNotRun, kAlreadyOpen};
  Attempt result = run_claimed(database, std::move(claim), work);
  if (result.ending != Attempt::Ending::kCommitted) roll_back(database, database.dialect().leave);
  return result;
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
  if (!connect) throw Exception({Cause::kInvalid, "a function that connects to the database is required"});
  return [connect = std::move(connect), patience] {
    std::unique_ptr<Database> database = connect();
    if (database) {
      for (std::string& setting : database->dialect().set_up(patience)) database->execute(std::move(setting));
    }
    return database;
  };
}

std::string current_failure() {
  try {
    throw;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception of an unknown type";
  }
}

}  // namespace escrow::client::sql
