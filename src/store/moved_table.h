#pragma once

#include <deque>

#include "store/flat_array.h"

namespace escrow::store {

// Where records that were carried forward are now, by their original id.
//
// Retention carries records in the order of their ids, so the table is a series of sorted runs.
class MovedTable {
 public:
  explicit MovedTable(PageFile& pages) : pages_(pages) {}

  void add(MessageId id, LogPosition position);
  [[nodiscard]] LogPosition find(MessageId id) const;  // The newest copy, or zero.
  void trim(LogPosition start);

  static void fields(auto& self, auto& io) { io(self.entries_, self.end_, self.runs_); }

 private:
  struct Entry {
    MessageId id;
    LogPosition position;
  };
  struct Run {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    MessageId lowest;
    MessageId highest;
    LogPosition last_position;

    static void fields(auto& self, auto& io) {
      io(self.begin, self.end, self.lowest, self.highest, self.last_position);
    }
  };

  PageFile& pages_;
  FlatArray<Entry> entries_;
  std::uint64_t end_ = 0;
  std::deque<Run> runs_;
};

}  // namespace escrow::store
