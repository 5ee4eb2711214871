#pragma once

#include <map>

#include "etcd/gateway.h"

// The calls of etcd's API that the registry makes, in C++ types.
namespace escrow::etcd {

using Revision = std::int64_t;
using LeaseId = std::int64_t;

struct Entry {
  std::string value;
  Revision modified = 0;
  LeaseId lease = 0;

  bool operator==(const Entry&) const = default;
};
using Entries = std::map<std::string, Entry, std::less<>>;

// From `first` up to but not including `end`.
struct Range {
  std::string first;
  std::string end;

  // The keys that start with `folder`, which ends in a slash.
  static Range under(const std::string& folder) { return {folder, folder.substr(0, folder.size() - 1) + '0'}; }
};

struct Write {
  std::string key;
  std::optional<std::string> value;  // Nothing deletes the key.
  LeaseId lease = 0;
};

// Writes that are made together, and only if each key of `expected` was last modified at that revision (zero for a key
// that does not exist), and no key in `quiet` after `since`.
struct Change {
  std::vector<std::pair<std::string, Revision>> expected;
  std::vector<Write> writes;
  std::optional<Range> quiet;
  Revision since = 0;
};

// Never nested, because etcd promises no order among the operations of a transaction that holds another.
struct Transaction {
  std::vector<std::pair<std::string, std::string>> values;  // Unless these keys have these values, nothing is written.
  Change change;
  std::vector<Range> reads;  // Made in any case, after the writes.
};

struct Outcome {
  bool applied = false;
  Revision revision = 0;
  Entries entries;
};

// Linearizable, also if it only reads.
Result<Outcome> transact(Gateway& gateway, const Transaction& transaction);

// A range of any size as it was at that revision, read in pages.
Result<Entries> read_range(Gateway& gateway, Range range, Revision revision);

struct Event {
  std::string key;
  Entry entry;
  bool deleted = false;
};

// Hands over all events after that revision, in order and in whole revisions. Returns when the stream breaks, etcd
// cancels it (as it does if those revisions are compacted), or `receive` returns false.
void watch_range(Gateway& gateway, std::size_t member, const Range& range, Revision after,
                 const std::function<bool(const std::vector<Event>&)>& receive);

Result<LeaseId> grant_lease(Gateway& gateway, std::chrono::seconds life);
// False if it has lapsed.
Result<bool> renew_lease(Gateway& gateway, LeaseId lease);
Status revoke_lease(Gateway& gateway, LeaseId lease);

struct LeaseLife {
  std::chrono::seconds left;  // Rounded down.
  std::int64_t term = 0;      // etcd's. Each new leader of etcd extends all leases.
};
Result<LeaseLife> inspect_lease(Gateway& gateway, LeaseId lease);

}  // namespace escrow::etcd
