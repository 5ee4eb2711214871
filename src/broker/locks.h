#pragma once

#include <map>

#include "broker/groups.h"

namespace escrow::broker {

// Queue locks for orderly consumers. A holder trusts its lock for 30 s without asking, so who holds what is logged,
// and a lock outlives both its connection and a restart.
class Locks {
 public:
  Locks(Context& context, Groups& groups) : context_(context), groups_(groups), started_(context.now) {}

  // Takes or renews what it can, and leaves in `queues` those that the client now holds.
  Status acquire(std::string_view group, const std::string& client, std::vector<QueueKey>& queues);
  void release(std::string_view group, std::string_view client, const std::vector<QueueKey>& queues);
  [[nodiscard]] bool any_held(const store::Group& group) const;

 private:
  [[nodiscard]] bool expired(const store::Group& group, QueueKey queue) const;

  Context& context_;
  Groups& groups_;
  const Timestamp started_;
  std::map<std::pair<std::string, QueueKey>, Timestamp> renewed_;
};

}  // namespace escrow::broker
