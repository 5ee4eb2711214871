#pragma once

#include <vector>

#include "broker/context.h"

namespace escrow::broker {

// Something that still needs its body: a queue entry, an open transaction or a timer.
struct Debt {
  MessageId id;
  log::RecordRef body;
  QueueKey queue;
  QueueOffset offset = 0;
  TxnId txn;           // If it is a transaction.
  store::Timer timer;  // If it is a timer.
};

// What is owed at this moment, and so must never be deleted. docs/storage.md has the rule in words.
class Owed {
 public:
  explicit Owed(Context& context);

  // Ordered by id.
  [[nodiscard]] std::vector<Debt> debts_before(LogPosition position) const;
  // About as many as `debts_before` would return, or more, at a fraction of its cost.
  [[nodiscard]] std::uint64_t count_before(LogPosition position) const;
  // What is left of each queue once the log starts at `position`.
  [[nodiscard]] std::vector<store::Trimmed::Bounds> bounds_from(LogPosition position) const;
  // For the operator: the group, dead-letter topic or topic without subscribers that holds most. Empty if none does.
  [[nodiscard]] std::string largest_creditor() const;

 private:
  using Creditors = std::vector<const store::Group*>;

  [[nodiscard]] QueueOffset first_owed(QueueKey key, const Creditors& creditors);
  [[nodiscard]] QueueOffset first_published_at(QueueKey key, QueueOffset from, LogPosition position) const;

  Context& context_;
  std::vector<std::pair<QueueKey, QueueOffset>> first_owed_;  // Of each queue that ever held a message.
  store::ByName<QueueOffset> unconsumed_;
};

}  // namespace escrow::broker
