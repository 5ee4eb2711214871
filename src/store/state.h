#pragma once

#include <map>

#include "store/catalog.h"
#include "store/key_index.h"
#include "store/moved_table.h"
#include "store/timer_wheel.h"
#include "store/txn_table.h"

namespace escrow::store {

constexpr const char* kPagesName = "pages";

// Where a record landed, and the content that it ends with, if any.
struct Placed {
  log::RecordRef ref;
  LogPosition segment;
  const Content* content = nullptr;
};

// All that is derived from the log. Live traffic and recovery change it through the same `apply`.
struct State {
  State(std::shared_ptr<File> file, std::string path, std::uint32_t seed, std::size_t cache_pages)
      : pages(std::move(file), std::move(path), seed, cache_pages) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  // An empty one, on the page file of that folder.
  static Result<std::unique_ptr<State>> open(Folder& index, OpenMode mode, log::Salt salt, std::size_t cache_pages);

  // Each returns the id of the message, or of the record.
  MessageId apply(Published& fact, const Placed& at);
  MessageId apply(Prepared& fact, const Placed& at);
  MessageId apply(Scheduled& fact, const Placed& at);
  MessageId apply(const TxnChanged& fact, const Placed& at);
  MessageId apply(const TimerCancelled& fact, const Placed& at);
  MessageId apply(const Discarded& fact, const Placed& at);
  MessageId apply(const TopicConfig& fact, const Placed& at);
  MessageId apply(const Trimmed& fact, const Placed& at);
  template <class GroupFact>
    requires requires(Catalog catalog, GroupFact fact) { catalog.apply(fact); }
  MessageId apply(const GroupFact& fact, const Placed& at) {
    catalog.apply(fact);
    return MessageId(at.ref.position.value);
  }

  // Decodes a record from the log and applies it.
  Status replay(const log::Record& record, LogPosition segment);

  // For a replay, which needs to wait for no log: writes index pages once enough have changed.
  void spill();

  static void fields(auto& self, auto& io) {
    io(self.pages, self.catalog, self.txns, self.timers, self.keys, self.moved, self.start, self.newest_in_segment);
  }

  PageFile pages;
  Catalog catalog;
  TxnTable txns{pages};
  TimerWheel timers{pages};
  KeyIndex keys{pages};
  MovedTable moved{pages};
  LogPosition start;  // Of the log that is retained. Files before it may linger until the next checkpoint.
  std::map<LogPosition, Timestamp> newest_in_segment;

 private:
  void note_failure(const Delivery& delivery, const Placed& at);
  void note_message(MessageId id, Timestamp time, const Placed& at);
};

}  // namespace escrow::store
