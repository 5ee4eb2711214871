#pragma once

#include <string>

#include "log/format.h"

namespace escrow::log {

// Whole records that lie back to back in one segment: what a leader ships at a time.
struct Run {
  std::size_t size = 0;
  LogPosition next;  // Of the record that follows.
};

// Takes records from the front of `bytes` until it has `enough` bytes. With a salt, it stops at one that is not sound.
Run run_in(std::string_view bytes, LogPosition position, std::size_t enough, std::optional<Salt> salt = {});

struct StoredRun {
  std::string bytes;
  LogPosition next;
};

// The same from a segment's file. It is empty if no sound record starts at `position`. Waits for the disk.
Result<StoredRun> read_run(Folder& folder, Salt salt, LogPosition segment, LogPosition position, std::size_t enough);

}  // namespace escrow::log
