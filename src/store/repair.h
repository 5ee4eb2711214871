#pragma once

#include "log/salvage.h"
#include "store/store.h"

// Makes a damaged log whole again. Sound records keep their positions, and with them their ids. Gaps take the place of
// the others, and ordinary records at the end settle whatever depended on them.
namespace escrow::store {

// What a repair has to tell the operator about a run of things that fared alike.
struct Finding {
  enum class Subject : std::uint8_t { kBytes, kTopic, kGroup, kMessages, kTransactions, kTimers };
  enum class Fate : std::uint8_t {
    kLost,
    kRestored,  // Its record was lost, and the old indexes made up for it.
    kParked,    // It waits for the operator's verdict.
    kInDoubt,   // It goes ahead, although a lost record may have said otherwise.
  };

  Subject subject = Subject::kBytes;
  Fate fate = Fate::kLost;
  std::string name;  // Of the file, the group, or the topic if that is known.
  std::uint16_t queue = 0;
  std::uint64_t first = 0;  // Bytes of the file, queue offsets or ids, inclusive.
  std::uint64_t last = 0;
  std::string_view remark;  // A literal.
};

struct RepairPlan {
  log::Salvage salvage;
  std::vector<log::Amendment> amendments;
  std::vector<Finding> findings;  // Empty if the log is sound.
  // The old indexes told of the log up to here. What was lost beyond is known only as far as later records tell.
  LogPosition indexed;
};

// Only reads `folders`. It builds indexes in `scratch`, which must be empty.
Result<RepairPlan> plan_repair(Folders folders, Folder& scratch, Timestamp now);

// Follows `log::begin_repair`, and may be repeated after a failure. Returns the name of the report's file.
Result<std::string> finish_repair(Folders folders);

}  // namespace escrow::store
