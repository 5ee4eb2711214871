#include "log/recovery.h"

#include <algorithm>

#include "base/logging.h"
#include "base/whole_file.h"
#include "log/scanner.h"
#include "log/version.h"
#include "log/witness.h"

namespace escrow::log {
namespace {

Status keep_aside(Folder& folder, const std::string& name, std::string_view bytes) {
  auto aside = folder.open(name, OpenMode::kWrite);
  ESCROW_TRY(aside);
  const auto kept = (*aside)->size();  // An earlier crash may have torn the log at this very position.
  ESCROW_TRY(kept);
  ESCROW_TRY((*aside)->write(*kept, bytes));
  ESCROW_TRY((*aside)->sync());
  return folder.sync();
}

Status cut_tail(Folder& folder, Scanner& segment, LogPosition from, LogPosition to) {
  const std::string name = fmt::format("{:020}.cut", from.value);
  const std::size_t size = to.value - from.value;
  const auto bytes = segment.at(from, size);
  ESCROW_TRY(bytes);
  Status kept = keep_aside(folder, name, bytes->substr(0, size));
  // A full disk must not stop the start that lets consumers free it.
  if (!kept && kept.error().fault != Fault::kNoSpace) return kept;
  say::warning("cut {} bytes of an unfinished write from the end of the log, and {} {}", size,
               kept ? "kept them in" : "had no space to keep them in", folder.path_of(name));
  ESCROW_TRY(segment.file().truncate(from.value - segment.base().value));
  return segment.file().sync();
}

// The writer creates a segment before it closes the one before, so a crash can leave one that was never begun.
Status drop_unused_successor(Folder& folder, Survey& survey, LogPosition base, LogPosition end) {
  const LogPosition last = survey.segments.back();
  if (last == base) return {};
  if (survey.segments.end()[-2] == base) {
    auto successor = Scanner::open(folder, last, OpenMode::kDirect);
    ESCROW_TRY(successor);
    const auto remains = successor->remains(last, survey.salt);
    ESCROW_TRY(remains);
    if (remains->end == last) {
      survey.segments.pop_back();
      return folder.remove(segment_name(last));
    }
  }
  return damage(folder, base, end, "no valid record, although later segments exist");
}

Result<Recovered> finish(Folder& folder, Survey survey, Scanner& segment, LogPosition end) {
  const auto remains = segment.remains(end, survey.salt);
  ESCROW_TRY(remains);
  if (std::max(remains->synced, survey.synced) > end)
    return damage(folder, segment.base(), end, "no valid record, although it had been synced");
  ESCROW_TRY(drop_unused_successor(folder, survey, segment.base(), end));

  const auto page = segment.at(LogPosition(page_floor(end.value)), kPageSize);
  ESCROW_TRY(page);
  std::string last_page(page->substr(0, end.value % kPageSize));
  if (remains->end > end) ESCROW_TRY(cut_tail(folder, segment, end, remains->end));
  ESCROW_TRY(folder.sync());
  return Recovered{std::move(survey), end, std::move(last_page)};
}

Status check_reaches(const Folder& folder, const Scanner& segment, LogPosition next) {
  if (segment.end() >= next) return {};
  return damage(folder, segment.base(), segment.end(), "the file ends too early, or the next one is missing");
}

// Replays one segment and advances `position`. True if the segment was closed.
Result<bool> replay_segment(Folder& folder, Scanner& segment, Salt salt, LogPosition& position, const Replay& replay) {
  if (const auto header = segment.header(); header) {
    if (*header != salt) return damage(folder, segment.base(), segment.base(), "the segment belongs to another log");
  } else if (header.error().fault != Fault::kCorrupt || position != segment.base()) {
    return header.error();
  }
  if (position > segment.end()) return damage(folder, segment.base(), segment.end(), "the file ends too early");
  for (;;) {
    const auto record = segment.record_at(position, salt);
    ESCROW_TRY(record);
    if (!*record) return false;
    if ((*record)->type >= kFirstUserType) {
      if (const Status applied = replay(**record); !applied) {
        return damage(folder, segment.base(), position, applied.error().message);
      }
    }
    position = position_after(**record);
    if ((*record)->type == kSegmentEnd) return true;
  }
}

}  // namespace

// In one step, so that the first segment of a log always has a whole header to take the salt from.
Status create_log(Folder& folder, Salt salt, LogPosition base) {
  std::string header(kSegmentHeaderSize, '\0');
  write_record(header.data(), salt, base, kSegmentHeader, {segment_header_payload(salt)});
  return replace_file(folder, segment_name(base), {header});
}

Result<std::vector<LogPosition>> list_segments(Folder& folder) {
  const auto names = folder.list();
  ESCROW_TRY(names);
  std::vector<LogPosition> segments;
  for (const std::string& name : *names) {
    if (name == kUnfinishedRepair) {
      return fail(Fault::kCorrupt, "{} shows that a repair was interrupted; run `escrow store repair` again",
                  folder.path_of(name));
    }
    if (name == kUnfinishedBackup) {
      return fail(Fault::kCorrupt, "{} shows that this backup was never finished", folder.path_of(name));
    }
    if (const auto base = parse_segment_name(name)) segments.push_back(*base);
  }
  return segments;
}

Result<Survey> survey(Folder& folder, Salt new_salt) {
  ESCROW_TRY(check_version(folder));
  auto segments = list_segments(folder);
  ESCROW_TRY(segments);
  if (segments->empty()) {
    if (Witness::exists(folder)) {
      return fail(Fault::kCorrupt,
                  "every segment in {} is missing; restore the log, or delete the data folder to start afresh",
                  folder.path_of(""));
    }
    ESCROW_TRY(create_log(folder, new_salt, LogPosition(0)));
    return Survey{new_salt, {LogPosition(0)}};
  }
  Survey found{.segments = std::move(*segments)};
  for (std::size_t i = 0; i < found.segments.size(); ++i) {
    auto segment = Scanner::open(folder, found.segments[i], OpenMode::kDirect);
    ESCROW_TRY(segment);
    if (i == 0) {
      const auto salt = segment->header();
      ESCROW_TRY(salt);
      found.salt = *salt;
    }
    // The last two are left to `recover`, since a crash may have come between them.
    if (i + 2 < found.segments.size()) ESCROW_TRY(check_reaches(folder, *segment, found.segments[i + 1]));
  }
  found.synced = Witness::read(folder, found.salt);
  return found;
}

Result<Recovered> recover(Folder& folder, Survey survey, LogPosition from, const Replay& replay) {
  ESCROW_CHECK(from >= survey.segments.front());
  // Replay that begins in the last segment would never see the seam before it.
  if (survey.segments.size() > 1 && from > survey.segments.back()) {
    const auto previous = Scanner::open(folder, survey.segments.end()[-2], OpenMode::kDirect);
    ESCROW_TRY(previous);
    ESCROW_TRY(check_reaches(folder, *previous, survey.segments.back()));
  }
  LogPosition position = from;
  for (auto base = std::ranges::upper_bound(survey.segments, from) - 1;; ++base) {
    auto segment = Scanner::open(folder, *base, OpenMode::kDirect);
    ESCROW_TRY(segment);
    // After kill -9 the last write can be readable and still not on the disk.
    if (survey.segments.end() - base <= 2) ESCROW_TRY(segment->file().sync());
    const auto closed = replay_segment(folder, *segment, survey.salt, position, replay);
    ESCROW_TRY(closed);
    if (!*closed) return finish(folder, std::move(survey), *segment, position);

    position = LogPosition(page_ceiling(position.value));
    if (base + 1 == survey.segments.end() || base[1] != position) {
      return damage(folder, position, position, "the file is missing");
    }
  }
}

}  // namespace escrow::log
