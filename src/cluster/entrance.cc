#include "cluster/guest.h"
#include "cluster/tunnel.h"

namespace escrow::cluster {

// A client's own connection. Its bytes go to a session here, or through a tunnel, or wait unread. It looks for a leader
// only when it has a request, so a balancer's probe costs nothing.
class Entrance final : public Guest {
 public:
  using Guest::Guest;
  ~Entrance() override { served_.reset(); }

  [[nodiscard]] std::size_t buffered() const override {
    if (served_) return served_->buffered();
    return tunnel_ ? tunnel_->unsent() : 0;
  }
  void set_paused(bool paused) override {
    slowed_ = paused;
    behind().set_paused(slowed_ || waiting_);
  }

  std::size_t receive(std::string_view input) override {
    if (ended_) return input.size();
    has_spoken_ = true;
    if (!served_ && !tunnel_) find_leader();
    // A client that gave up waiting, for a leader or for this process, has retried elsewhere. Its request must not be
    // stored a second time. One that closes at once may have sent something that needs no answer.
    if (takes_input() && std::exchange(is_new_way_, false) && hung_up()) {
      served_.reset();
      cut_off();
      return input.size();
    }
    if (served_ && takes_input()) return served_->receive(input);
    const std::size_t used = takes_input() ? tunnel_->forward(input) : 0;
    if (!takes_input()) {
      set_waiting(true);
      lobby_.blocked_.insert(this);
    }
    return used;
  }

  void attend(bool tick) override {
    if (ended_ && tick && ++waited_ticks_ > kPartingTicks) reset();
    if (served_ || ended_) return;
    if (tunnel_) review_tunnel(tick);
    if (ended_) return;
    const bool connected = tunnel_ && tunnel_->state() != Tunnel::State::kCalling;
    if (connected) waited_ticks_ = 0;
    if (!connected && lobby_.leaving_) return cut_off();
    if (!connected && waiting_ && tick && ++waited_ticks_ > kWaitTicks) {
      lobby_.ticks_in_doubt_ = 3 * kWaitTicks;
      return cut_off();
    }
    if (!tunnel_ && waiting_ && (tick || tried_ != lobby_.standing_.view || lobby_.admits())) find_leader();
    if (takes_input()) set_waiting(false);
    if (connected && (!tunnel_->unblock() || (waiting_ && tunnel_->unsent() != 0))) lobby_.blocked_.insert(this);
  }

  void stop_requests() override { stopped_ = has_frames(); }

  void resume() override {
    stopped_ = answered_ = false;
    set_waiting(false);
  }

  void step_down() override {
    served_.reset();
    if (!answered_) return cut_off();
    if (!has_frames()) {
      ended_ = true;
      return close();
    }
    stopped_ = answered_ = false;
    tried_ = nullptr;
    set_paused(false);
  }

 private:
  // Replies of a handover may still be on their way when this node hears of the new epoch.
  static constexpr int kStaleTicks = 3;
  static constexpr int kPartingTicks = 1;
  // A Remoting frame in an encoding that does not exist.
  static constexpr std::string_view kUnreadable{"\0\0\0\4\x7F\0\0\0", 8};

  [[nodiscard]] bool is_flushed() const override { return has_frames() || unsent() == 0; }

  [[nodiscard]] bool takes_input() const {
    if (served_) return !stopped_ || !has_frames();
    return tunnel_ && tunnel_->has_room();
  }

  void set_waiting(bool waiting) {
    if (std::exchange(waiting_, waiting) != waiting) set_paused(slowed_);
  }

  // So that the client retries at once. When a connection merely closes, Java before 5 waits out each open request and
  // then has no time left. It fails them after a reset, which a balancer hides, or a frame that it cannot read.
  void cut_off() {
    const bool can_be_told = has_spoken_ && has_frames() && (!tunnel_ || tunnel_->is_between_replies());
    ended_ = true;
    waited_ticks_ = 0;
    if (tunnel_) tunnel_->abandon();
    tunnel_.reset();
    if (!can_be_told) return reset();
    output().append(kUnreadable);
    slowed_ = waiting_ = false;
    set_paused(false);
  }

  void find_leader() {
    is_new_way_ = true;
    if (lobby_.admits()) {
      waited_ticks_ = 0;
      served_ = lobby_.options_.serve(*this, caller_);
      return;
    }
    tried_ = lobby_.standing_.view;
    // Any shard's leader knows all routes.
    shard_ = caller_.port == Port::kNameServer ? tries_++ % tried_->shards.size() : lobby_.options_.shard;
    const ShardState& state = tried_->shards[shard_].state;
    const NodeInfo* leader = tried_->node(state.leader.node);
    const bool is_own = shard_ == lobby_.options_.shard;
    if (leader == nullptr || lobby_.leaving_ || (is_own && state.leader.node == lobby_.options_.node)) return;
    epoch_ = state.epoch;
    tunnel_ticks_ = 0;
    tunnel_.emplace(behind(), has_frames(), [this] { lobby_.blocked_.insert(this); });
    lobby_.options_.dial(*leader, {Errand::Purpose::kPassThrough, shard_, {}, epoch_, caller_},
                         [this](net::TcpLink& link) { return tunnel_->attach(link); });
  }

  void review_tunnel(bool tick) {
    const bool stale = lobby_.standing_.view->shards[shard_].state.epoch != epoch_ ||
                       (lobby_.standing_.cut_off && shard_ == lobby_.options_.shard);
    const bool calling = tunnel_->state() == Tunnel::State::kCalling;
    tunnel_ticks_ = calling == was_calling_ && (calling || stale) ? tunnel_ticks_ + (tick ? 1 : 0) : 0;
    was_calling_ = calling;
    if (tunnel_->state() == Tunnel::State::kClean || (calling && (stale || tunnel_ticks_ > kTimeoutTicks))) {
      tunnel_.reset();
    } else if (tunnel_->state() == Tunnel::State::kBroken && !has_frames()) {
      // HTTP/2 clients take a closed connection for what it is, and the last replies must still reach them.
      ended_ = true;
      close();
    } else if (tunnel_->state() == Tunnel::State::kBroken || (!calling && tunnel_ticks_ >= kStaleTicks)) {
      cut_off();
    }
  }

  std::optional<Tunnel> tunnel_;
  std::shared_ptr<const View> tried_;  // The view in which it last looked for a leader.
  std::size_t shard_ = 0;              // This and the next are the tunnel's.
  Epoch epoch_;
  std::size_t tries_ = 0;
  int tunnel_ticks_ = 0;  // For which it has been calling, or stale.
  int waited_ticks_ = 0;
  bool is_new_way_ = false;  // Nothing has gone to this session or tunnel yet.
  bool was_calling_ = true;
  bool waiting_ = false;  // It has input that nobody takes yet.
  bool slowed_ = false;   // By the session.
  bool has_spoken_ = false;
  bool ended_ = false;
};

std::unique_ptr<Guest> make_entrance(Lobby& lobby, net::TcpLink& link, Caller caller) {
  return std::make_unique<Entrance>(lobby, link, std::move(caller));
}

}  // namespace escrow::cluster
