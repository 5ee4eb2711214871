#pragma once

#include <absl/container/btree_set.h>

#include "broker/deadlines.h"
#include "broker/timers.h"

namespace escrow::broker {

// Takes a committed transaction to its queue: at once, after its delay, or when the earlier messages with its order
// key have been published or rolled back.
class Sequencer {
 public:
  Sequencer(Context& context, Topics& topics, Timers& timers) : context_(context), topics_(topics), timers_(timers) {}

  // The stored form of an order key, which is never zero. Keys of different topics are unrelated.
  static std::uint64_t key_of(TopicId topic, std::string_view order_key);

  // The queue for the next message with this key.
  [[nodiscard]] std::uint16_t queue_for(std::uint64_t key, const store::Topic& topic) const;
  [[nodiscard]] bool is_holding(std::uint64_t key) const { return static_cast<bool>(first_of(key)); }

  // Tells it of an open transaction: a new one, or one found at start.
  void track(TxnId id, const store::Txn& txn);
  // Publishes or schedules the transaction with one record, which also decides it. False if it must be held instead.
  bool try_commit(TxnId id, const store::Txn& txn, Source source);
  // The transaction no longer stands in the way of its key.
  void release(TxnId id, const store::Txn& txn);

  void run();
  [[nodiscard]] Timestamp next_work() const { return due_.next(); }

 private:
  [[nodiscard]] TxnId first_of(std::uint64_t key) const;
  void deliver(TxnId id, const store::Txn& txn, Source source, Timestamp due);

  Context& context_;
  Topics& topics_;
  Timers& timers_;
  absl::btree_set<std::pair<std::uint64_t, TxnId>> open_;  // By key, in the order their halves were stored.
  Deadlines<std::uint64_t> due_;                           // Keys whose first message may be ready.
};

}  // namespace escrow::broker
