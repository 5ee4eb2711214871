#pragma once

#include "base/result.h"
#include "bench/ledger.h"
#include "bench/options.h"

namespace escrow::bench {

// Takes one run through its phases and fills in `tally`. Fails if the broker cannot be reached or refuses a request.
Status run_load(const Options& options, Tally& tally);

}  // namespace escrow::bench
