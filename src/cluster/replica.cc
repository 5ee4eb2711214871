#include "cluster/replica.h"

#include "base/logging.h"
#include "cluster/follower.h"
#include "cluster/leader.h"
#include "cluster/mender.h"
#include "cluster/placement.h"

namespace escrow::cluster {
namespace {

// Later than a leader drops a follower. So one follower with a bad link loses its place, and deposes nobody.
constexpr int kElectionTicks = 3 * kTimeoutTicks / 2;
constexpr int kMostBackOff = 4;
constexpr int kTicksBetweenProposals = 3;

}  // namespace

// A peer that has dialled, until it is a follower of this node.
struct Replica::Visitor {
  std::shared_ptr<Channel> channel = std::make_shared<Channel>();
  std::optional<Hello> hello;
};

Replica::Replica(ReplicaOptions options, store::Folders folders, Executors executors, Coordinator& coordinator,
                 Network& network, Host& host)
    : around_{std::move(options), coordinator, network, coordinator.view()},
      host_(host),
      copy_(std::make_unique<Copy>(around_, folders, executors)) {}

Replica::~Replica() = default;

const Error* Replica::failure() const { return copy_->failure(); }
bool Replica::left() const { return leaving_ && (!leader_ || leader_->has_given_up()); }
bool Replica::admits() const { return leader_ && leader_->admits(); }
bool Replica::is_cut_off() const { return follower_ && follower_->is_silent_for(2 * kTimeoutTicks); }

Timestamp Replica::turn(Timestamp now) {
  around_.view = around_.coordinator.view();
  // Whatever depends on the open store goes before the copy can replace it.
  drop_stale_roles();
  copy_->turn();
  if (failure() != nullptr) return kNever;

  const Millis tick_length = around_.options.timeout / kTimeoutTicks;
  if (abs(now - ticked_at_) >= tick_length) {
    ticked_at_ = now;
    tick();
  }
  if (store::Store* store = copy_->store(); store != nullptr && !leader_) store->flush(now);
  if (follower_) follower_->turn();
  if (!leader_ && (copy_->store() != nullptr || copy_->is_empty())) take_role();
  visitors_.remove_if([this](const std::unique_ptr<Visitor>& visitor) { return attend(*visitor); });
  if (leader_ && leaving_) leader_->leave();
  if (leader_) leader_->turn();
  mend();
  return ticked_at_ + tick_length;
}

void Replica::tick() {
  if (ticks_to_propose_ > 0) --ticks_to_propose_;
  if (!around_.shard().version) ++ticks_unfounded_;
  if (leader_) leader_->tick();
  if (follower_) follower_->tick();
  if (mender_) mender_->tick();
  for (const auto& visitor : visitors_) {
    if (++visitor->channel->silent_ticks > 2 * kTimeoutTicks) visitor->channel->close();
  }
}

// ---- Roles ----

void Replica::drop_stale_roles() {
  const ShardState& state = around_.state();
  if (leader_ && leader_->epoch() != state.epoch) {
    say::info("shard {}: {} has taken over", around_.options.shard, state.leader.node);
    end_term();
  } else if (const auto segment = leader_ && mender_ ? mender_->needs_closed_log() : std::nullopt) {
    say::warning("shard {}: giving up the lead, to mend the end of the log", around_.options.shard);
    end_term();
    copy_->close_for_mending(*segment);
  }
  const bool open = copy_->store() != nullptr;
  if (follower_ && (follower_->epoch() != state.epoch || !state.is_placed_on(around_.options.node) ||
                    (!open && !copy_->is_empty()))) {
    follower_.reset();
    ticks_to_propose_ = 0;
  }
  if (mender_ && (mender_->is_done() || (!open && copy_->damage() == nullptr))) mender_.reset();
}

void Replica::take_role() {
  const ShardState& state = around_.state();
  const Member& me = copy_->member();
  const Epoch known = copy_->papers().history.latest();
  if (state.epoch < known) {
    if (std::exchange(warned_of_, known) == known) return;
    say::error("shard {}: etcd has epoch {}, and this replica has seen {}; it takes no part while etcd is behind",
               around_.options.shard, state.epoch.value, known.value);
  } else if (!around_.shard().version) {
    found_shard();
  } else if (state.leader == me) {
    // It may have shipped more in its last term than it kept, so it never resumes one.
    state.epoch == known ? stand_for_election() : begin_term();
  } else if (copy_->is_outsider()) {
    copy_->withdraw();
  } else if (state.leader.node != me.node && state.is_placed_on(me.node)) {
    if (!follower_) follower_ = std::make_unique<Follower>(around_, *copy_);
    if (follower_->is_linked()) futile_terms_ = 0;
    // Two members that cannot reach each other would otherwise take turns for ever, and a third never catch up.
    const int patience = kElectionTicks << std::min(futile_terms_, kMostBackOff);
    if (follower_->has_lost_leader(patience) && state.is_in_sync(me)) stand_for_election();
  }
}

void Replica::found_shard() {
  const std::size_t rank = rank_as_founder(*around_.view, around_.options.shard, around_.options.node);
  if (copy_->is_empty() && std::cmp_less(ticks_unfounded_, rank * kTicksBetweenProposals)) return;
  if (leaving_ || ticks_to_propose_ > 0 || !copy_->adopt({})) return;
  ticks_to_propose_ = kTicksBetweenProposals;
  const Member& me = copy_->member();
  around_.propose({Epoch(1), me, {me}, {me.node}});
}

void Replica::stand_for_election() {
  if (leaving_ || ticks_to_propose_ > 0) return;
  ticks_to_propose_ = kTicksBetweenProposals;
  around_.propose(succession(around_.state(), copy_->member(), around_.options.min_in_sync));
}

void Replica::begin_term() {
  if (leaving_) return;
  if (copy_->is_empty()) return copy_->create_log();
  History history = copy_->papers().history;
  history.begin(around_.state().epoch, copy_->store()->log().appended());
  if (!copy_->adopt(std::move(history))) return;
  say::info("shard {}: leading in epoch {}", around_.options.shard, around_.state().epoch.value);
  ++around_.report.terms_led;
  leader_ = std::make_unique<Leader>(around_, *copy_, host_);
}

void Replica::end_term() {
  futile_terms_ = leader_->has_served() ? 0 : futile_terms_ + 1;
  host_.step_down();
  leader_.reset();
  leaving_ ? copy_->close() : copy_->reopen();
}

void Replica::mend() {
  if (mender_) return mender_->turn();
  std::optional<LogPosition> segment = leader_ ? leader_->take_damaged() : std::nullopt;
  if (const Error* damage = copy_->damage()) segment = damage->segment;
  if (!segment) return;
  mender_ = std::make_shared<Mender>(around_, *copy_, *segment);
  mender_->start();
}

// ---- Peers that dial ----

std::unique_ptr<net::Session> Replica::accept(net::Link& link) {
  Visitor& visitor = *visitors_.emplace_back(std::make_unique<Visitor>());
  visitor.channel->receiver = [this, &visitor](const Frame& frame) {
    if (const auto fetch = frame.as<Fetch>()) {
      answer_fetch(*fetch, *copy_, leader_ && copy_->store() != nullptr, visitor.channel);
      return true;
    }
    visitor.hello = frame.as<Hello>();
    return visitor.hello.has_value();
  };
  return visitor.channel->attach(link);
}

// True if that is the end of the visit. A follower may hear of an election or a placement first, and then waits.
bool Replica::attend(Visitor& visitor) {
  const ShardState& state = around_.state();
  if (!visitor.channel->is_open()) return true;
  if (!visitor.hello || visitor.hello->epoch > state.epoch) return false;
  if (visitor.hello->epoch < state.epoch || state.leader != copy_->member()) return true;
  if (!leader_ || !state.is_placed_on(visitor.hello->member.node)) return false;
  leader_->welcome(visitor.hello->member, visitor.channel);
  return true;
}

Report Replica::report() const {
  Report report = around_.report;
  const ShardState& state = around_.state();
  report.epoch = state.epoch;
  report.in_sync = state.is_in_sync(copy_->member());
  if (store::Store* store = copy_->store()) {
    report.appended = store->log().appended();
    report.settled = store->log().settled();
  }
  if (leader_ || (follower_ && follower_->is_linked())) {
    Beat beat = leader_ ? leader_->beat() : follower_->latest_beat();
    report.role = leader_ ? Role::kLeader : Role::kFollower;
    report.lags = std::move(beat.lags);
    report.outage = std::move(beat.outage);
  } else if (state.is_placed_on(around_.options.node)) {
    report.role = copy_->store() != nullptr || copy_->is_empty() ? Role::kSeeking : Role::kRecovering;
  }
  return report;
}

}  // namespace escrow::cluster
