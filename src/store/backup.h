#pragma once

#include <vector>

#include "log/backup.h"

namespace escrow::store {

// Learns from a log's records, in their order, where it has to begin.
class RetainedStart {
 public:
  // A replica that joined late holds nothing before `joined_at`.
  explicit RetainedStart(LogPosition joined_at) : joined_at_(joined_at) {}

  void note(const log::Record& record);
  // Fails if the log in `folder`, whose oldest segment is `first`, begins later.
  [[nodiscard]] Status check(const Folder& folder, LogPosition first) const;
  // Such a replica's log cannot stand alone until it has the records that restate what came before.
  [[nodiscard]] bool is_catching_up() const { return start_ < joined_at_; }

 private:
  LogPosition joined_at_;
  LogPosition start_;
};

struct Transfer {
  Folder& source;
  Folder& target;
  LogPosition joined_at;
};

// Copies each log into its empty target, as `log::copy_log` does. No broker starts from any of the copies until all are
// whole. The copy of a replica's log is a single node's.
Result<log::Copied> back_up(const std::vector<Transfer>& logs);

}  // namespace escrow::store
