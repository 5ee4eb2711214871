#include "store/backup.h"

#include <ranges>

#include "store/record_codec.h"

namespace escrow::store {

void RetainedStart::note(const log::Record& record) {
  if (static_cast<Type>(record.type) != Type::kTrimmed) return;
  if (const auto trimmed = decode<Trimmed>(record)) start_ = trimmed->fact.start;
}

Status RetainedStart::check(const Folder& folder, LogPosition first) const {
  const LogPosition needed = std::max(start_, joined_at_);
  if (needed < first) return log::damage(folder, needed, needed, "the file is missing");
  return {};
}

Result<log::Copied> back_up(const std::vector<Transfer>& logs) {
  for (const Transfer& each : logs) ESCROW_TRY(log::begin_backup(each.target));
  log::Copied copied;
  for (const Transfer& each : logs) {
    RetainedStart retained(each.joined_at);
    const auto first =
        log::copy_log(each.source, each.target, [&](const log::Record& record) { retained.note(record); }, copied);
    ESCROW_TRY(first);
    ESCROW_TRY(retained.check(each.source, *first));
    if (retained.is_catching_up()) {
      return fail(Fault::kConflict, "the replica in {} is still catching up; back up one that is in sync",
                  each.source.path_of(""));
    }
  }
  for (const Transfer& each : std::views::reverse(logs)) ESCROW_TRY(log::finish_backup(each.target));
  return copied;
}

}  // namespace escrow::store
