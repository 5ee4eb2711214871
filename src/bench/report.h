#pragma once

#include <string>

#include "bench/ledger.h"
#include "bench/options.h"

// Results as text: a table for people, or with `--json` one object for scripts, under the same names.
namespace escrow::bench {

// Whether the broker broke no promise.
bool is_clean(const Tally& tally);

std::string describe(const Options& options, const Tally& tally);
std::string describe_first_send(const Options& options, Time start, Time accepted);

}  // namespace escrow::bench
