#include "cluster/leader.h"

#include <fmt/format.h>

#include <ranges>

#include "base/logging.h"
#include "cluster/placement.h"

namespace escrow::cluster {
namespace {

constexpr std::uint64_t kNearlyCaughtUp = 4 * kMiB;
constexpr int kRepeatTicks = 3;
// Clients wait during a handover, and give up on a send after 3 s.
constexpr int kDrainTicks = kTimeoutTicks;
constexpr int kHandoverTicks = 2 * kTimeoutTicks;
constexpr int kTicksBetweenHandovers = 10 * kTimeoutTicks;

std::string names_of(const std::vector<Member>& members) {
  return fmt::format("{}", fmt::join(std::views::transform(members, &Member::node), ", "));
}

}  // namespace

Leader::Leader(Surroundings& around, Copy& copy, Host& host)
    : around_(around),
      copy_(copy),
      store_(*copy.store()),
      host_(host),
      epoch_(around.state().epoch),
      inherited_(store_.log().appended()),
      seen_(around.view),
      outage_(describe_outage()) {
  store_.log().lead();
  // Before the host can append, since what it appends reveals itself. Nobody reads until all of this has settled.
  store_.reveal_all();
  host_.lead(store_);
}

void Leader::welcome(Member member, std::shared_ptr<Channel> channel) {
  const Welcome welcome{copy_.papers().salt, copy_.papers().history, store_.log().start()};
  std::shared_ptr<Feed>& feed = feeds_[member.node];
  feed = std::make_shared<Feed>(around_, store_, copy_.folder(), std::move(member), std::move(channel), welcome);
}

void Leader::turn() {
  review_feeds();
  if (settle()) {
    has_served_ = true;
    if (std::exchange(outage_, {})) {
      say::info("shard {}: serving in epoch {}", around_.options.shard, epoch_.value);
      tell_followers();
    }
    blocked_ticks_ = 0;
  }
  if (std::exchange(needs_review_, false) || leaving_) {
    consider_handover();
    if (!handover_ || !handover_->proposed) revise();
  }
  host_.serve(outage_);
  if (handover_) hand_over();
  // The local disk has its batch by now, so both syncs run side by side.
  for (const auto& [node, feed] : feeds_) feed->ship();
}

void Leader::tick() {
  needs_review_ = true;
  if (++age_ticks_ % kRepeatTicks == 0) last_proposal_.reset();
  if (handover_) ++handover_->ticks;

  const log::Log& log = store_.log();
  const bool moved = std::exchange(durable_at_tick_, log.durable()) != log.durable();
  stuck_ticks_ = moved || log.durable() == log.appended() ? 0 : stuck_ticks_ + 1;

  if (++blocked_ticks_ > kTimeoutTicks || outage_) {
    outage_ = describe_outage();
    if (blocked_ticks_ == kTimeoutTicks + 1) say::error("{}", outage_->message);
  }
  for (const auto& [node, feed] : feeds_) feed->tick();
  tell_followers();
}

void Leader::tell_followers() {
  const Beat news = beat();
  for (const auto& [node, feed] : feeds_) feed->tell(news);
}

Beat Leader::beat() const {
  Beat beat{.replicated = store_.log().secured(), .outage = outage_ ? outage_->message : ""};
  for (const auto& [node, feed] : feeds_) {
    if (feed->synced()) beat.lags.push_back({node, store_.log().appended().value - feed->synced().value});
  }
  return beat;
}

std::optional<LogPosition> Leader::take_damaged() {
  for (const auto& [node, feed] : feeds_) {
    if (const auto segment = feed->take_damaged()) return segment;
  }
  return store_.log().take_damaged();
}

// ---- What is replicated ----

const Feed* Leader::healthy_feed(const Member& member) const {
  const auto found = feeds_.find(member.node);
  const bool fits = found != feeds_.end() && found->second->member() == member && found->second->is_healthy();
  return fits ? found->second.get() : nullptr;
}

// An earlier leader may have acknowledged anything that this one inherited.
bool Leader::has_caught_up(const Feed& feed) const {
  return feed.joining && feed.synced() >= std::max(inherited_, store_.log().secured());
}

void Leader::review_feeds() {
  const ShardState& state = around_.state();
  if (seen_ != around_.view) {
    const Shard& before = seen_->shards[around_.options.shard];
    if (before.version != around_.shard().version) {
      proposed_.clear();
      last_proposal_.reset();
    }
    if (before.state.in_sync != state.in_sync) {
      say::info("shard {}: in sync are {}", around_.options.shard, names_of(state.in_sync));
      tell_followers();
    }
    seen_ = around_.view;
    needs_review_ = true;
  }
  needs_review_ |= std::erase_if(feeds_, [&](const auto& entry) {
                     return !entry.second->is_open() || !state.is_placed_on(entry.first);
                   }) != 0;
  const std::uint64_t secured = store_.log().secured().value;
  for (const auto& [node, feed] : feeds_) {
    const bool near = feed->synced().value + kNearlyCaughtUp >= std::max(inherited_.value, secured);
    feed->joining = feed->is_healthy() && (feed->joining || near);
    if (feed->is_healthy() && age_ticks_ < kTimeoutTicks) have_called_.insert(node);
    needs_review_ |= !state.is_in_sync(feed->member()) && has_caught_up(*feed) && !proposed_.contains(feed->member());
  }
}

// False while someone that it must wait for is away, and until what it inherited is replicated.
bool Leader::settle() {
  const ShardState& state = around_.state();
  log::Log& log = store_.log();
  LogPosition least = log.durable();
  const auto counts = [&](const Member& member) {
    if (member == state.leader) return true;
    const Feed* feed = healthy_feed(member);
    if (feed != nullptr) least = std::min(least, feed->synced());
    return feed != nullptr;
  };
  if (state.in_sync.size() < around_.options.min_in_sync || !std::ranges::all_of(state.in_sync, counts) ||
      !std::ranges::all_of(proposed_, counts)) {
    return false;
  }
  for (const auto& [node, feed] : feeds_) {
    if (feed->joining) least = std::min(least, feed->synced());
  }
  log.set_replicated(least);
  return has_served_ || least >= inherited_;
}

Error Leader::describe_outage() const {
  const std::size_t shard = around_.options.shard;
  const auto present =
      1 + std::ranges::count_if(feeds_, [&](const auto& entry) { return has_caught_up(*entry.second); });
  if (std::cmp_less(present, around_.options.min_in_sync)) {
    return fail(Fault::kUnavailable, "shard {} has too few replicas: {} in sync, and minInSyncReplicas is {}", shard,
                present, around_.options.min_in_sync);
  }
  const std::string& trouble = around_.view->trouble;
  return fail(Fault::kUnavailable, "shard {} is waiting for etcd to change its in-sync set{}{}", shard,
              trouble.empty() ? "" : ": ", trouble);
}

// ---- The in-sync set ----

void Leader::revise() {
  const ShardState& state = around_.state();
  std::set<Member> fit{state.leader};
  for (const Member& member : state.in_sync) {
    const bool may_yet_call = age_ticks_ < kTimeoutTicks && !have_called_.contains(member.node);
    if (may_yet_call || healthy_feed(member) != nullptr) fit.insert(member);
  }
  for (const auto& [node, feed] : feeds_) {
    // A member that is proposed must be waited for until etcd answers.
    if (has_caught_up(*feed) && around_.view->trouble.empty()) fit.insert(feed->member());
  }
  const ReplicaOptions& options = around_.options;
  ShardState next =
      revision(*around_.view, options.shard, {fit.begin(), fit.end()}, options.replicas, options.min_in_sync);
  // Only a new version voids an earlier proposal, so one that changes nothing may still be needed.
  if (next != state || !proposed_.empty()) propose(std::move(next));
}

void Leader::propose(ShardState next) {
  if (last_proposal_ == next) return;
  proposed_.insert(next.in_sync.begin(), next.in_sync.end());
  last_proposal_ = next;
  around_.propose(std::move(next));
}

// ---- Handover ----

std::optional<Member> Leader::choose_heir(const std::string& wanted) const {
  std::optional<Member> heir;
  std::pair<bool, LogPosition> best;
  for (const Member& member : around_.state().in_sync) {
    const Feed* feed = healthy_feed(member);
    if (feed == nullptr || (!wanted.empty() && member.node != wanted)) continue;
    const std::pair merit(!is_draining(*around_.view, member.node), feed->synced());
    if (merit <= best) continue;
    best = merit;
    heir = member;
  }
  return heir;
}

void Leader::consider_handover() {
  if (handover_ || given_up_) return;
  const View& view = *around_.view;
  const std::string& wanted = around_.shard().transfer_to;
  const bool forced = leaving_ || stuck_ticks_ >= Feed::kStuckTicks;
  if (!forced && wanted.empty() && !is_draining(view, around_.options.node)) return;

  std::optional<Member> heir = choose_heir(forced ? "" : wanted);
  if (!view.trouble.empty() || (heir && !forced && wanted.empty() && is_draining(view, heir->node))) heir.reset();
  if (!leaving_ && (!heir || age_ticks_ < next_handover_age_)) return;
  if (heir) {
    say::info("shard {}: handing over to {}{}", around_.options.shard, heir->node,
              stuck_ticks_ >= Feed::kStuckTicks ? ", because this node's disk is stuck or full" : "");
  }
  handover_ = {std::move(heir)};
  store_.save();
}

void Leader::hand_over() {
  Handover& handover = *handover_;
  const bool overdue = handover.ticks >= kDrainTicks;
  if (!handover.drained_at && (host_.drain() || overdue)) {
    store_.log_offsets();
    store_.log().flush();
    handover.drained_at = store_.log().appended();
  }
  if (!handover.drained_at || (store_.log().settled() < *handover.drained_at && !overdue)) return;

  const ShardState& state = around_.state();
  if (handover.heir && state.is_in_sync(*handover.heir) && handover.ticks < kHandoverTicks) {
    handover.proposed = true;
    // A leader that can follow does not leave its heir with the only copy.
    const bool can_follow = !leaving_ && stuck_ticks_ < Feed::kStuckTicks;
    const std::size_t least = std::max<std::size_t>(around_.options.min_in_sync, can_follow ? 2 : 1);
    return propose(succession(state, *handover.heir, least));
  }
  given_up_ = leaving_;
  if (given_up_) return;
  say::warning("shard {}: the handover has failed, and this node goes on leading", around_.options.shard);
  handover_.reset();
  next_handover_age_ = age_ticks_ + kTicksBetweenHandovers;
  host_.resume();
}

}  // namespace escrow::cluster
