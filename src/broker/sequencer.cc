#include "broker/sequencer.h"

#include "base/hash.h"
#include "broker/directives.h"

namespace escrow::broker {
namespace {

constexpr int kReleasedPerTurn = 2048;

Timestamp due_after_commit(const store::Txn& txn, Timestamp committed_at) {
  const Delay delay{txn.delay, txn.delay_is_absolute};
  return delay ? delay.due(committed_at) : Timestamp();
}

}  // namespace

std::uint64_t Sequencer::key_of(TopicId topic, std::string_view order_key) {
  return hash64(order_key, topic.value) | 1U;
}

TxnId Sequencer::first_of(std::uint64_t key) const {
  const auto first = open_.lower_bound({key, TxnId()});
  return first != open_.end() && first->first == key ? first->second : TxnId();
}

std::uint16_t Sequencer::queue_for(std::uint64_t key, const store::Topic& topic) const {
  // Messages that are waiting together stay together, even if the number of queues has changed.
  if (const TxnId first = first_of(key)) return context_.store.txns().get(first).delivery.queue;
  return static_cast<std::uint16_t>((key >> 1U) % topic.config.write_queues);
}

void Sequencer::track(TxnId id, const store::Txn& txn) {
  if (txn.order_key == 0) return;
  open_.emplace(txn.order_key, id);
  if (txn.status.state == store::TxnState::kHeld && first_of(txn.order_key) == id) {
    due_.add(context_.now, txn.order_key);
  }
}

bool Sequencer::try_commit(TxnId id, const store::Txn& txn, Source source) {
  const Timestamp due = due_after_commit(txn, context_.now);
  if (txn.order_key != 0) {
    // A delayed message is held, not scheduled, so that later ones with its key wait for it.
    const TxnId first = first_of(txn.order_key);
    if ((first && first < id) || due > context_.now) return false;
  }
  deliver(id, txn, source, due);
  return true;
}

void Sequencer::deliver(TxnId id, const store::Txn& txn, Source source, Timestamp due) {
  Delivery delivery = txn.delivery;
  if (source == Source::kCheck) delivery.checks = static_cast<std::uint8_t>(std::min<int>(txn.status.checks, 255));
  const store::Commit commit{id, source, txn.last_event};
  if (due > context_.now) {
    timers_.schedule(delivery, due, commit);
  } else {
    topics_.publish({.entry = {.delivery = delivery}, .commit = commit});
  }
  release(id, txn);
}

void Sequencer::release(TxnId id, const store::Txn& txn) {
  if (txn.order_key == 0) return;
  open_.erase({txn.order_key, id});
  if (is_holding(txn.order_key)) due_.add(context_.now, txn.order_key);
}

void Sequencer::run() {
  for (int count = 0; count < kReleasedPerTurn && due_.next() <= context_.now; ++count) {
    const std::uint64_t key = due_.pop();
    const TxnId id = first_of(key);
    const store::Txn txn = context_.store.txns().get(id);
    if (txn.status.state != store::TxnState::kHeld) continue;
    if (const Timestamp due = due_after_commit(txn, txn.status.changed_at); due > context_.now) {
      due_.add(due, key);
    } else {
      deliver(id, txn, txn.status.source, due);
    }
  }
}

}  // namespace escrow::broker
