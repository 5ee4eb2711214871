#pragma once

#include "cluster/copy.h"
#include "cluster/messages.h"

namespace escrow::cluster {

// Keeps the copy the same as the log of one epoch's leader. It hears nobody else: that is the fence, since the next
// leader comes from the in-sync set, and the old one can settle nothing without it.
class Follower {
 public:
  Follower(Surroundings& around, Copy& copy);

  // Call after the store's flush.
  void turn();
  void tick();

  [[nodiscard]] Epoch epoch() const { return epoch_; }
  [[nodiscard]] bool is_linked() const { return welcomed_; }
  [[nodiscard]] bool is_silent_for(int ticks) const { return quiet_ticks_ >= ticks; }
  // The leader has hung up and refuses a new call, or has been silent for this long.
  [[nodiscard]] bool has_lost_leader(int ticks) const { return refused_ || is_silent_for(ticks); }
  [[nodiscard]] const Beat& latest_beat() const { return beat_; }

 private:
  void dial();
  bool receive(const Frame& frame);
  bool align(const Welcome& welcome);
  void acknowledge();

  Surroundings& around_;
  Copy& copy_;
  const Epoch epoch_;
  Channel channel_;
  Beat beat_;
  LogPosition acknowledged_;
  int quiet_ticks_ = 0;
  bool dialled_ = false;
  bool welcomed_ = false;
  bool hung_up_ = false;
  bool refused_ = false;
};

}  // namespace escrow::cluster
