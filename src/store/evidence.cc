#include "store/evidence.h"

#include "store/record_codec.h"

namespace escrow::store {

bool Stretches::contains(LogPosition position) const {
  const auto found = begins_.upper_bound(position);
  return found != begins_.end() && found->second <= position;
}

std::uint64_t Stretches::bytes_between(LogPosition begin, LogPosition end) const {
  std::uint64_t bytes = 0;
  for (auto next = begins_.upper_bound(begin); next != begins_.end() && next->second < end; ++next) {
    bytes += std::min(next->first, end).value - std::max(next->second, begin).value;
  }
  return bytes;
}

Evidence::Evidence(const log::Salvage& salvage) {
  for (const log::Hole& hole : salvage.holes) {
    if (!hole.harmless) lost.add(hole.begin, hole.end);
  }
  for (const log::Hole& gap : salvage.gaps) gaps.add(gap.begin, gap.end);
}

// Ids also leap where the log starts, so a leap counts only if the records that it skips fit into what was lost.
template <class Skipped>
void Evidence::advance(Counter& counter, std::uint64_t value, LogPosition position, Skipped skipped) const {
  if (value <= counter.value) return;
  const std::uint64_t count = value - counter.value - 1;
  if (count != 0 && count <= lost.bytes_between(counter.position, position) / (2 * log::kRecordHeaderSize)) {
    while (++counter.value < value) skipped(counter.value);
  }
  counter = {value, position};
}

void Evidence::note_message(const MessageRecord& message, LogPosition position) {
  const Delivery& delivery = message.delivery;
  if (delivery.cause == Cause::kParked) {
    topic_names.try_emplace(delivery.topic);
  } else if (message.content && !delivery.follows_failure()) {
    topic_names.try_emplace(delivery.topic, message.content->topic);
  }
  const bool is_new = message.id.value == position.value;
  if (is_new && position >= lost.end() && first_time_after_loss == kNever) first_time_after_loss = message.time;
  if (message.txn) {
    txns_without_half.erase(message.txn);
    if (is_new) {
      if (!first_txn) first_txn = message.txn;
      advance(txns_, message.txn.value, position,
              [&](std::uint64_t id) { txns_without_half[TxnId(id)].skipped = true; });
    }
  }
  if (!first_timer) first_timer = message.timer.id;
  advance(timers_, message.timer.id.value, position,
          [&](std::uint64_t id) { timers_without_record.insert(TimerId(id)); });
}

void Evidence::note_txn(TxnId id, TxnState reached, const State& state) {
  if (!id || state.txns.get(id).half()) return;
  txns_without_half[id].state = reached;
}

void Evidence::note(const log::Record& record, const State& state) {
  if (!first_timer_after_loss && record.position >= lost.end()) first_timer_after_loss = state.timers.next_id();
  if (const auto message = parse_message(record)) note_message(*message, record.position);
  if (const auto step = parse_txn_step(record)) {
    note_txn(step->change.id, step->type == Type::kTxnChanged ? step->change.status.state : TxnState::kCommitted,
             state);
  }
  const auto type = static_cast<Type>(record.type);
  if (type == Type::kPublished) {
    if (const auto published = decode<Published>(record)) timers_without_record.erase(published->fact.fired);
  } else if (type == Type::kScheduled) {
    if (const auto scheduled = decode<Scheduled>(record)) timers_without_record.erase(scheduled->fact.replaces);
  } else if (type == Type::kTimerCancelled) {
    if (const auto cancelled = decode<TimerCancelled>(record)) timers_without_record.erase(cancelled->fact.id);
  }
}

}  // namespace escrow::store
