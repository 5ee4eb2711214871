#pragma once

#include <string>
#include <vector>

#include "broker/members.h"

// Which queues each member of a group reads.
namespace escrow::broker {

enum class Allocation : std::uint8_t { kBlocks, kRoundRobin };

// The queues that fall to one of several members, as clients divide them. Blocks are their default.
std::vector<std::uint16_t> allocate_queues(Allocation how, std::size_t queues, std::size_t members, std::size_t member);

// A consumer that leaves the dividing to the broker. It asks any one of the topic's shards for its share of them all.
struct ShareQuery {
  ConnectionId connection;
  std::string client;
  std::string group;
  std::string topic;
  Allocation how = Allocation::kBlocks;
  bool broadcast = false;
};

struct Assignment {
  std::string broker_name;
  int queue = -1;  // Below zero, it is to receive from all the queues of that shard, and pull from none.
};

std::vector<Assignment> share_of(const Context& context, const Topics& topics, const Groups& groups, Members& members,
                                 const ShareQuery& query);

}  // namespace escrow::broker
