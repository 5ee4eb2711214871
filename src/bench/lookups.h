#pragma once

#include <cstdint>

#include "bench/context.h"

namespace escrow::bench {

// Finds `--lookups` of the `sent` messages by business key, one at a time, and times them once the broker is warm.
Status time_lookups(Context& context, std::uint64_t sent);

}  // namespace escrow::bench
