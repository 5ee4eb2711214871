#pragma once

#include <escrow/transaction.h>

#include <atomic>

#include "base/thread_pool.h"
#include "client/sender.h"

namespace escrow::client {

// Answers the brokers' checks, on threads of its own. A lost answer is not repeated, since the broker asks again.
class Checks {
 public:
  Checks(Cluster& cluster, std::string group, Check check, std::size_t threads)
      : cluster_(cluster), group_(std::move(group)), check_(std::move(check)), pool_("escrow-check", threads) {}

  // On the loop's thread.
  void receive(Channel& channel, const wire::Frame& frame);
  // Waits for running checks, and ignores the others.
  void stop();

 private:
  struct Question {
    Channel& channel;
    std::string broker;
    Ticket ticket;
    std::string record;
    Transaction transaction;
  };

  Verdict ask(Question& question);
  void answer(const Question& question, Verdict verdict);

  Cluster& cluster_;
  const std::string group_;
  const Check check_;
  std::size_t open_ = 0;  // The loop's.
  std::atomic<bool> stopping_ = false;
  ThreadPool pool_;
};

}  // namespace escrow::client
