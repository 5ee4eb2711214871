#pragma once

#include "broker/context.h"
#include "broker/deadlines.h"

namespace escrow::broker {

// When each undecided transaction next needs attention.
//
// Nearly all are decided before their first check, and first checks fall due in the order of the rows. So a new
// transaction costs nothing here: a cursor follows the open rows, and only the exceptions go into a heap.
class Schedule {
 public:
  explicit Schedule(Context& context);

  [[nodiscard]] Timestamp next_check(const store::Txn& txn) const;
  // Until then a check's ROLLBACK is only a doubt.
  static Timestamp doubt_ends(const store::Txn& txn) { return txn.stored_at + std::chrono::seconds(60); }
  // A doubt ends with one more check, since the local transaction may have committed after the one before.
  static bool has_had_last_check(const store::Txn& txn) {
    return txn.status.doubted && txn.status.checks > 0 && txn.status.changed_at >= doubt_ends(txn);
  }

  void add_new(TxnId id, const store::Txn& txn);
  void add_next(TxnId id, const store::Txn& txn) { later_.add(next_check(txn), id); }
  void restore(TxnId id, const store::Txn& txn);

  [[nodiscard]] Timestamp next_work() const { return std::min(cursor_due_, later_.next()); }
  // The row that `pop` will read. Both are for when `next_work` has come.
  [[nodiscard]] TxnId upcoming() const;
  // A transaction that may be due, or zero. It may also be decided by now, or have a later deadline.
  TxnId pop();

 private:
  Context& context_;
  TxnId cursor_;  // Rows up to this one are in the heap, if anywhere.
  Timestamp cursor_due_ = kNever;
  Deadlines<TxnId> later_;
};

}  // namespace escrow::broker
