#pragma once

#include "log/format.h"

// What a replica does to its files to make them the same as its peers'. Each waits for the disk, and after a crash can
// be run again.
namespace escrow::log {

// Drops all from `position` on, which is where a record starts. The log must be closed.
Status cut_back(Folder& folder, Salt salt, LogPosition position);

// Drops everything, and makes a log that begins at `base`. The log must be closed.
Status begin_anew(Folder& folder, Salt salt, LogPosition base);

// A place where a sound record should start, and none does.
struct Flaw {
  LogPosition segment;
  LogPosition position;
};

// The first from `from` on, in its segment or in a successor that is missing. What lies at or past `end` is still
// being written. Without an `end`, the log is closed, and its files say where it ends.
Result<std::optional<Flaw>> find_flaw(Folder& folder, Salt salt, Flaw from, std::optional<LogPosition> end);

// Writes those of a peer's `records` that start before `limit` over the flaw, and says whether there were any. It
// leaves alone the page of `end` and those after it, which the log's writer owns.
Result<bool> overlay(Folder& folder, Salt salt, Flaw flaw, std::string_view records, LogPosition limit,
                     std::optional<LogPosition> end);

}  // namespace escrow::log
