#pragma once

#include <functional>
#include <string>
#include <vector>

#include "log/recovery.h"

// The log's half of a repair: finding the records that are still sound, and writing segments that hold only those.
namespace escrow::log {

// A stretch that had been synced and holds no sound record.
struct Hole {
  LogPosition segment;
  LogPosition begin;
  LogPosition end;
  bool harmless = false;  // It held only the log's own framing.
};

struct Salvage {
  Survey survey;  // The segments as they will be, missing ones included.
  std::vector<Hole> holes;
  std::vector<Hole> gaps;  // The holes that earlier repairs covered.
  LogPosition end;         // Before a torn tail, if there is one.
};

// A record that is to follow those that were salvaged.
struct Amendment {
  RecordType type = 0;
  std::string payload;
};

// As `survey`, but it takes the salt from wherever that has survived, and checks nothing but the format version.
Result<Survey> survey_damaged(Folder& folder);

// Reads the whole log, and changes nothing.
Result<Salvage> assess(Folder& folder, Survey survey);

// Passes each sound user record to `visit`, with its segment.
Status replay_salvaged(Folder& folder, const Salvage& salvage,
                       const std::function<Status(const Record&, LogPosition segment)>& visit);

// Writes the new segments beside the old. Until it returns the log is as it was. From then on no broker starts until
// `finish_repair` has run.
Status begin_repair(Folder& folder, const Salvage& salvage, const std::vector<Amendment>& amendments,
                    std::string_view report);
// The report of a repair that has begun and is not finished. Fails with kNotFound if there is none.
Result<std::string> unfinished_repair(Folder& folder);
// Puts the new segments in place and the old ones aside, and returns the name of the report's file. After a failure or
// a crash it goes on where it stopped.
Result<std::string> finish_repair(Folder& folder);

}  // namespace escrow::log
