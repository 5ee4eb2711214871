#pragma once

#include "base/result.h"
#include "bench/options.h"

namespace escrow::bench {

// Tries to reach a broker that may still be starting, as a new client would, and returns when it accepted a send.
Result<Time> await_first_send(const Options& options);

}  // namespace escrow::bench
