#pragma once

#include "log/format.h"

namespace escrow::log {

// A small file that says how far the log has been synced. A log that has lost its end cannot tell that by itself.
//
// It is written after the sync, so it may lag and never leads. Any thread may use it.
class Witness {
 public:
  Witness(Folder& folder, Salt salt);

  Status note(LogPosition synced) const;
  Status sync() const;

  static bool exists(Folder& folder);
  static Status remove(Folder& folder);
  // Zero if the file is missing, damaged or of another log.
  static LogPosition read(Folder& folder, Salt salt);

 private:
  Result<std::shared_ptr<File>> file_;
  Salt salt_;
};

}  // namespace escrow::log
