#pragma once

#include <functional>

#include "log/format.h"

namespace escrow::log {

struct Copied {
  std::uint64_t segments = 0;
  std::uint64_t records = 0;
  std::uint64_t bytes = 0;
};

// No broker starts from `target` between these two.
Status begin_backup(Folder& target);
Status finish_backup(Folder& target);

// Copies a log, with at least all that had been written when the call began, and returns where the copy starts. Another
// process may be appending to it and deleting its oldest segments. Every record is verified on the way, and damage is
// an error. User records are passed to `visit` and added to `copied`.
//
// It only reads `source`, and holds a descriptor for each segment.
Result<LogPosition> copy_log(Folder& source, Folder& target, const std::function<void(const Record&)>& visit,
                             Copied& copied);

}  // namespace escrow::log
