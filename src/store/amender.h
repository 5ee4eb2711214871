#pragma once

#include <set>

#include "store/evidence.h"
#include "store/repair.h"

namespace escrow::store {

// Works out the records that a repair appends, and what it must tell the operator.
//
// It compares two states. `salvaged` is what the sound records alone give, and so what any later rebuild starts from.
// `known` is the last checkpoint brought up to date by them, or the same object if there is no checkpoint.
class Amender {
 public:
  Amender(RepairPlan& plan, Evidence evidence, State& salvaged, State& known, Timestamp now);

  void run();

 private:
  using Subject = Finding::Subject;
  using Fate = Finding::Fate;

  void list_bytes();
  void list_ids_before_start();
  void define_topics();
  void compare_catalogs();
  void settle_transactions();
  void settle_transaction(TxnId id, const Txn& txn);
  [[nodiscard]] std::string_view reason_to_park(TxnId id, const Txn& txn) const;
  [[nodiscard]] bool may_have_lost_verdict(const Txn& txn) const;
  void change(TxnId id, const Txn& txn, TxnStatus status, TxnEvent event);
  void settle_timers();
  [[nodiscard]] Trimmed::Bounds settle_queue(QueueKey key);
  [[nodiscard]] QueueOffset end_of(QueueKey key) const;
  [[nodiscard]] bool is_unconsumed(QueueKey key, QueueOffset offset) const;
  [[nodiscard]] QueueEntry salvaged_entry(QueueKey key, QueueOffset offset) const;
  Commit take_commit(const Delivery& delivery);

  [[nodiscard]] bool readable(const Delivery& delivery) const;
  [[nodiscard]] const std::string& name_of(TopicId topic) const { return known_.catalog.topic(topic).config.name; }
  template <class Fact>
  void append(const Fact& fact);
  void report(Finding finding);

  RepairPlan& plan_;
  Evidence evidence_;
  State& salvaged_;
  State& known_;
  const Timestamp now_;
  const LogPosition start_;
  const LogPosition blind_until_;        // The end of the last loss that the old indexes do not cover, or zero.
  std::set<TopicId> restarted_;          // Topics whose salvaged messages are from before a lost deletion.
  std::map<MessageId, Commit> commits_;  // By half: verdicts to put into the restored record that delivers them.
};

}  // namespace escrow::store
