#pragma once

#include <deque>
#include <map>

#include "broker/transactions.h"

namespace escrow::broker {

// Check-back: asks producers about the transactions that are due.
class Checker {
 public:
  Checker(Context& context, const Clients& clients, Producers& producers, Schedule& schedule,
          Transactions& transactions)
      : context_(context), clients_(clients), producers_(producers), schedule_(schedule), transactions_(transactions) {}

  void run();
  [[nodiscard]] Timestamp next_work() const;

  // The transactions that are due while no producer of their group is connected: for each group one, and how many.
  [[nodiscard]] std::vector<std::pair<TxnId, std::size_t>> unanswerable() const;

 private:
  // The transactions of one producer group and topic that are due, and wait for a producer. Groups share nothing, and
  // a topic that no connected producer has the right to hear about holds up no other.
  using LineKey = std::pair<GroupHash, TopicId>;
  struct Line {
    std::deque<TxnId> due;
    bool reading = false;
    std::size_t read_singly = 0;  // After a failed read, to find the one that is damaged.
  };
  struct Question {
    TxnId txn;
    ConnectionId producer;
  };

  void collect_due();
  void consider(TxnId id);
  void serve(LineKey key, Line& line);
  void ask(LineKey key, const std::vector<Question>& questions, const Result<log::Log::Records>& halves);
  // True if the row is not in memory. Then `busy` is set until it is.
  bool must_wait_for(TxnId id, bool& busy);

  Context& context_;
  const Clients& clients_;
  Producers& producers_;
  Schedule& schedule_;
  Transactions& transactions_;
  std::map<LineKey, Line> lines_;
  store::IdSet<TxnId> in_line_;
  bool collecting_ = false;
  bool lines_changed_ = false;
  Timestamp next_round_;
};

}  // namespace escrow::broker
