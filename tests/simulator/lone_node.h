#pragma once

#include "simulator/service.h"

namespace escrow::simulator {

// A broker without a cluster.
Machine::Boot boot_alone(Service& service);

std::unique_ptr<Site> make_lone_site(Service& service, Plant plant);

}  // namespace escrow::simulator
