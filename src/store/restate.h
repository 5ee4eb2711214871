#pragma once

#include "store/state.h"

namespace escrow::store {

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
    if (!group.locks.empty()) append(LocksSet{name, {group.locks.begin(), group.locks.end()}});
    std::vector<LeasesSet> windows;
    windows.reserve(group.windows.size());
    for (const auto& [queue, window] : group.windows) {
      windows.push_back({name, queue, window.next, true, {window.leases.begin(), window.leases.end()}});
    }
    for (LeasesSet& window : windows) append(std::move(window));
  }
}

}  // namespace escrow::store
