#pragma once

#include "cluster/forwarding_link.h"
#include "cluster/lobby.h"

namespace escrow::cluster {

// A connection in the lobby. While it is served here it holds the protocol's session, and is that session's link.
class Guest : public net::Session, public ForwardingLink {
 public:
  Guest(Lobby& lobby, net::TcpLink& link, Caller caller)
      : ForwardingLink(link), lobby_(lobby), caller_(std::move(caller)) {
    lobby_.guests_.insert(this);
  }
  ~Guest() override {
    lobby_.guests_.erase(this);
    lobby_.blocked_.erase(this);
  }

  void begin_visit() final {
    if (served_) served_->begin_visit();
  }
  void end_visit(bool long_absence) final {
    if (served_) served_->end_visit(long_absence);
  }
  [[nodiscard]] Input expected() const final {
    if (!served_) return Input::kOther;
    return lobby_.handover_ticks_ ? Input::kUrgent : served_->expected();
  }

  // Called after a change of the lobby's standing, each tick, and each turn while it is blocked.
  virtual void attend(bool tick) = 0;
  // These three are only for one that `is_served`.
  virtual void stop_requests() = 0;
  virtual void resume() = 0;
  virtual void step_down() = 0;
  // Gives it back, once it is answered, if that node passes it through.
  virtual void dismiss(std::string_view /*node*/) {}

  [[nodiscard]] bool is_served() const { return served_ != nullptr; }
  // For after `stop_requests`.
  bool check_stopped() { return stopped_ = stopped_ || (!has_frames() && served_->go_away()); }
  // A gRPC call has a deadline of its own, and its client retries after that.
  [[nodiscard]] bool awaits_log() const { return served_ && has_frames() && !served_->idle(); }
  // Only once the broker has answered its waiting consumers. It stays true, whatever the broker sends unasked.
  bool check_answered() { return answered_ = answered_ || (check_stopped() && served_->idle() && is_flushed()); }

 protected:
  // Whoever waits this long for a leader is cut off. Clients give up on a send after 3 s.
  static constexpr int kWaitTicks = 3 * kTimeoutTicks;

  [[nodiscard]] bool has_frames() const { return caller_.port != Port::kGrpc; }

  // A link that closes gives up what it has not sent.
  [[nodiscard]] virtual bool is_flushed() const { return unsent() == 0; }

  Lobby& lobby_;
  const Caller caller_;
  // A subclass destroys this, since it may call its link as it goes.
  std::unique_ptr<net::Session> served_;
  bool stopped_ = false;  // No more requests will reach `served_`.
  bool answered_ = false;
};

std::unique_ptr<Guest> make_entrance(Lobby& lobby, net::TcpLink& link, Caller caller);
std::unique_ptr<Guest> make_far_end(Lobby& lobby, net::TcpLink& link, const Errand& errand);

}  // namespace escrow::cluster
