#include "broker/locks.h"

#include <algorithm>

#include "broker/limits.h"

namespace escrow::broker {
namespace {

constexpr std::chrono::seconds kLease{60};
constexpr std::chrono::seconds kTrusted{30};
constexpr std::chrono::seconds kLockSweepGap{1};

}  // namespace

Locks::Locks(Context& context, Groups& groups) : context_(context), groups_(groups) {
  for (const auto& [name, group] : context.catalog().groups()) {
    for (const auto& [queue, client] : group.locks)
      ends_.emplace_hint(ends_.end(), std::pair(name, queue), context.now + kTrusted);
  }
}

bool Locks::expired(const store::Group& group, QueueKey queue) const {
  const auto end = ends_.find({group.config.name, queue});
  return end == ends_.end() || context_.now > end->second;
}

bool Locks::has_room() {
  if (ends_.size() >= limits::kLocks && abs(context_.now - swept_at_) >= kLockSweepGap) release_expired();
  return ends_.size() < limits::kLocks;
}

void Locks::release_expired() {
  swept_at_ = context_.now;
  store::ByName<store::LocksSet> releases;
  std::erase_if(ends_, [&](const auto& lock) {
    if (context_.now <= lock.second) return false;
    const auto& [name, queue] = lock.first;
    if (const store::Group* group = groups_.find(name); group != nullptr && group->locks.contains(queue)) {
      releases[name].holders.emplace_back(queue, "");
    }
    return true;
  });
  for (auto& [name, release] : releases) {
    release.group = name;
    context_.store.append(std::move(release));
  }
}

Status Locks::acquire(std::string_view name, const std::string& client, std::vector<QueueKey>& queues) {
  ESCROW_TRY(limits::check_client_id(client));
  const auto found = groups_.use(name);
  ESCROW_TRY(found);
  const store::Group& group = **found;
  std::vector<QueueKey> held;
  bool full = false;
  for (const QueueKey queue : queues) {
    const auto holder = group.locks.find(queue);
    const bool is_own = holder != group.locks.end() && holder->second == client;
    if (!is_own && holder != group.locks.end() && !expired(group, queue)) continue;
    if (!ends_.contains({group.config.name, queue}) && !has_room()) {
      full = true;
      continue;
    }
    ends_[{group.config.name, queue}] = context_.now + kLease;
    if (!is_own) context_.store.append(store::LocksSet{group.config.name, {{queue, client}}});
    held.push_back(queue);
  }
  queues = std::move(held);
  if (full && queues.empty()) return fail(Fault::kForbidden, "the limit of {} queue locks is reached", limits::kLocks);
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
    ends_.erase({group->config.name, queue});
  }
}

bool Locks::any_held(const store::Group& group) const {
  return std::ranges::any_of(group.locks, [&](const auto& lock) { return !expired(group, lock.first); });
}

}  // namespace escrow::broker
