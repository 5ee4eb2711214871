#pragma once

#include "etcd/mirror.h"

// What an operator can ask for. cluster::Registry describes each. The mirror must have just been refreshed.
namespace escrow::etcd::operations {

Status request_transfer(Gateway& gateway, Mirror& mirror, std::size_t shard, const std::string& node);
Status set_draining(Gateway& gateway, Mirror& mirror, const std::string& node, bool draining);
Status remove_node(Gateway& gateway, Mirror& mirror, const std::string& node);
Status grow(Gateway& gateway, Mirror& mirror, std::size_t count);

// Fails unless every node has ports for that many shards.
Status check_room(const State& state, std::size_t count);

}  // namespace escrow::etcd::operations
