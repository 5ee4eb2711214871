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

// A node that dies often led several shards, so their proposals share a transaction.
Status Proposer::send(const std::map<std::size_t, Proposal>& proposals) {
  while (true) {
    const auto state = mirror_.state();
    std::vector<Change> changes;
    for (const auto& [shard, proposal] : proposals) {
      if (shard >= state->shards.size() || state->shards[shard].version != proposal.version) continue;
      const std::string key = mirror_.layout().shard(shard);
      changes.push_back({{state->unchanged(key)}, {{key, encode(proposal.next)}}});
    }
    if (changes.empty() || !mirror_.writable()) {
      ESCROW_TRY(refresh(gateway_, mirror_));
      return {};
    }
    const Result<bool> applied = commit(gateway_, mirror_, *state, std::move(changes));
    ESCROW_TRY(applied);
    // A charter that has just gained shards must not cost the proposals their one try.
    if (*applied || mirror_.state()->charter.shards == state->charter.shards) return {};
  }
}

}  // namespace escrow::etcd
