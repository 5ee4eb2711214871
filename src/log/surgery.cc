#include "log/surgery.h"

#include <ranges>

#include "log/recovery.h"
#include "log/run.h"
#include "log/scanner.h"
#include "log/witness.h"

namespace escrow::log {
namespace {

// A closed segment reaches up to the next, and a gap up to the record behind it.
Status pad(File& file, LogPosition segment, LogPosition next) {
  const auto size = file.size();
  ESCROW_TRY(size);
  const std::uint64_t needed = page_floor(next.value) - segment.value;
  if (*size < needed) ESCROW_TRY(file.allocate(needed));
  return file.sync();
}

}  // namespace

Status cut_back(Folder& folder, Salt salt, LogPosition position) {
  if (Witness::exists(folder)) {
    const Witness witness(folder, salt);
    if (Witness::read(folder, salt) > position) ESCROW_TRY(witness.note(position));
    ESCROW_TRY(witness.sync());  // An earlier try may have been killed just before this.
  }
  const auto segments = list_segments(folder);
  ESCROW_TRY(segments);
  for (const LogPosition base : std::views::reverse(*segments)) {
    if (base >= position) {
      ESCROW_TRY(folder.remove(segment_name(base)));
      continue;
    }
    auto last = Scanner::open(folder, base, OpenMode::kWrite);
    ESCROW_TRY(last);
    if (last->end() > position) ESCROW_TRY(last->file().truncate(position.value - base.value));
    ESCROW_TRY(last->file().sync());
    break;
  }
  return folder.sync();
}

Status begin_anew(Folder& folder, Salt salt, LogPosition base) {
  ESCROW_TRY(Witness::remove(folder));
  ESCROW_TRY(cut_back(folder, salt, LogPosition(0)));
  return create_log(folder, salt, base);
}

Result<std::optional<Flaw>> find_flaw(Folder& folder, Salt salt, Flaw from, std::optional<LogPosition> end) {
  const auto segments = list_segments(folder);
  ESCROW_TRY(segments);
  const auto flaw_unless = [&](bool past_the_end, Flaw flaw) {
    return past_the_end || (end && flaw.position >= *end) ? std::nullopt : std::optional(flaw);
  };
  const auto exists = [&](LogPosition base) { return std::ranges::binary_search(*segments, base); };
  if (!exists(from.segment)) return flaw_unless(false, {from.segment, from.segment});

  auto segment = Scanner::open(folder, from.segment, OpenMode::kRead);
  ESCROW_TRY(segment);
  for (;;) {
    const auto record = segment->record_at(from.position, salt);
    if (!record) return flaw_unless(false, from);  // A disk replaces a sector that it cannot read when it is written.
    if (!*record) break;
    if ((*record)->type == kSegmentEnd) {
      const LogPosition successor(page_ceiling((*record)->end().value));
      if (segment->end() < successor) return flaw_unless(false, from);
      return flaw_unless(exists(successor), {successor, successor});
    }
    from.position = position_after(**record);
  }
  if (end || from.segment != segments->back()) return flaw_unless(false, from);
  const auto remains = segment->remains(from.position, salt);
  ESCROW_TRY(remains);
  return flaw_unless(remains->end == from.position && Witness::read(folder, salt) <= from.position, from);
}

Result<bool> overlay(Folder& folder, Salt salt, Flaw flaw, std::string_view records, LogPosition limit,
                     std::optional<LogPosition> end) {
  if (limit <= flaw.position) return false;
  const Run run = run_in(records, flaw.position, limit.value - flaw.position.value, salt);
  if (run.size == 0) return false;
  const std::uint64_t untouched = end ? page_floor(end->value) : UINT64_MAX;
  if (flaw.position.value >= untouched) return true;
  const auto file = folder.open(segment_name(flaw.segment), OpenMode::kWrite);
  ESCROW_TRY(file);
  ESCROW_TRY((*file)->write(flaw.position.value - flaw.segment.value,
                            records.substr(0, std::min(run.size, untouched - flaw.position.value))));
  ESCROW_TRY(pad(**file, flaw.segment, LogPosition(std::min(run.next.value, untouched))));
  ESCROW_TRY(folder.sync());
  return true;
}

}  // namespace escrow::log
