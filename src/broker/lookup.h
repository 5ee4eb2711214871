#pragma once

#include <functional>
#include <memory>

#include "broker/context.h"

namespace escrow::broker {

struct KeyQuery {
  std::string topic;
  std::string key;
  bool unique_key_only = false;
  Timestamp from;
  Timestamp to;
  std::size_t max_messages = 0;
};

// Whether that is its unique key, or one of its business keys.
bool has_key(const Content& content, std::string_view wanted);

// Finds stored messages. It shows what a consumer could see, and delayed messages that are still waiting (at offset
// -1). Of the transactions that are not committed it shows only the parked ones, and only by id: mqadmin's client reads
// one before it resumes its checks.
class Lookup {
 public:
  explicit Lookup(Context& context) : context_(context) {}

  // `id` is that of a delivery, or the one that the send returned.
  using Found = std::function<void(const Result<Message>&)>;
  void by_id(MessageId id, Found done, bool indexed = false);

  // Calls `each` for the matches, newest first, until it returns false. Then `done`, which has kUnavailable
  // if all open searches together have found more than limits::kSearchBytes.
  void by_key(KeyQuery query, std::function<bool(const Message&)> each, std::function<void(Status)> done);

  // Where a timer that is no longer waiting entered its queue, unless it was recalled or has expired.
  [[nodiscard]] std::optional<QueueOffset> offset_of_fired(const store::Timer& timer) const;

 private:
  struct Search;

  void follow(const store::MessageRecord& record, const Found& done);
  void find_fired(const store::MessageRecord& timer, const Found& done);
  void load(const store::QueueEntry& entry, QueueOffset offset, const Found& done);
  void next_candidate(const std::shared_ptr<Search>& search);
  void finish(Search& search, const Status& status);

  Context& context_;
  std::size_t search_bytes_ = 0;
};

}  // namespace escrow::broker
