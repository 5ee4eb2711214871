#pragma once

#include <escrow/database.h>
#include <escrow/transaction.h>

#include <chrono>
#include <cstdint>
#include <vector>

namespace escrow::client {

namespace sql {
class Claim;
}

struct BarrierOptions {
  // `prune` deletes rows older than this. It must be the same for all producers that share the table.
  std::chrono::seconds retention = std::chrono::days(7);
  // How long a check waits for a running transaction, before it answers that it does not know.
  std::chrono::milliseconds check_patience{5000};
};

// Delivers messages if and only if a database transaction commits, and answers the broker's checks by itself.
//
// The transaction's first statement inserts its id into `escrow_barrier` as committed. A check inserts the same id as
// rolled back, so the unique key makes it wait for a running transaction and shuts out one that has not begun.
// Any thread may call it. All producers of the group must use the same database.
class Barrier {
 public:
  // Checks use connections of their own, from `connect`. Throws Exception for a bad option.
  Barrier(Options options, TransactionOptions transactions, Connect connect, BarrierOptions barrier = {});

  // Stores the halves, runs `work` in a transaction on `database`, commits, and only then tells the broker.
  Outcome send(Database& database, Message message, const Work& work);
  Outcome send_all(Database& database, std::vector<Message> messages, const Work& work);

  // Deletes the rows past their retention, in short transactions, and says how many. Throws DatabaseError.
  std::int64_t prune(Database& database) const;

 private:
  Decision execute(Database& database, sql::Claim& claim, const Transaction& transaction, const Work& work) const;
  Decision check(const Transaction& transaction);
  Decision settle(Database& database, const Transaction& transaction) const;
  [[nodiscard]] bool may_be_pruned(const Transaction& transaction) const;

  std::chrono::seconds retention_;
  Pool check_connections_;
  TransactionProducer producer_;  // Last, so that its checks end before what they use.
};

}  // namespace escrow::client
