#pragma once

#include "store/flat_array.h"
#include "store/id_set.h"
#include "store/records.h"

namespace escrow::store {

// Every transaction that the log retains, by row number. Memory holds only which of them are open.
//
// After a crash a row can be newer than the checkpoint. Replay is still right, because it overwrites what changes and
// takes the sets from the records alone.
class TxnTable {
 public:
  explicit TxnTable(PageFile& pages) : pages_(pages) {}

  // A row in state kUnknown if there is no such transaction.
  [[nodiscard]] Txn get(TxnId id) const { return id < next_id_ ? rows_.get(pages_, id.value) : Txn{}; }
  [[nodiscard]] ColdPages cold(TxnId id) const;

  // The first transaction from `id` on that has a row, or `next_id`.
  [[nodiscard]] TxnId first_from(TxnId id) const;

  [[nodiscard]] TxnId next_id() const { return next_id_; }
  [[nodiscard]] const IdSet<TxnId>& open() const { return open_; }
  [[nodiscard]] const IdSet<TxnId>& parked() const { return parked_; }
  [[nodiscard]] const IdSet<TxnId>& held() const { return held_; }
  [[nodiscard]] const IdSet<TxnId>& conflicted() const { return conflicted_; }
  [[nodiscard]] std::uint64_t pending_count() const { return open_.size() - parked_.size() - held_.size(); }
  [[nodiscard]] TxnId next_pending_after(TxnId id) const { return open_.next_after(id, parked_, held_); }
  // Rows below this one are gone, except for some that were carried forward.
  [[nodiscard]] TxnId first_retained() const { return first_retained_; }

  // Calls `visit(id, row)` for each open transaction whose body lies before `position`.
  template <class Visit>
  void visit_open_before(LogPosition position, Visit visit) {
    if (open_.size() == 0) return;
    rows_.visit_older(pages_, open_.next_after({}).value, next_id_.value, position,
                      [&](std::uint64_t index, const Txn& txn) {
                        if (!open_.contains(TxnId(index))) return FlatArray<Txn>::kNothing;
                        if (txn.delivery.body < position) visit(TxnId(index), txn);
                        return txn.delivery.body;
                      });
  }

  void apply(const Prepared& prepared);
  void apply(const TxnChanged& change, MessageId record);
  void apply(const Commit& commit, MessageId record, Timestamp time);
  void apply(const Trimmed& trimmed);

  static void fields(auto& self, auto& io) {
    io(self.rows_, self.next_id_, self.open_, self.parked_, self.carried_, self.held_, self.conflicted_,
       self.first_retained_);
  }

 private:
  void put(TxnId id, const Txn& txn);

  PageFile& pages_;
  FlatArray<Txn> rows_;
  TxnId next_id_{1};
  IdSet<TxnId> open_;
  IdSet<TxnId> parked_;
  IdSet<TxnId> held_;
  IdSet<TxnId> conflicted_;
  TxnId first_retained_{1};
  absl::btree_map<std::uint64_t, LogPosition> carried_;  // By extent: the newest body carried forward from it.
};

}  // namespace escrow::store
