#pragma once

#include <functional>
#include <string>
#include <vector>

#include "log/format.h"

namespace escrow::log {

// The segments in a folder.
struct Survey {
  Salt salt;
  std::vector<LogPosition> segments;  // Their first positions, ascending. Never empty.
  LogPosition synced;                 // The log reached at least this far.
};

// Their first positions, ascending. Fails if a repair or a backup left the folder unfinished.
Result<std::vector<LogPosition>> list_segments(Folder& folder);

// Makes a log that holds nothing and begins at `base`, in a folder without segments.
Status create_log(Folder& folder, Salt salt, LogPosition base);

// Lists the segments and checks that none is missing or cut short. An empty folder gets a new log with `new_salt`.
Result<Survey> survey(Folder& folder, Salt new_salt);

// Where appending resumes.
struct Recovered {
  Survey survey;
  LogPosition end;
  std::string last_page;  // The bytes from the page boundary before `end` up to it.
};

using Replay = std::function<Status(const Record&)>;

// Passes each user record from `from` on to `replay`, and makes all of them durable.
//
// The first bytes that are no record end the log, unless the witness or something later proves that they had been
// synced: then they are damage, and recovery fails with nothing changed. A torn tail is moved to a file of its own.
Result<Recovered> recover(Folder& folder, Survey survey, LogPosition from, const Replay& replay);

}  // namespace escrow::log
