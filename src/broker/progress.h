#pragma once

#include <map>
#include <optional>
#include <set>

#include "broker/members.h"

namespace escrow::broker {

struct Reset {
  std::string_view group;
  std::string_view topic;
  std::optional<std::int64_t> queue;  // All, if none.
  std::optional<QueueOffset> offset;  // If not given, it is found by `time`.
  Timestamp time;
  bool may_skip = true;  // Otherwise offsets only move back.
};

// Consumers' commits, and an operator's resets, which must win over them. A running consumer has its position in
// memory, so after a reset its commits are ignored until a pull has told it the new one.
class Progress {
 public:
  Progress(Context& context, Topics& topics, Groups& groups, const Members& members)
      : context_(context), topics_(topics), groups_(groups), members_(members) {}

  Status commit(std::string_view group, std::string_view topic, std::int64_t queue, QueueOffset offset);
  void commit(const store::Group& group, QueueKey queue, QueueOffset offset);

  using Offsets = std::vector<std::pair<QueueKey, QueueOffset>>;
  Result<Offsets> reset(const Reset& request);
  // The offset that this pull must be sent to instead of its own, once.
  std::optional<QueueOffset> take_reset(const store::Group& group, QueueKey queue, ConnectionId connection);
  // The queues that were reset since the last call.
  std::vector<QueueKey> take_news() { return std::exchange(news_, {}); }

 private:
  struct Pending {
    QueueOffset offset = 0;
    std::set<ConnectionId> broadcasters;  // Each keeps its own position, and is told in turn.
  };
  using Resets = std::map<std::pair<std::string, QueueKey>, Pending>;

  Resets::iterator find_pending(const store::Group& group, QueueKey queue);

  Context& context_;
  Topics& topics_;
  Groups& groups_;
  const Members& members_;
  Resets pending_;
  std::vector<QueueKey> news_;
};

}  // namespace escrow::broker
