#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "bench/context.h"
#include "bench/send_writer.h"

namespace escrow::bench {

// Sends messages, ends their transactions and answers checks.
class Producer {
 public:
  // One stretch of sending, which stops at whichever limit comes first.
  struct Phase {
    Time start{};
    Time end = Time::max();
    std::uint64_t count = 0;
    std::uint32_t rate = 0;  // 0 sends whenever a lane is free.
  };

  explicit Producer(Context& context);

  Status connect();
  void keep_alive();

  void begin(const Phase& phase);
  // Sends what is due, and returns when to call again if nothing arrives before then.
  Time advance(Time now);

  // Whether the phase is over and all of its sends are acknowledged.
  [[nodiscard]] bool finished() const { return stopped_ && in_flight() == 0; }
  [[nodiscard]] std::size_t in_flight() const { return lanes_.size() - free_lanes_.size(); }
  [[nodiscard]] std::uint64_t sent() const { return next_sequence_; }
  [[nodiscard]] Time latest_due() const { return latest_due_; }

 private:
  // A place for one send in flight.
  struct Lane {
    Connection* connection = nullptr;
    std::vector<Stamp> stamps;  // Empty while the lane is free.
    Time meant_at{};
  };
  struct Refused {
    std::uint32_t lane;
    Time retry_at;
  };
  struct Ending;

  void start_send(Time meant_at, Time now);
  Status handle(Connection& connection, const wire::Frame& frame);
  Status handle_answer(const wire::Frame& frame);
  Status handle_check(Connection& connection, const wire::Frame& frame);
  void end_transaction(Connection& connection, const Ending& ending);

  Context& context_;
  SendWriter writer_;
  std::uint64_t backlog_limit_;
  std::vector<Connection*> connections_;
  std::vector<Lane> lanes_;
  std::deque<std::uint32_t> free_lanes_;  // Oldest first, so a slow pace still uses every connection.
  std::deque<Refused> refused_;
  Phase phase_;
  std::uint64_t sent_in_phase_ = 0;
  std::uint64_t next_sequence_ = 0;
  Time latest_due_{};
  bool stopped_ = true;
};

}  // namespace escrow::bench
