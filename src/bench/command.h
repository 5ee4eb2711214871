#pragma once

namespace escrow::bench {

// `escrow bench`, with "bench" as argv[0]. Returns 0 for a clean run, 1 if the broker lost, repeated or damaged
// anything, and 2 if the run could not be made.
int run(int argc, char** argv);

}  // namespace escrow::bench
