#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "bench/context.h"

namespace escrow::bench {

// Decides what is sent when. The kind for each protocol sends it, ends its transaction and answers checks.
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
  virtual ~Producer() = default;

  virtual Status connect() = 0;
  virtual void keep_alive() = 0;
  // Hands the network what `advance` and `keep_alive` have begun.
  virtual Status flush() { return {}; }

  void begin(const Phase& phase);
  // Sends what is due, and returns when to call again if nothing arrives before then.
  Time advance(Time now);

  // Whether the phase is over and all of its sends are acknowledged.
  [[nodiscard]] bool finished() const { return stopped_ && in_flight() == 0; }
  [[nodiscard]] std::size_t in_flight() const { return lanes_.size() - free_lanes_.size(); }
  [[nodiscard]] std::uint64_t sent() const { return next_sequence_; }
  [[nodiscard]] Time latest_due() const { return latest_due_; }

 protected:
  // More than one are a batch. Their lane is taken until one of the two notes below.
  virtual void send(std::span<const Stamp> stamps, Time now) = 0;
  [[nodiscard]] const Stamp* first_in(std::uint32_t lane) const;
  void note_busy(std::uint32_t lane);
  void note_acknowledged(std::uint32_t index);

  Context& context_;

 private:
  // A place for one send in flight.
  struct Lane {
    std::vector<Stamp> stamps;  // Empty while the lane is free.
    Time meant_at{};
  };
  struct Refused {
    std::uint32_t lane;
    Time retry_at;
  };

  void start_send(Time meant_at, Time now);

  std::uint64_t backlog_limit_;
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
