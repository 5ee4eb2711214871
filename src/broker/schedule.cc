#include "broker/schedule.h"

namespace escrow::broker {

using std::chrono::seconds;

constexpr seconds kLastAnswerWait{3};  // A COMMIT that takes longer still overturns the rollback.

Schedule::Schedule(Context& context) : context_(context), cursor_(context.store.txns().next_id().value - 1) {}

Timestamp Schedule::next_check(const store::Txn& txn) const {
  const Config& config = context_.config;
  const store::TxnStatus& status = txn.status;
  if (txn.follows || status.awaits_operator()) return kNever;
  if (status.state == store::TxnState::kParked) {
    return config.parked_check_gap == Millis(0) ? kNever : status.changed_at + config.parked_check_gap;
  }
  if (status.checks == 0) {
    const Millis wait = txn.immunity_seconds == 0 ? config.first_check_after : seconds(txn.immunity_seconds - 1);
    return std::max(txn.stored_at + wait, status.changed_at);
  }
  const Millis gap = seconds(std::int64_t{1} << std::min(status.checks - 1, 30));
  if (has_had_last_check(txn)) return status.changed_at + kLastAnswerWait;
  return std::min(status.changed_at + std::min(gap, config.max_check_gap), status.doubted ? doubt_ends(txn) : kNever);
}

void Schedule::add_new(TxnId id, const store::Txn& txn) {
  if (txn.immunity_seconds != 0) return add_next(id, txn);
  cursor_due_ = std::min(cursor_due_, next_check(txn));
}

void Schedule::restore(TxnId id, const store::Txn& txn) {
  if (txn.status.undecided()) add_next(id, txn);
}

TxnId Schedule::upcoming() const {
  return later_.next() <= cursor_due_ ? later_.first() : context_.store.txns().open().next_after(cursor_);
}

TxnId Schedule::pop() {
  if (later_.next() <= cursor_due_) return later_.pop();
  const TxnId id = upcoming();
  if (!id) {
    cursor_due_ = kNever;
    return {};
  }
  const store::Txn txn = context_.store.txns().get(id);
  const Timestamp due = txn.stored_at + context_.config.first_check_after;
  // A half from the future means that the clock was set back. It must not hold up those behind it.
  if (due > context_.now && txn.stored_at <= context_.now) {
    cursor_due_ = due;
    return {};
  }
  cursor_ = id;
  if (due > context_.now && txn.status.undecided()) add_next(id, txn);
  return id;
}

}  // namespace escrow::broker
