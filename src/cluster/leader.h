#pragma once

#include <set>

#include "cluster/copy.h"
#include "cluster/feed.h"

namespace escrow::cluster {

// One term: decides what is replicated, keeps the in-sync set true, and hands over.
//
// A position is replicated once it is synced by everyone who could be elected: the set as the view has it, and the
// members of any proposal that etcd could still accept.
class Leader {
 public:
  // The term is in the copy's history already.
  Leader(Surroundings& around, Copy& copy, Host& host);

  void welcome(Member member, std::shared_ptr<Channel> channel);
  void turn();
  void tick();
  void leave() { leaving_ = true; }

  [[nodiscard]] Epoch epoch() const { return epoch_; }
  [[nodiscard]] bool has_served() const { return has_served_; }
  [[nodiscard]] bool admits() const { return has_served_ || age_ticks_ >= 2 * kTimeoutTicks; }
  // It was told to leave, and has answered its clients, but found nobody to take over.
  [[nodiscard]] bool has_given_up() const { return given_up_; }
  [[nodiscard]] Beat beat() const;
  [[nodiscard]] std::optional<LogPosition> take_damaged();

 private:
  struct Handover {
    std::optional<Member> heir;
    std::optional<LogPosition> drained_at;
    int ticks = 0;
    bool proposed = false;
  };

  [[nodiscard]] const Feed* healthy_feed(const Member& member) const;
  [[nodiscard]] bool has_caught_up(const Feed& feed) const;
  void review_feeds();
  void tell_followers();
  [[nodiscard]] bool settle();
  [[nodiscard]] Error describe_outage() const;
  void revise();
  void propose(ShardState next);
  [[nodiscard]] std::optional<Member> choose_heir(const std::string& wanted) const;
  void consider_handover();
  void hand_over();

  Surroundings& around_;
  Copy& copy_;
  store::Store& store_;
  Host& host_;
  const Epoch epoch_;
  const LogPosition inherited_;  // The end of the log as the term began.

  std::map<std::string, std::shared_ptr<Feed>> feeds_;  // By node.
  std::set<std::string> have_called_;                   // Nodes, since one that comes with a new id has lost the old.
  std::shared_ptr<const View> seen_;
  std::set<Member> proposed_;  // In any proposal for the version in `seen_`.
  std::optional<ShardState> last_proposal_;
  bool needs_review_ = true;

  std::optional<Error> outage_;
  bool has_served_ = false;
  int age_ticks_ = 0;
  int blocked_ticks_ = 0;
  int stuck_ticks_ = 0;  // Of its own disk.
  LogPosition durable_at_tick_;

  std::optional<Handover> handover_;
  int next_handover_age_ = 0;
  bool leaving_ = false;
  bool given_up_ = false;
};

}  // namespace escrow::cluster
