#pragma once

#include "store/state.h"

namespace escrow::store {

// A group may lock a million queues, each under a client id of a kibibyte.
constexpr std::size_t kLocksPerRecord = 1024;

// Passes `append` the records that say all that the catalog holds, apart from queue entries and their bounds.
// `append` may apply them to `state`.
template <class Append>
void restate_catalog(State& state, Append append) {
  for (const Topic& topic : state.catalog.topics()) {
    append(topic.config);
    for (const QueueKey key : topic.keys()) {
      const Queue& queue = topic.queues[key.queue];
      for (auto next = queue.discarded.next_after({}); next; next = queue.discarded.next_after(next)) {
        const QueueEntry emptied = queue.entries.get(state.pages, next.value);
        append(Discarded{key, static_cast<QueueOffset>(next.value), emptied.id, emptied.time});
      }
    }
  }
  for (const auto& [name, group] : state.catalog.groups()) {
    append(group.config);
    for (const auto& [topic, subscription] : group.subscriptions) append(subscription);
    if (!group.members.empty()) append(MembersSet{name, group.members});
    if (!group.offsets.empty()) append(OffsetsSet{name, {group.offsets.begin(), group.offsets.end()}});
    for (auto lock = group.locks.begin(); lock != group.locks.end();) {
      LocksSet some{name};
      while (lock != group.locks.end() && some.holders.size() < kLocksPerRecord) some.holders.emplace_back(*lock++);
      append(std::move(some));  // It adds and removes no lock, so the iterator stays valid.
    }
    std::vector<LeasesSet> windows;
    windows.reserve(group.windows.size());
    for (const auto& [queue, window] : group.windows) {
      windows.push_back({name, queue, window.next, true, {window.leases.begin(), window.leases.end()}});
    }
    for (LeasesSet& window : windows) append(std::move(window));
  }
}

}  // namespace escrow::store
