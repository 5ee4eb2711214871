#pragma once

#include "cluster/messages.h"
#include "cluster/replica.h"

namespace escrow::cluster {

// A leader's link to one follower: ships it the log, from memory or from the disk, and hears how far it has synced.
class Feed : public std::enable_shared_from_this<Feed> {
 public:
  Feed(Surroundings& around, store::Store& store, Folder& folder, Member member, std::shared_ptr<Channel> channel,
       const Welcome& welcome);

  void ship();
  void tick();
  void tell(const Beat& beat) { channel_->send(beat); }

  [[nodiscard]] const Member& member() const { return member_; }
  [[nodiscard]] bool is_open() const { return channel_->is_open(); }
  // It has aligned its log with the leader's, and is level with it or makes headway.
  [[nodiscard]] bool is_healthy() const { return is_open() && sent_ && stuck_ticks_ < kStuckTicks; }
  [[nodiscard]] LogPosition synced() const { return synced_; }
  // The segment in which it could not read on, once.
  [[nodiscard]] std::optional<LogPosition> take_damaged() { return std::exchange(damaged_, {}); }

  // A disk may pause for longer than a network.
  static constexpr int kStuckTicks = 3 * kTimeoutTicks;

  bool joining = false;  // The leader waits for it as for a member of the in-sync set.

 private:
  bool receive(const Frame& frame);
  void read();
  void send(std::string_view run, LogPosition next);

  Surroundings& around_;
  store::Store& store_;
  Folder& folder_;
  const log::Salt salt_;
  const Member member_;
  const std::shared_ptr<Channel> channel_;
  LogPosition sent_;  // Zero until its first answer.
  LogPosition synced_;
  std::optional<LogPosition> damaged_;
  int stuck_ticks_ = 0;
  bool reading_ = false;
  bool resting_ = false;  // Until the next tick, after a failed read.
};

}  // namespace escrow::cluster
