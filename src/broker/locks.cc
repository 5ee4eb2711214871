#include "broker/locks.h"

#include <algorithm>

#include "broker/limits.h"

namespace escrow::broker {
namespace {

constexpr std::chrono::seconds kLease{60};
constexpr std::chrono::seconds kTrusted{30};

}  // namespace

bool Locks::expired(const store::Group& group, QueueKey queue) const {
  const auto renewed = renewed_.find({group.config.name, queue});
  return context_.now > (renewed == renewed_.end() ? started_ + kTrusted : renewed->second + kLease);
}

Status Locks::acquire(std::string_view name, const std::string& client, std::vector<QueueKey>& queues) {
  ESCROW_TRY(limits::check_client_id(client));
  const auto found = groups_.use(name);
  ESCROW_TRY(found);
  const store::Group& group = **found;
  std::erase_if(queues, [&](QueueKey queue) {
    const auto holder = group.locks.find(queue);
    return holder != group.locks.end() && holder->second != client && !expired(group, queue);
  });
  for (const QueueKey queue : queues) {
    renewed_[{group.config.name, queue}] = context_.now;
    if (const auto holder = group.locks.find(queue); holder == group.locks.end() || holder->second != client) {
      context_.store.append(store::LocksSet{group.config.name, {{queue, client}}});
    }
  }
  return {};
}

void Locks::release(std::string_view name, std::string_view client, const std::vector<QueueKey>& queues) {
  const store::Group* group = groups_.find(name);
  if (group == nullptr) return;
  // The next holder starts from the offset, which must not be lost while the release survives.
  context_.store.log_offsets();
  for (const QueueKey queue : queues) {
    const auto holder = group->locks.find(queue);
    if (holder == group->locks.end() || holder->second != client) continue;
    context_.store.append(store::LocksSet{group->config.name, {{queue, ""}}});
    renewed_.erase({group->config.name, queue});
  }
}

bool Locks::any_held(const store::Group& group) const {
  return std::ranges::any_of(group.locks, [&](const auto& lock) { return !expired(group, lock.first); });
}

}  // namespace escrow::broker
