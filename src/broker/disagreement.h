#pragma once

#include "broker/members.h"

// What the members of a group want, taken together.
namespace escrow::broker {

// For this long, members that disagree are taken to be the old and new halves of a deployment.
constexpr std::chrono::minutes kRollingDeploy{10};

struct Wish {
  std::vector<Filter> filters;  // Distinct. A filter that does not parse counts as wanting everything.
  store::StartPolicy start = store::StartPolicy::kUnknown;
  bool broadcast = true;  // Only if all are.
};

// By topic.
store::ByName<Wish> combine_wishes(const Members::Roster& roster);

// Who subscribes to what and which queues nobody reads, for each topic on which the clustering members differ.
// Empty if they agree.
std::string describe_disagreement(const Members::Roster& roster, const Clients& clients, const Topics& topics);

enum class Allocation : std::uint8_t { kBlocks, kRoundRobin };

// The queues that fall to one of several members, as clients divide them. Blocks are their default.
std::vector<std::uint16_t> allocate_queues(Allocation how, std::size_t queues, std::size_t members, std::size_t member);

}  // namespace escrow::broker
