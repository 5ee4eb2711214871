#pragma once

#include "log/format.h"

namespace escrow::log {

// Writes a whole segment in one go, for a repair or a backup. An error is kept until `finish`.
class Draft {
 public:
  Draft(Folder& folder, const std::string& name, Salt salt, LogPosition base);

  [[nodiscard]] LogPosition end() const { return end_; }

  void append(RecordType type, std::string_view payload);
  // Covers what lies before `position` with a gap, which takes no space on the disk.
  void skip_to(LogPosition position);
  // Keeps the record at its position.
  void copy(const Record& record);
  // Ends the segment so that the next one starts at `next`.
  void close(LogPosition next);

  // Makes the file durable, but not its name.
  Status finish();

 private:
  void flush();

  Result<std::shared_ptr<File>> file_;  // Or the first error.
  const Salt salt_;
  const LogPosition base_;
  LogPosition end_;
  Buffer unwritten_;  // The bytes just before `end_`.
};

}  // namespace escrow::log
