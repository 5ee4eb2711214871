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

}  // namespace escrow::broker
