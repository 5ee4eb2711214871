#include "store/txn_table.h"

namespace escrow::store {

ColdPages TxnTable::cold(TxnId id) const {
  ColdPages cold;
  if (id < next_id_) rows_.find_cold(pages_, id.value, id.value + 1, cold);
  return cold;
}

void TxnTable::put(TxnId id, const Txn& txn) {
  rows_.set(pages_, id.value, txn, txn.delivery.body);
  open_.set(id, txn.status.open());
  parked_.set(id, txn.status.state == TxnState::kParked);
  held_.set(id, txn.status.state == TxnState::kHeld);
  if (txn.status.conflicted) conflicted_.insert(id);
}

void TxnTable::apply(const Prepared& prepared) {
  next_id_ = std::max(next_id_, TxnId(prepared.id.value + 1));
  if (prepared.txn.delivery.body.value != prepared.txn.half().value) {
    carried_[prepared.id.value / FlatArray<Txn>::kPerExtent] = prepared.txn.delivery.body;
  }
  put(prepared.id, prepared.txn);
}

void TxnTable::apply(const TxnChanged& change, MessageId record) {
  Txn txn = get(change.id);
  if (!txn.half()) return;  // Its half was trimmed. If it was open then, it is stated again further on.
  txn.status = change.status;
  txn.last_event = record;
  put(change.id, txn);
}

void TxnTable::apply(const Commit& commit, MessageId record, Timestamp time) {
  Txn txn = get(commit.txn);
  if (!txn.half()) return;
  txn.status.state = TxnState::kCommitted;
  txn.status.source = commit.source;
  txn.status.changed_at = time;
  txn.outcome = txn.last_event = record;
  put(commit.txn, txn);
}

void TxnTable::apply(const Trimmed& trimmed) {
  next_id_ = std::max(next_id_, trimmed.next_txn);
  // Halves rise with row numbers, and a row that is already gone reads as zero.
  const auto end = first_not(std::uint64_t{1}, next_id_.value, [&](std::uint64_t index) {
    return rows_.get(pages_, index).half().value < trimmed.start.value;
  });
  first_retained_ = TxnId(end);
  for (TxnId id; (id = conflicted_.previous_before(first_retained_));) conflicted_.erase(id);
  // What is open has been carried forward. Once decided, it answers repeated verdicts for as long as its body stays.
  absl::erase_if(carried_, [&](const auto& extent) { return extent.second < trimmed.start; });
  rows_.free_below(pages_, end,
                   [&](std::uint64_t first) { return carried_.contains(first / FlatArray<Txn>::kPerExtent); });
}

}  // namespace escrow::store
