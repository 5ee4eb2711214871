#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <span>

#include "broker/directives.h"
#include "broker/producers.h"
#include "broker/schedule.h"
#include "broker/sequencer.h"
#include "broker/txn_id.h"

namespace escrow::broker {

enum class Answer : std::uint8_t { kUnknown, kCommit, kRollback };

// The hashes by which a verdict proves that it means this transaction.
struct Credentials {
  static Credentials of(std::string_view group, std::string_view unique_key);
  GroupHash group = 0;
  std::uint32_t unique_key = 0;
};

struct Verdict {
  ConnectionId connection;
  TxnId txn;
  std::optional<MessageId> half;  // Where the protocol carries it.
  Credentials credentials;
  Answer answer = Answer::kUnknown;
  Source source = Source::kSender;
  bool fenced = false;  // A check's ROLLBACK that the local transaction can no longer contradict.
  Caller caller;
};

// The life of a transaction, from its half to its verdict. docs/transactions.md has the rules as a table.
class Transactions {
 public:
  // Takes up the open transactions in the store.
  Transactions(Context& context, Topics& topics, Producers& producers, Sequencer& sequencer, Schedule& schedule);

  struct Half {
    TxnId txn;
    MessageId id;
    std::uint16_t queue = 0;
  };
  // A further message of a transaction. `txn` has the delivery, delay and order key.
  struct Follower {
    store::Txn txn;
    Content content;
    std::uint64_t digest = 0;
  };
  // Stores a half, or recognises the client's retry of one. `txn` has the delivery, delay, order key and sender.
  Half prepare(store::Txn txn, std::string_view group, const Directives& directives, const Content& content,
               std::span<const Follower> followers = {});
  // Stores a plain message that must wait for others with its order key: a transaction that is born committed.
  MessageId hold(store::Txn txn, const Content& content);

  // Calls `done(Status)`: at once, unless the transaction's row has to be read from the disk.
  template <class Done>
  void end(const Verdict& verdict, Done done) {
    store::ColdPages cold = context_.store.txns().cold(verdict.txn);
    if (cold.empty()) return done(decide(verdict));
    context_.store.warm(std::move(cold), [this, verdict, done] { done(decide(verdict)); });
  }

  // Starts the checks of an undecided transaction afresh. `id` is its half, or its entry in the list of parked ones.
  void resume(MessageId id, std::function<void(Status)> done);

  // An operator's verdict, or with kUnknown an order to start the checks afresh. False if it changes nothing.
  Result<bool> intervene(TxnId id, Answer answer, std::string_view who);

  // For the checker: a check has been written to `who`.
  void note_check(TxnId id, store::Txn txn, std::string_view who);
  // For the checker: no verdict is to be had by asking. Rolls back if a check suggested that, and otherwise parks.
  void give_up(TxnId id, store::Txn txn);
  // The row that decides this one: itself, unless it is a further message of a transaction.
  [[nodiscard]] static TxnId lead_of(TxnId id, const store::Txn& txn) {
    return txn.follows ? TxnId(id.value - txn.span) : id;
  }
  // The connection that sent the half, if it was in this run.
  [[nodiscard]] ConnectionId sender_of(TxnId id, const store::Txn& txn) const {
    return id >= first_of_this_run_ ? txn.sender : ConnectionId();
  }

 private:
  Status decide(const Verdict& verdict);
  void restart_checks(TxnId id, store::Txn txn, std::string_view who);
  Status commit(TxnId id, store::Txn txn, Source source);
  void publish_or_hold(TxnId id, store::Txn txn, Source source);
  Status roll_back(TxnId id, store::Txn txn, Source source, bool fenced = false);
  using Rows = std::vector<std::pair<TxnId, store::Txn>>;
  [[nodiscard]] Rows followers_of(TxnId lead, const store::Txn& txn) const;
  void follow(TxnId id, store::Txn txn, const store::TxnStatus& lead);
  void recover_bundle(TxnId id);
  void note_unknown(TxnId id, store::Txn txn, Source source);
  void finish_rollback(TxnId id, store::Txn txn, store::TxnEvent event, Source source);
  void note_conflict(TxnId id, store::Txn& txn, store::TxnEvent event, Source source, std::string_view what);
  void record(TxnId id, store::Txn& txn, store::TxnEvent event, Source source, std::string_view who = {});
  void forget_fingerprint(TxnId id, const store::Txn& txn);

  Context& context_;
  Topics& topics_;
  Producers& producers_;
  Sequencer& sequencer_;
  Schedule& schedule_;
  const TxnId first_of_this_run_;
  // The pending transactions whose sender has not answered, and so may still be retrying the send.
  absl::flat_hash_map<std::uint64_t, TxnId> by_fingerprint_;
};

}  // namespace escrow::broker
