#include "cluster/framing.h"
#include "cluster/guest.h"

namespace escrow::cluster {

// The leader's end of a client's connection that another node passes through.
class FarEnd final : public Guest {
 public:
  FarEnd(Lobby& lobby, net::TcpLink& link, const Errand& errand)
      : Guest(lobby, link, errand.caller), via_(errand.from), epoch_(errand.epoch) {
    attend(false);
  }
  ~FarEnd() override { served_.reset(); }

  [[nodiscard]] const Endpoint& local() const override { return caller_.local; }
  [[nodiscard]] const Endpoint& remote() const override { return caller_.remote; }
  [[nodiscard]] std::size_t buffered() const override { return served_ ? served_->buffered() : 0; }

  std::size_t receive(std::string_view input) override {
    if (!served_) return input.size();
    if (!recalled_ || !has_frames()) return served_->receive(input);
    // The session takes only whole frames, so its input always begins with one.
    const std::size_t size = Framing().take(input);
    const std::size_t used = size == 0 ? 0 : served_->receive(input.substr(0, size));
    if (used < size || !input.substr(size).starts_with(kPassMark)) return used;
    stopped_ = true;
    return input.size();
  }

  void attend(bool tick) override {
    if (served_ && dismissed_ && check_answered()) step_down();
    if (served_ && dismissed_ && has_frames()) lobby_.blocked_.insert(this);
    if (served_ || ended_) return;
    if (lobby_.admits()) {
      output().append(kPassMark);
      served_ = lobby_.options_.serve(*this, caller_);
      return;
    }
    // The other node may have heard of an election first.
    const ShardState& state = lobby_.standing_.view->shards[lobby_.options_.shard].state;
    ended_ = (state.epoch >= epoch_ && state.leader.node != lobby_.options_.node) || lobby_.leaving_ ||
             (tick && ++waited_ticks_ > kWaitTicks);
    if (ended_) close();
  }

  void stop_requests() override {
    if (!std::exchange(recalled_, true) && has_frames()) output().append(kPassMark);
  }

  // The other node has stopped sending for good, and must come again.
  void resume() override { dismiss(via_); }

  void dismiss(std::string_view node) override {
    if (!served_ || node != via_) return;
    dismissed_ = true;
    stop_requests();
    attend(false);
  }

  void step_down() override {
    served_.reset();
    ended_ = true;
    if (answered_ && has_frames()) output().append(kPassMark);
    close();
  }

 private:
  const std::string via_;
  const Epoch epoch_;
  int waited_ticks_ = 0;
  bool recalled_ = false;
  bool dismissed_ = false;
  bool ended_ = false;
};

std::unique_ptr<Guest> make_far_end(Lobby& lobby, net::TcpLink& link, const Errand& errand) {
  return std::make_unique<FarEnd>(lobby, link, errand);
}

}  // namespace escrow::cluster
