#pragma once

#include "cluster/copy.h"
#include "cluster/messages.h"
#include "log/surgery.h"

namespace escrow::cluster {

// Overwrites the flaws of one segment with a peer's bytes, while the store is open or because it cannot be. Nothing
// sound is given up for that, so replicas that are damaged in different places can mend each other.
class Mender : public std::enable_shared_from_this<Mender> {
 public:
  Mender(Surroundings& around, Copy& copy, LogPosition segment);

  void start() { scan(); }
  void turn();
  void tick();

  // After a failure it rests first, so that the next try does not come at once.
  [[nodiscard]] bool is_done() const { return done_ && resting_ticks_ == 0; }
  // The segment, if its flaw is in the last page of the open log, which the writer would keep writing as it has it.
  [[nodiscard]] std::optional<LogPosition> needs_closed_log() const { return stubborn_; }

 private:
  [[nodiscard]] std::optional<LogPosition> end() const;
  template <class Work, class Done>
  void in_background(Work work, Done done);
  void scan();
  void ask();
  void ask_next();
  void take(const Fetched& fetched);
  void finish(bool whole);

  Surroundings& around_;
  Copy& copy_;
  log::Flaw flaw_;
  std::optional<LogPosition> overlaid_;  // The flaw that was last written over.
  std::vector<std::string> peers_;       // Yet to be asked, the likeliest last.
  Channel channel_;
  std::optional<LogPosition> stubborn_;
  bool asking_ = false;
  bool done_ = false;
  bool has_touched_ = false;  // Even a write that fails may change what is wrong with the log.
  int resting_ticks_ = 0;
};

// Answers a Fetch on `channel`, unless that is gone by then.
void answer_fetch(const Fetch& fetch, Copy& copy, bool leads, const std::weak_ptr<Channel>& channel);

}  // namespace escrow::cluster
