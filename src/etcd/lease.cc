#include "etcd/lease.h"

namespace escrow::etcd {
namespace {

constexpr std::chrono::seconds kLeaseLife{5};
constexpr std::chrono::seconds kPauseBetweenRenewals{1};
constexpr std::chrono::milliseconds kPauseBetweenLooks{200};
constexpr std::chrono::seconds kLongestWaitForName{30};

// The living node of this name at another address. One at the same address is an earlier run, whose port we hold.
const cluster::NodeInfo* rival(const State& state, const Options& options) {
  const auto found = state.nodes.find(options.node);
  if (found == state.nodes.end()) return nullptr;
  const cluster::NodeInfo& info = found->second.info;
  return info.alive && info.address != options.info.address ? &info : nullptr;
}

Error name_in_use(const Options& options, const cluster::NodeInfo& other) {
  return fail(Fault::kConflict, "a node named '{}' is running at {}; give this one another nodeName", options.node,
              other.address.text());
}

Change registration(const Layout& layout, const State& state, const Options& options, RunId run, LeaseId lease) {
  const std::string node = layout.node(options.node);
  const std::string alive = layout.alive(options.node);
  if (state.entry(alive).lease == lease) return {};
  return {{state.unchanged(node), state.unchanged(alive)},
          {{node, encode(Registration{options.info, run})}, {alive, "", lease}}};
}

}  // namespace

Status await_name(Gateway& gateway, Mirror& mirror, const Options& options) {
  using Clock = std::chrono::steady_clock;
  const auto give_up = Clock::now() + kLongestWaitForName;
  std::pair<LeaseId, std::int64_t> observed;  // A lease, in one term of etcd.
  Clock::time_point lapses_by;
  while (true) {
    ESCROW_TRY(refresh(gateway, mirror));
    const auto state = mirror.state();
    const cluster::NodeInfo* other = rival(*state, options);
    if (other == nullptr) return {};

    const LeaseId lease = state->entry(mirror.layout().alive(options.node)).lease;
    const auto asked = Clock::now();
    if (asked > give_up) return name_in_use(options, *other);
    const Result<LeaseLife> life = inspect_lease(gateway, lease);
    ESCROW_TRY(life);
    // A leader of etcd that is just taking office reports that leases last for ever.
    if (life->left.count() > 0 && life->left < kLongestWaitForName) {
      if (const std::pair now(lease, life->term); std::exchange(observed, now) != now) {
        lapses_by = Clock::now() + life->left + std::chrono::seconds(1);
      }
      if (asked + life->left > lapses_by) return name_in_use(options, *other);
    }
    std::this_thread::sleep_for(kPauseBetweenLooks);
  }
}

Result<LeaseId> claim_name(Gateway& gateway, Mirror& mirror, const Options& options, RunId run) {
  const Result<LeaseId> lease = grant_lease(gateway, kLeaseLife);
  ESCROW_TRY(lease);
  ESCROW_TRY(update(gateway, mirror, [&](const State& state) -> Result<Change> {
    if (const cluster::NodeInfo* other = rival(state, options)) return name_in_use(options, *other);
    Change change = registration(mirror.layout(), state, options, run, *lease);
    if (Charter charter = state.charter; charter.shards < options.shards) {
      charter.shards = options.shards;
      change.writes.push_back({mirror.layout().charter(), encode(charter)});
    }
    return change;
  }));
  return *lease;
}

Lease::Lease(Members& members, Mirror& mirror, RunId run, LeaseId lease)
    : members_(members), mirror_(mirror), run_(run), lease_(lease), gateway_(members) {
  // The next step makes up for a failure, and the proposer reports on etcd's health.
  worker_.emplace(kPauseBetweenRenewals, [this] { std::ignore = keep(); });
}

Lease::~Lease() {
  gateway_.close();
  worker_.reset();
  if (!mirror_.view()->trouble.empty()) return;  // It lapses by itself.
  Gateway last(members_);
  std::ignore = revoke_lease(last, lease_);
}

Status Lease::keep() {
  ESCROW_TRY(mirror_.writable());
  ESCROW_TRY(check_owner(*mirror_.state()));
  const Result<bool> renewed = renew_lease(gateway_, lease_);
  ESCROW_TRY(renewed);
  if (!*renewed) {
    ESCROW_TRY(refresh(gateway_, mirror_));  // A wiped etcd has no lease either, and must not be given one.
    const Result<LeaseId> lease = grant_lease(gateway_, kLeaseLife);
    ESCROW_TRY(lease);
    lease_ = *lease;
  }
  return update(gateway_, mirror_, [&](const State& state) -> Result<Change> {
    ESCROW_TRY(check_owner(state));
    return registration(mirror_.layout(), state, members_.options(), run_, lease_);
  });
}

Status Lease::check_owner(const State& state) {
  const auto found = state.nodes.find(members_.options().node);
  if (found == state.nodes.end() || found->second.run == run_) return {};
  const Error taken = fail(Fault::kForbidden, "the node at {} has taken over the name '{}'",
                           found->second.info.address.text(), found->first);
  mirror_.retire(taken);
  if (members_.options().on_replaced) members_.options().on_replaced(taken);
  return taken;
}

}  // namespace escrow::etcd
