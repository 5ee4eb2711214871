#include "cluster/lobby.h"

#include "cluster/guest.h"

namespace escrow::cluster {
namespace {

// For a node that hears nothing from the other side, or a client that stalls inside a request.
constexpr int kTicksToStop = kTimeoutTicks / 2;

class Silence final : public net::Session {
  std::size_t receive(std::string_view input) override { return input.size(); }
};

}  // namespace

std::unique_ptr<net::Session> Lobby::open(net::TcpLink& link, Caller caller) {
  caller.remote = link.remote();
  caller.local = link.local();
  return make_entrance(*this, link, std::move(caller));
}

std::unique_ptr<net::Session> Lobby::open_passed(net::TcpLink& link, const Errand& errand) {
  if (errand.purpose == Errand::Purpose::kPassThrough) return make_far_end(*this, link, errand);
  for (Guest* guest : guests_) guest->dismiss(errand.from);
  link.close();
  return std::make_unique<Silence>();
}

// A guest goes only at the end of a turn, when its link closes, so none of these loops loses its place.
Timestamp Lobby::turn(Timestamp now, Standing standing) {
  const Millis tick_length = options_.timeout / kTimeoutTicks;
  const bool tick = abs(now - ticked_at_) >= tick_length;
  if (tick) ticked_at_ = now;
  if (tick && handover_ticks_) ++*handover_ticks_;
  if (tick && ticks_in_doubt_ > 0) --ticks_in_doubt_;

  const bool changed = standing != standing_;
  standing_ = std::move(standing);
  if (!blocked_.empty()) {
    for (Guest* guest : std::exchange(blocked_, {})) guest->attend(false);
  }
  if (tick || changed) {
    for (Guest* guest : guests_) guest->attend(tick);
  }
  // A link's output shrinks only after the turn.
  return blocked_.empty() ? ticked_at_ + tick_length : now + Millis(1);
}

bool Lobby::stop_requests() {
  if (!handover_ticks_) {
    handover_ticks_ = 0;
    for (Guest* guest : guests_) {
      if (guest->is_served()) guest->stop_requests();
    }
  }
  bool all = true;
  for (Guest* guest : guests_) all = (!guest->is_served() || guest->check_stopped()) && all;
  return all || *handover_ticks_ >= kTicksToStop;
}

bool Lobby::check_answered() {
  bool all = true;
  for (Guest* guest : guests_) all = (!guest->is_served() || guest->check_answered()) && all;
  return all;
}

void Lobby::resume() {
  handover_ticks_.reset();
  for (Guest* guest : guests_) {
    if (guest->is_served()) guest->resume();
  }
}

void Lobby::step_down() {
  handover_ticks_.reset();
  standing_.admits = false;
  for (Guest* guest : guests_) {
    if (guest->is_served()) guest->step_down();
  }
}

void Lobby::give_up_answers() {
  for (Guest* guest : guests_) {
    if (guest->awaits_log()) guest->step_down();
  }
}

void Lobby::leave() {
  if (std::exchange(leaving_, true)) return;
  const View& view = *standing_.view;
  for (std::size_t shard = 0; shard < view.shards.size(); ++shard) {
    // The name server's port, which is shard 0's, may lead to any shard.
    const NodeInfo* leader = view.node(view.shards[shard].state.leader.node);
    if (leader == nullptr || guests_.empty() || (shard != options_.shard && options_.shard != 0)) continue;
    options_.dial(*leader, {.purpose = Errand::Purpose::kFarewell, .shard = shard},
                  [](net::Link& /*link*/) { return std::make_unique<Silence>(); });
  }
  for (Guest* guest : guests_) guest->attend(false);
}

}  // namespace escrow::cluster
