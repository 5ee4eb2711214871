#include "log/backup.h"

#include <deque>

#include "log/draft.h"
#include "log/recovery.h"
#include "log/scanner.h"
#include "log/witness.h"

namespace escrow::log {
namespace {

constexpr int kHoldAttempts = 100;

// The segments as of one moment, opened, so that retention can no longer take them away. Whatever it deleted before
// that moment, it had first carried into these.
struct Held {
  std::deque<Scanner> segments;
  Salt salt;
  LogPosition synced;
};

// Nothing if the set of segments changed meanwhile.
Result<std::optional<Held>> try_to_hold(Folder& folder) {
  const auto bases = list_segments(folder);
  ESCROW_TRY(bases);
  if (bases->empty()) return fail(Fault::kNotFound, "{} holds no log", folder.path_of(""));
  const auto gone = [](const Result<Scanner>& segment) {
    return !segment && segment.error().fault == Fault::kNotFound;
  };
  auto first = Scanner::open(folder, bases->front(), OpenMode::kRead);
  if (gone(first)) return std::optional<Held>();
  ESCROW_TRY(first);
  const auto salt = first->header();
  ESCROW_TRY(salt);
  // The witness is read first, so that each file is at least that long when it is opened.
  Held held{.salt = *salt, .synced = Witness::read(folder, *salt)};
  for (const LogPosition base : *bases) {
    auto segment = Scanner::open(folder, base, OpenMode::kRead);
    if (gone(segment)) return std::optional<Held>();
    ESCROW_TRY(segment);
    held.segments.push_back(std::move(*segment));
  }
  const auto again = list_segments(folder);
  ESCROW_TRY(again);
  return *again == *bases ? std::optional(std::move(held)) : std::nullopt;
}

Result<Held> hold(Folder& folder) {
  for (int attempt = 0; attempt < kHoldAttempts; ++attempt) {
    auto held = try_to_hold(folder);
    ESCROW_TRY(held);
    if (*held) return std::move(**held);
  }
  return fail(Fault::kConflict, "the segments in {} change faster than they can be opened", folder.path_of(""));
}

// Copies all but the record that closes the segment. Returns where the next segment starts, or zero if it is open.
Result<LogPosition> copy_records(Scanner& segment, Salt salt, Draft& draft, LogPosition& position, Copied& copied) {
  if (const auto header = segment.header(); !header && header.error().fault != Fault::kCorrupt) return header.error();
  for (position = segment.base();;) {
    const auto record = segment.record_at(position, salt);
    ESCROW_TRY(record);
    if (!*record) return LogPosition();
    position = position_after(**record);
    if ((*record)->type == kSegmentEnd) return LogPosition(page_ceiling(position.value));
    draft.copy(**record);
    copied.records += (*record)->type >= kFirstUserType ? 1 : 0;
    copied.bytes += (*record)->size();
  }
}

}  // namespace

Result<Copied> back_up(Folder& source, Folder& target) {
  auto held = hold(source);
  ESCROW_TRY(held);
  ESCROW_TRY(target.open(kUnfinishedBackup, OpenMode::kWrite));
  ESCROW_TRY(target.sync());

  Copied copied;
  std::deque<Scanner>& left = held->segments;
  for (bool more = true; more; ++copied.segments) {
    Scanner segment = std::move(left.front());
    left.pop_front();
    Draft draft(target, segment_name(segment.base()), held->salt, segment.base());
    LogPosition position;
    const auto next = copy_records(segment, held->salt, draft, position, copied);
    ESCROW_TRY(next);
    more = *next && !left.empty();
    if (more ? left.front().base() != *next : *next && *next < held->synced) {
      return damage(source, *next, *next, "the file is missing");
    }
    // The writer creates a segment before it closes the one before.
    if (!*next && (position < held->synced || left.size() > 1)) {
      return damage(source, segment.base(), position, "no valid record, although it had been synced");
    }
    if (more) draft.close(*next);
    ESCROW_TRY(draft.finish());
    if (more) continue;
    const Witness witness(target, held->salt);
    ESCROW_TRY(witness.note(draft.end()));
    ESCROW_TRY(witness.sync());
  }
  ESCROW_TRY(target.sync());
  ESCROW_TRY(target.remove(kUnfinishedBackup));
  ESCROW_TRY(target.sync());
  return copied;
}

}  // namespace escrow::log
