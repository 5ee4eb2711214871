#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>

#include <deque>
#include <map>
#include <string>

#include "store/flat_array.h"
#include "store/id_set.h"
#include "store/records.h"

namespace escrow::store {

struct Queue {
  FlatArray<QueueEntry> entries;
  QueueOffset begin = 0;
  QueueOffset end = 0;      // Of what has been appended.
  QueueOffset visible = 0;  // Of what has settled. Consumers see no further.
  Timestamp newest;
  IdSet<Id<Queue>> discarded;  // Offsets past `begin`.
  bool growing = false;        // Scratch space for Store::reveal.

  [[nodiscard]] QueueOffset size() const { return visible - begin - static_cast<QueueOffset>(discarded.size()); }
  // Moves `begin` forward to `offset`, and on past the discarded entries there.
  void advance_begin(QueueOffset offset);

  static void fields(auto& self, auto& io) { io(self.entries, self.begin, self.end, self.newest, self.discarded); }
};

struct Topic {
  TopicConfig config;
  std::vector<Queue> queues;  // Never fewer than are configured, or than ever held a message.

  [[nodiscard]] std::vector<QueueKey> keys() const;
  static void fields(auto& self, auto& io) { io(self.config, self.queues); }
};

template <class T>
using ByName = std::map<std::string, T, std::less<>>;

// The stretch of a queue in which a group has leases. There is none without.
struct Window {
  QueueOffset next = 0;
  absl::btree_map<QueueOffset, Lease> leases;

  [[nodiscard]] const Lease* find(QueueOffset offset) const;
  static void fields(auto& self, auto& io) { io(self.next, self.leases); }
};

// A consumer group.
struct Group {
  GroupConfig config;
  ByName<Subscription> subscriptions;  // By topic.
  std::vector<std::string> members;    // Client ids, as last known.
  absl::btree_map<QueueKey, QueueOffset> offsets;
  absl::btree_map<QueueKey, std::string> locks;
  std::map<QueueKey, Window> windows;

  [[nodiscard]] const Window* window(QueueKey queue) const;
  [[nodiscard]] const Lease* lease(QueueKey queue, QueueOffset offset) const;
  [[nodiscard]] bool has_consumed(QueueKey queue, QueueOffset offset) const;
  static void fields(auto& self, auto& io) {
    io(self.config, self.subscriptions, self.members, self.offsets, self.locks, self.windows);
  }
};

// A hash map that is looked up by std::string_view, which Debian's Abseil does not take as its own string_view.
struct TextHash {
  using is_transparent = void;  // NOLINT(readability-identifier-naming): the containers' hook.
  std::size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
};
template <class T>
using TextMap = absl::flat_hash_map<std::string, T, TextHash, std::equal_to<>>;

// Topics and groups. A record may mention one whose definition was trimmed from the log and comes again later, so
// each is made on first mention.
class Catalog {
 public:
  // Deleted ones included. The address of a topic or group stays valid until the group is deleted.
  [[nodiscard]] const Topic* topic(std::string_view name) const;
  [[nodiscard]] const Topic& topic(TopicId id) const { return topics_[id.value - 1]; }
  [[nodiscard]] const std::deque<Topic>& topics() const { return topics_; }
  [[nodiscard]] TopicId next_topic_id() const { return TopicId(static_cast<std::uint32_t>(topics_.size() + 1)); }
  [[nodiscard]] const Queue& queue(QueueKey key) const { return topic(key.topic).queues[key.queue]; }
  [[nodiscard]] const Group* group(std::string_view name) const;
  [[nodiscard]] const ByName<Group>& groups() const { return groups_; }

  Queue& queue_to_change(QueueKey key);
  // Empties the queue, and has every group forget it.
  void restart_queue(QueueKey key, PageFile& pages);
  Group& group_to_change(std::string_view name);
  void apply(const TopicConfig& config, PageFile& pages);
  void apply(const GroupConfig& config);
  void apply(const Subscription& subscription);
  void apply(const MembersSet& members);
  void apply(const OffsetsSet& offsets);
  void apply(const LocksSet& locks);
  void apply(const LeasesSet& change);

  // After recovery, when all that was replayed is durable.
  void make_all_visible();

  static void fields(auto& self, auto& io) { io(self.topics_, self.ids_, self.groups_); }

 private:
  Topic& topic_to_change(TopicId id);

  std::deque<Topic> topics_;
  TextMap<TopicId> ids_;
  ByName<Group> groups_;
};

}  // namespace escrow::store
