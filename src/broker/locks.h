#pragma once

#include <map>

#include "broker/groups.h"

namespace escrow::broker {

// Queue locks for orderly consumers. A holder trusts its lock for 30 s without asking, so who holds what is logged,
// and a lock outlives both its connection and a restart.
class Locks {
 public:
  Locks(Context& context, Groups& groups);

  // Takes or renews what it can, and leaves in `queues` those that the client now holds. Past limits::kLocks it
  // only renews and takes over, and fails if that leaves nothing.
  Status acquire(std::string_view group, const std::string& client, std::vector<QueueKey>& queues);
  void release(std::string_view group, std::string_view client, const std::vector<QueueKey>& queues);
  [[nodiscard]] bool any_held(const store::Group& group) const;

 private:
  [[nodiscard]] bool expired(const store::Group& group, QueueKey queue) const;
  bool has_room();
  void release_expired();

  Context& context_;
  Groups& groups_;
  // When each lock ends. Those that have, or whose group or topic is gone, stay until their room is needed.
  std::map<std::pair<std::string, QueueKey>, Timestamp> ends_;
  Timestamp swept_at_;
};

}  // namespace escrow::broker
