#include "store/txn_table.h"

namespace escrow::store {

ColdPages TxnTable::cold(TxnId id) const {
  ColdPages cold;
  if (id < next_id_) rows_.find_cold(pages_, id.value, id.value + 1, cold);
  return cold;
}

TxnId TxnTable::first_from(TxnId id) const {
  const auto found = rows_.find_set(pages_, id.value, [](const Txn& txn) { return static_cast<bool>(txn.half()); });
  return found ? std::min(TxnId(*found), next_id_) : next_id_;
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
  // Only if a repair has lost its verdict, or the record that carried it forward.
  visit_open_before(trimmed.start, [&](TxnId id, const Txn& /*txn*/) {
    for (IdSet<TxnId>* set : {&open_, &parked_, &held_}) set->erase(id);
  });
  // Halves rise with row numbers. Rows are missing where they are already gone, and where a repair has lost them.
  const auto is_before = [&](std::uint64_t index) {
    const MessageId half = get(first_from(TxnId(index))).half();
    return half && half.value < trimmed.start.value;
  };
  first_retained_ = first_from(TxnId(first_not(std::uint64_t{1}, next_id_.value, is_before)));
  const std::uint64_t end = first_retained_.value;
  for (TxnId id; (id = conflicted_.previous_before(first_retained_));) conflicted_.erase(id);
  // What is open has been carried forward. Once decided, it answers repeated verdicts for as long as its body stays.
  absl::erase_if(carried_, [&](const auto& extent) { return extent.second < trimmed.start; });
  rows_.free_below(pages_, end,
                   [&](std::uint64_t first) { return carried_.contains(first / FlatArray<Txn>::kPerExtent); });
}

}  // namespace escrow::store
