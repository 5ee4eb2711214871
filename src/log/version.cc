#include "log/version.h"

#include "log/recovery.h"
#include "log/scanner.h"

namespace escrow::log {

// Versions only rise, and the last segment may not have been begun.
Status check_version(Folder& folder) {
  const auto bases = list_segments(folder);
  ESCROW_TRY(bases);
  for (const LogPosition base : std::span(*bases).last(std::min<std::size_t>(bases->size(), 2))) {
    auto segment = Scanner::open(folder, base, OpenMode::kDirect);
    ESCROW_TRY(segment);
    if (const auto salt = segment->header(); !salt && salt.error().fault != Fault::kCorrupt) return salt.error();
  }
  return {};
}

}  // namespace escrow::log
