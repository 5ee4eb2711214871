#pragma once

#include "simulator/service.h"

namespace escrow::simulator {

// Three or four nodes with one shard, and the faults that only they can meet.
std::unique_ptr<Site> make_cluster(Service& service, const ClusterPlan& plan, Plant plant);

}  // namespace escrow::simulator
