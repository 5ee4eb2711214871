#include <escrow/database.h>

#include <utility>

#include "base/text.h"
#include "dialect.h"

namespace escrow::client {
namespace {

const char* in_words(State state) {
  if (state == State::kUnknown) return "; the outcome is not yet known";
  return state == State::kCommitted ? "; the transaction is committed" : "; the transaction is rolled back";
}

}  // namespace

TransactionError::TransactionError(const std::string& reason, State state)
    : std::runtime_error(reason + in_words(state)), state_(state) {}

std::int64_t Rows::number(std::size_t row, std::size_t column) const {
  if (row >= cells.size() || column >= cells[row].size()) {
    throw DatabaseError("the result has no row " + std::to_string(row) + " with a column " + std::to_string(column));
  }
  const std::string& text = cells[row][column];
  if (const auto value = parse_integer<std::int64_t>(text)) return *value;
  throw DatabaseError("'" + text + "' is not a whole number");
}

Rows Database::execute(std::string sql, std::vector<Value> values) {
  const Statement statement{std::move(sql), std::move(values)};
  return std::move(run({&statement, 1}).front());
}

void Database::create_tables() {
  if (status() == Status::kInTransaction) throw DatabaseError("tables cannot be created inside a transaction");
  std::string_view rest = dialect().schema;
  for (std::size_t end = 0; (end = rest.find(";\n")) != std::string_view::npos; rest.remove_prefix(end + 2)) {
    const std::string statement(rest.substr(0, end));
    try {
      execute(statement);
    } catch (const DatabaseError&) {
      execute(statement);  // PostgreSQL's IF NOT EXISTS fails when another connection has just been quicker.
    }
  }
}

Pool::Pool(Connect connect) : connect_(std::move(connect)) {}

Pool::Lease Pool::take() {
  std::unique_ptr<Database> database;
  if (const std::lock_guard lock(mutex_); !free_.empty()) {
    database = std::move(free_.back());
    free_.pop_back();
  }
  if (!database) database = connect_();
  if (!database) throw DatabaseError("the function that connects to the database returned none");
  return {database.release(), [this](Database* lent) {
            std::unique_ptr<Database> returned(lent);
            if (returned->status() != Database::Status::kIdle) return;
            const std::lock_guard lock(mutex_);
            free_.push_back(std::move(returned));
          }};
}

}  // namespace escrow::client
