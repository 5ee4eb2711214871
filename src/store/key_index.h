#pragma once

#include <deque>
#include <string_view>

#include "base/hash.h"
#include "base/properties.h"
#include "store/flat_array.h"

namespace escrow::store {

inline std::uint32_t key_hash(std::string_view key) { return static_cast<std::uint32_t>(hash64(key)); }

// Retries and dead letters are also indexed by the delivery that first failed.
inline std::uint32_t origin_hash(MessageId origin) {
  return key_hash({reinterpret_cast<const char*>(&origin), sizeof origin});
}

// Calls `visit(key)` for each key in the value of the property KEYS.
template <class Visit>
void for_each_business_key(std::string_view keys, Visit visit) {
  while (!keys.empty()) {
    const std::string_view key = keys.substr(0, keys.find(' '));
    if (!key.empty()) visit(key);
    keys.remove_prefix(std::min(keys.size(), key.size() + 1));
  }
}

// Calls `visit(key)` for a message's unique key and each of its business keys.
template <class Visit>
void for_each_key(std::string_view packed, Visit visit) {
  properties::for_each(packed, [&](std::string_view name, std::string_view value) {
    if (name == properties::kUniqueKey) visit(value);
    if (name == properties::kKeys) for_each_business_key(value, visit);
  });
}

// From the hash of a key to the records that may have it. Adding is an append to memory; every 131,072 keys become a
// run on disk, grouped by hash, of which a look-up reads a page or two.
class KeyIndex {
 public:
  explicit KeyIndex(PageFile& pages) : pages_(pages) {}

  void add(std::uint32_t hash, LogPosition record);
  void trim(LogPosition start);

  // A look-up goes back in steps, so that each reads a bounded number of pages. It starts with `before` at the end of
  // the log. `step` appends records below it, newest first, and returns the next `before`, or zero at the end.
  [[nodiscard]] ColdPages cold(std::uint32_t hash, LogPosition before) const;
  LogPosition step(std::uint32_t hash, LogPosition before, std::vector<LogPosition>& found) const;

  static void fields(auto& self, auto& io) { io(self.entries_, self.end_, self.runs_, self.base_, self.fresh_); }

 private:
  struct Entry {
    std::uint32_t hash = 0;
    std::uint32_t distance = 0;  // From the run's base to the record.

    static void fields(auto& self, auto& io) { io(self.hash, self.distance); }
  };
  struct Run {
    LogPosition base;
    LogPosition last;
    std::uint64_t first_entry = 0;
    std::vector<std::uint32_t> starts;  // Of each group of hashes, and the end of the last.

    static void fields(auto& self, auto& io) { io(self.base, self.last, self.first_entry, self.starts); }
  };

  void seal_run();
  // Calls `visit(run, begin, end)` with the entries to look at in each run of one step.
  template <class Visit>
  LogPosition visit_step(std::uint32_t hash, LogPosition before, Visit visit) const;

  PageFile& pages_;
  FlatArray<Entry> entries_;
  std::uint64_t end_ = 0;
  std::deque<Run> runs_;
  LogPosition base_;
  std::vector<Entry> fresh_;
};

}  // namespace escrow::store
