#include <escrow/barrier.h>

#include <utility>

#include "client/failures.h"
#include "dialect.h"
#include "sql.h"

namespace escrow::client {
namespace {

// The id is the barrier's own, because an application may send a message id twice.
constexpr const char* kIdProperty = "ESCROW_BARRIER_ID";
constexpr std::string_view kRowCommitted = "committed";
constexpr std::string_view kRowRolledBack = "rolled_back";
// A broker that is slow or down must not keep transactions open in the database.
constexpr std::chrono::milliseconds kLongestIdle{100};

std::string_view barrier_id(const Transaction& transaction) {
  const auto& properties = transaction.messages.front().properties;
  const auto found = properties.find(kIdProperty);
  return found == properties.end() ? std::string_view() : found->second;
}

Statement insert_row(const Database& database, std::string_view id, std::string_view outcome) {
  return sql::insert_unless_present(database, "INSERT INTO escrow_barrier (id, outcome) VALUES (?, ?)", {id, outcome});
}

BarrierOptions validated(const BarrierOptions& options) {
  require_option(options.retention.count() > 0 && options.check_patience.count() > 0,
                 "a barrier's retention and check_patience must be positive");
  return options;
}

}  // namespace

Barrier::Barrier(Options options, TransactionOptions transactions, Connect connect, BarrierOptions barrier)
    : retention_(validated(barrier).retention),
      check_connections_(sql::with_patience(std::move(connect), barrier.check_patience)),
      producer_(std::move(options), std::move(transactions),
                [this](const Transaction& transaction) { return check(transaction); }) {}

Outcome Barrier::send(Database& database, Message message, const Work& work) {
  std::vector<Message> messages;
  messages.push_back(std::move(message));
  return send_all(database, std::move(messages), work);
}

// The row goes in while the halves travel. Neither the work nor the commit comes before they are stored.
Outcome Barrier::send_all(Database& database, std::vector<Message> messages, const Work& work) {
  const std::string id = make_message_id();
  for (Message& message : messages) message.properties[kIdProperty] = id;
  sql::Claim claim(database, insert_row(database, id, kRowCommitted));
  return producer_.send_overlapped(
      std::move(messages),
      [&](const auto& is_stored_within) {
        if (database.dialect().has_one_writer) return;
        claim.open();
        if (!is_stored_within(kLongestIdle)) claim.withdraw();
      },
      [&](const Transaction& sent) { return execute(database, claim, sent, work); });
}

std::int64_t Barrier::prune(Database& database) const {
  return sql::prune(database, "escrow_barrier", "id", retention_);
}

Decision Barrier::execute(Database& database, sql::Claim& claim, const Transaction& transaction,
                          const Work& work) const {
  bool too_late = false;
  const sql::Attempt attempt = claim.run([&] {
    // The row that a check left to shut this transaction out may be gone by now.
    too_late = may_be_pruned(transaction);
    if (too_late) throw DatabaseError("too late");
    work();
  });
  if (too_late) return {Verdict::kRollback, "the transaction began too late, after half the barrier's retention"};
  switch (attempt.ending) {
    case sql::Attempt::Ending::kCommitted:
      return Verdict::kCommit;
    case sql::Attempt::Ending::kTaken:
      return {Verdict::kRollback, "a check came before the database transaction began, and shut it out"};
    case sql::Attempt::Ending::kNotRun:
      return {Verdict::kRollback, attempt.reason};
    case sql::Attempt::Ending::kFailed:
      break;
  }
  // The row tells what a failure means: a COMMIT may fail and take effect, and MySQL commits before any DDL.
  try {
    return {settle(database, transaction).verdict, attempt.reason};
  } catch (const DatabaseError&) {
    return {Verdict::kUnknown, attempt.reason};
  }
}

Decision Barrier::check(const Transaction& transaction) {
  if (barrier_id(transaction).empty()) {
    return {Verdict::kUnknown,
            "message " + transaction.id + " was not sent through a barrier, but in a barrier's group"};
  }
  try {
    return settle(*check_connections_.take(), transaction);
  } catch (...) {
    return {Verdict::kUnknown, "the barrier could not check message " + transaction.id + ": " + thrown_text()};
  }
}

Decision Barrier::settle(Database& database, const Transaction& transaction) const {
  const std::string_view id = barrier_id(transaction);
  if (!may_be_pruned(transaction) && sql::write(database, {insert_row(database, id, kRowRolledBack)}) == 1) {
    return Verdict::kRollbackFenced;
  }
  // In a new transaction, since the insert's snapshot may be older than the commit that it waited for.
  const Rows found =
      sql::read(database, sql::statement(database, "SELECT outcome FROM escrow_barrier WHERE id = ?", {id}));
  const std::string outcome = found.cells.empty() ? "" : found.cells[0][0];
  if (outcome == kRowCommitted) return Verdict::kCommit;
  if (outcome == kRowRolledBack) return Verdict::kRollbackFenced;
  return {Verdict::kUnknown,
          "the barrier's row for message " + transaction.id + " may have been pruned, so an operator must decide"};
}

// Half of the retention is the margin for clocks that differ.
bool Barrier::may_be_pruned(const Transaction& transaction) const {
  const std::chrono::duration<double> age = std::chrono::system_clock::now() - transaction.sent_at;
  return 2 * age > retention_;
}

}  // namespace escrow::client
