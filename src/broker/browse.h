#pragma once

#include <optional>
#include <vector>

#include "broker/context.h"

// Pages of transactions and messages. Each call does a bounded amount of work.
namespace escrow::broker {

struct TxnQuery {
  enum class Kind : std::uint8_t { kAll, kOpen, kPending, kParked, kHeld, kCommitted, kRolledBack, kConflicted };

  Kind kind = Kind::kAll;
  std::optional<TopicId> topic;
  std::optional<std::uint64_t> group;

  [[nodiscard]] bool matches(const store::Txn& txn) const;
};

// A walk through the transaction table: open ones from the oldest, others from the newest.
struct TxnWalk {
  TxnId last;  // The row looked at last, or zero at the start.
  std::size_t examined = 0;
  bool finished = false;
  std::vector<std::pair<TxnId, store::Txn>> found;
};
// Goes on until `found` has `limit` rows or it has done enough for one turn. Returns the pages that stopped it, if any.
store::ColdPages walk_transactions(Context& context, const TxnQuery& query, std::size_t limit, TxnWalk& walk);

struct Position {
  store::QueueEntry entry;
  QueueOffset offset = 0;
};
struct MessagePage {
  std::vector<Position> found;
  MessageId next;  // Zero at the end.
};
// The messages of these queues in the order they were published, starting just past `from`, or at the very start.
MessagePage merge_queues(Context& context, const std::vector<QueueKey>& queues, MessageId from, bool newest_first,
                         std::size_t limit);

}  // namespace escrow::broker
