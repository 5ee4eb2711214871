#include "log/run.h"

#include "log/scanner.h"

namespace escrow::log {

Run run_in(std::string_view bytes, LogPosition position, std::size_t enough, std::optional<Salt> salt) {
  Run run{.next = position};
  while (run.size < std::min(enough, bytes.size()) && run.next.value == position.value + run.size) {
    const std::string_view rest = bytes.substr(run.size);
    const auto record = salt ? verified_record(rest, *salt, run.next) : trusted_record(rest.data(), run.next);
    if (!record) break;
    run = {run.size + record->size(), position_of_next(*record)};
  }
  return run;
}

Result<StoredRun> read_run(Folder& folder, Salt salt, LogPosition segment, LogPosition position, std::size_t enough) {
  auto file = Scanner::open(folder, segment, OpenMode::kRead);
  if (!file && file.error().fault == Fault::kNotFound) return StoredRun{.next = position};
  ESCROW_TRY(file);
  auto bytes = file->at(position, enough);
  ESCROW_TRY(bytes);
  if (bytes->size() >= kRecordHeaderSize) bytes = file->at(position, claimed_size(bytes->data()));
  ESCROW_TRY(bytes);
  const Run run = run_in(*bytes, position, enough, salt);
  return StoredRun{std::string(bytes->substr(0, run.size)), run.next};
}

}  // namespace escrow::log
