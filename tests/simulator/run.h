#pragma once

#include <cstdint>

#include "simulator/coverage.h"
#include "simulator/sabotage.h"

namespace escrow::simulator {

// One whole run: work and faults, then calm until all that is owed has arrived. Returns a digest of what happened, and
// throws if a promise is broken.
std::uint64_t run(std::uint64_t seed, bool clustered, Plant plant, bool tracing, Coverage& coverage);

}  // namespace escrow::simulator
