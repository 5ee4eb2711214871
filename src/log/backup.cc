#include "log/backup.h"

#include <deque>

#include "base/whole_file.h"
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
Result<LogPosition> copy_records(Scanner& segment, Salt salt, LogPosition& position,
                                 const std::function<void(const Record&)>& copy) {
  if (const auto header = segment.header(); !header && header.error().fault != Fault::kCorrupt) return header.error();
  for (position = segment.base();;) {
    const auto record = segment.record_at(position, salt);
    ESCROW_TRY(record);
    if (!*record) return LogPosition();
    position = position_after(**record);
    if ((*record)->type == kSegmentEnd) return LogPosition(page_ceiling(position.value));
    copy(**record);
  }
}

// Whether the log ended at `position` of `segment` when that was read, which found no record there. `held` has the
// segments after it.
Result<bool> was_the_end(Scanner& segment, LogPosition position, Held& held) {
  if (position < held.synced || held.segments.size() > 1) return false;
  const auto remains = segment.remains(position, held.salt);
  ESCROW_TRY(remains);
  // The writer creates a segment before it closes the one before, and begins it only afterwards.
  const auto is_newest = held.segments.empty() ? Result<bool>(true) : held.segments.front().is_blank();
  ESCROW_TRY(is_newest);
  if (*is_newest && remains->synced <= position) return true;
  // It is synced by now, so either the writer has gone on meanwhile and the record is there, or it is damaged.
  ESCROW_TRY(segment.refresh());
  const auto record = segment.record_at(position, held.salt);
  ESCROW_TRY(record);
  return record->has_value();
}

// For a closed segment that was the newest when it was opened. The writer created its successor before closing it, and
// retention deletes the older first.
bool is_missing(Folder& folder, LogPosition closed, LogPosition successor, LogPosition synced) {
  const auto exists = [&](LogPosition base) { return static_cast<bool>(Scanner::open(folder, base, OpenMode::kRead)); };
  return successor < synced || (!exists(successor) && exists(closed));
}

// Empty for a single node's log.
Result<std::string> read_replica_file(Folder& folder) {
  auto bytes = read_whole_file(folder, kReplicaFile);
  if (!bytes && bytes.error().fault == Fault::kNotFound) return std::string();
  return bytes;
}

Result<LogPosition> copy_segments(Folder& source, Folder& target, const std::function<void(const Record&)>& visit,
                                  Copied& copied) {
  auto held = hold(source);
  ESCROW_TRY(held);
  std::deque<Scanner>& left = held->segments;
  const LogPosition start = left.front().base();
  for (bool more = true; more; ++copied.segments) {
    Scanner segment = std::move(left.front());
    left.pop_front();
    Draft draft(target, segment_name(segment.base()), held->salt, segment.base());
    LogPosition position;
    const auto next = copy_records(segment, held->salt, position, [&](const Record& record) {
      draft.copy(record);
      copied.bytes += record.size();
      if (record.type < kFirstUserType) return;
      ++copied.records;
      visit(record);
    });
    ESCROW_TRY(next);
    more = *next && !left.empty();
    if (more ? left.front().base() != *next : *next && is_missing(source, segment.base(), *next, held->synced)) {
      return damage(source, *next, *next, "the file is missing");
    }
    if (!*next) {
      const auto ended = was_the_end(segment, position, *held);
      ESCROW_TRY(ended);
      if (!*ended) return damage(source, segment.base(), position, "no valid record, although it had been synced");
    }
    if (more) draft.close(*next);
    ESCROW_TRY(draft.finish());
    if (more) continue;
    const Witness witness(target, held->salt);
    ESCROW_TRY(witness.note(draft.end()));
    ESCROW_TRY(witness.sync());
  }
  ESCROW_TRY(target.sync());
  return start;
}

}  // namespace

Status begin_backup(Folder& target) {
  ESCROW_TRY(target.open(kUnfinishedBackup, OpenMode::kWrite));
  return target.sync();
}

Status finish_backup(Folder& target) {
  ESCROW_TRY(target.remove(kUnfinishedBackup));
  return target.sync();
}

Result<LogPosition> copy_log(Folder& source, Folder& target, const std::function<void(const Record&)>& visit,
                             Copied& copied) {
  const auto epochs = read_replica_file(source);
  ESCROW_TRY(epochs);
  auto start = copy_segments(source, target, visit, copied);
  // Under a new leader a replica cuts back its log and writes other records there, which must not be mixed with these.
  const auto epochs_now = read_replica_file(source);
  ESCROW_TRY(epochs_now);
  if (*epochs_now == *epochs) return start;
  return fail(Fault::kConflict, "the shard of {} changed its leader during the backup; make another",
              source.path_of(""));
}

}  // namespace escrow::log
