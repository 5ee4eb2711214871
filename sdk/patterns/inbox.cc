#include <escrow/inbox.h>

#include <utility>

#include "client/failures.h"
#include "inbox_key.h"
#include "sql.h"

namespace escrow::client {
namespace {

State state_of(Database& database, const Statement& claim) {
  try {
    return sql::rehearse(database, claim) == 0 ? State::kCommitted : State::kRolledBack;
  } catch (const DatabaseError&) {
    return State::kUnknown;
  }
}

}  // namespace

Inbox::Inbox(std::string group, std::chrono::seconds retention) : group_(std::move(group)), retention_(retention) {
  require_option(fits_inbox(group_) && retention.count() > 0,
                 "an inbox needs a group of 1 to 255 bytes and a positive retention");
}

bool Inbox::once(Database& database, std::string_view key, const Work& work) const {
  require_inbox_key(key);
  const Statement claim = sql::insert_unless_present(
      database, "INSERT INTO escrow_inbox (consumer_group, message_key) VALUES (?, ?)", {group_, key});
  const sql::Attempt attempt = sql::Claim(database, claim).run(work);
  using enum sql::Attempt::Ending;
  if (attempt.ending == kCommitted || attempt.ending == kTaken) return attempt.ending == kCommitted;
  throw TransactionError(attempt.reason, attempt.ending == kNotRun ? State::kRolledBack : state_of(database, claim));
}

std::int64_t Inbox::prune(Database& database) const {
  return sql::prune(database, "escrow_inbox", "message_key", retention_, "consumer_group", group_);
}

}  // namespace escrow::client
