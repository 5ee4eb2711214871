#pragma once

#include "broker/checker.h"
#include "broker/locks.h"
#include "broker/lookup.h"
#include "broker/pulls.h"
#include "broker/receives.h"
#include "broker/retention.h"
#include "broker/sends.h"

namespace escrow::broker {

// The rules, wired together. Each holds only the others that it needs; protocols call them through this.
//
// The event loop calls `set_time` before anything else runs, and `turn` after each burst of work and at `next_work`.
// A command's answer may leave once the log has settled up to where it stood when the command was done.
struct Broker {
  Broker(store::Store& store, Config config, Timestamp now) : context{store, std::move(config), now} {}
  Broker(const Broker&) = delete;
  Broker& operator=(const Broker&) = delete;

  void set_time(Timestamp now) { context.now = now; }
  void turn();
  [[nodiscard]] Timestamp next_work() const;

  void disconnect(ConnectionId connection);
  // Answers the consumers that wait, and refuses new ones. This comes a little before `stop`.
  void stop_consumers() { polls.stop(); }
  void resume_consumers() { polls.resume(); }
  // Whether every command has been answered.
  [[nodiscard]] bool idle() const { return polls.idle() && sends.idle(); }
  // Ends its own work and begins closing the store.
  void stop();

  Context context;
  Clients clients;
  Topics topics{context};
  Timers timers{context, topics};
  DiskBudget disk{context};

  Producers producers{context, clients};
  Sequencer sequencer{context, topics, timers};
  Schedule schedule{context};
  Transactions transactions{context, topics, producers, sequencer, schedule};
  Checker checker{context, clients, producers, schedule, transactions};

  Groups groups{context, topics};
  Members members{context, clients, topics, groups};
  Progress progress{context, topics, groups, members};
  Locks locks{context, groups};
  Retries retries{context, topics, groups, locks, timers};
  Leases leases{context, clients, groups, retries};

  Sends sends{context, {clients, topics, producers, transactions, sequencer, timers, retries, disk}};
  Polls polls{context, clients};
  Pulls pulls{context, {polls, topics, groups, members, progress, retries}};
  Receives receives{context, {polls, topics, groups, members, progress, retries, leases}};
  Lookup lookup{context};
  Retention retention{context, disk};
  bool stopping = false;
};

}  // namespace escrow::broker
