#pragma once

#include "log/format.h"

namespace escrow::log {

struct Copied {
  std::uint64_t segments = 0;
  std::uint64_t records = 0;
  std::uint64_t bytes = 0;
};

// Copies a log into an empty folder, with at least all that had been written when the call began. Another process may
// be appending to it and deleting its oldest segments. Every record is verified on the way, and damage is an error.
//
// It only reads `source`, and holds a descriptor for each segment. No broker starts from an unfinished copy.
Result<Copied> back_up(Folder& source, Folder& target);

}  // namespace escrow::log
