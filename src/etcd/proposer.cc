#include "etcd/proposer.h"

namespace escrow::etcd {
namespace {

constexpr std::chrono::milliseconds kPauseBetweenReads{250};

}  // namespace

Proposer::Proposer(Members& members, Mirror& mirror, std::function<void()> after_each)
    : mirror_(mirror),
      after_each_(std::move(after_each)),
      gateway_(members),
      worker_(kPauseBetweenReads, [this] { step(); }) {}

void Proposer::propose(std::size_t shard, cluster::Version version, cluster::ShardState next) {
  const std::lock_guard lock(mutex_);
  waiting_[shard] = {version, std::move(next)};
  worker_.wake();
}

void Proposer::step() {
  std::unique_lock lock(mutex_);
  const auto proposals = std::exchange(waiting_, {});
  lock.unlock();
  const Status contact = send(proposals);
  if (gateway_.is_closed()) return;
  mirror_.report(contact);
  after_each_();
}

// A node that dies often led several shards, so their proposals share a transaction. If one of them loses, the answer
// shows which, and the others go again.
Status Proposer::send(const std::map<std::size_t, Proposal>& proposals) {
  const auto plan = [&](const State& state) {
    Change change;
    for (const auto& [shard, proposal] : proposals) {
      if (shard >= state.shards.size() || state.shards[shard].version != proposal.version) continue;
      const std::string key = mirror_.layout().shard(shard);
      change.expected.push_back(state.unchanged(key));
      change.writes.push_back({key, encode(proposal.next)});
    }
    return change;
  };
  if (mirror_.writable() && !plan(*mirror_.state()).writes.empty()) return update(gateway_, mirror_, plan);
  ESCROW_TRY(refresh(gateway_, mirror_));
  return {};
}

}  // namespace escrow::etcd
