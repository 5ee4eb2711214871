#pragma once

#include "cluster/view.h"

// How a shard's state changes. These only compute; a compare-and-swap decides.
namespace escrow::cluster {

// The next epoch, led by a member of the in-sync set. The old leader leaves the set if enough are left without it.
ShardState succession(const ShardState& state, const Member& heir, std::size_t min_in_sync);

// The state that a leader wants. `fit` are the members that are to be in sync, sorted and with the leader.
ShardState revision(const View& view, std::size_t shard, std::vector<Member> fit, std::size_t replicas,
                    std::size_t min_in_sync);

// How many nodes come before this one in line to be a new shard's first leader. The line differs by shard.
std::size_t rank_as_founder(const View& view, std::size_t shard, const std::string& node);

[[nodiscard]] bool is_draining(const View& view, const std::string& node);

}  // namespace escrow::cluster
