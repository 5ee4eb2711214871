#include "store/catalog.h"

namespace escrow::store {

void Queue::advance_begin(QueueOffset offset) {
  begin = std::max(begin, offset);
  for (Id<Queue> next; (next = discarded.next_after({})) && std::cmp_less_equal(next.value, begin);) {
    discarded.erase(next);
    if (std::cmp_equal(next.value, begin)) ++begin;
  }
}

std::vector<QueueKey> Topic::keys() const {
  std::vector<QueueKey> all(queues.size(), {config.id});
  for (std::size_t i = 0; i < all.size(); ++i) all[i].queue = static_cast<std::uint16_t>(i);
  return all;
}

const Lease* Window::find(QueueOffset offset) const {
  const auto found = leases.find(offset);
  return found == leases.end() ? nullptr : &found->second;
}

const Window* Group::window(QueueKey queue) const {
  const auto found = windows.find(queue);
  return found == windows.end() ? nullptr : &found->second;
}

const Lease* Group::lease(QueueKey queue, QueueOffset offset) const {
  const Window* open = window(queue);
  return open == nullptr ? nullptr : open->find(offset);
}

bool Group::has_consumed(QueueKey queue, QueueOffset offset) const {
  if (const Window* open = window(queue)) return offset < open->next && open->find(offset) == nullptr;
  const auto stored = offsets.find(queue);
  return stored != offsets.end() && offset < stored->second;
}

const Topic* Catalog::topic(std::string_view name) const {
  const auto found = ids_.find(name);
  return found == ids_.end() ? nullptr : &topic(found->second);
}

const Group* Catalog::group(std::string_view name) const {
  const auto found = groups_.find(name);
  return found == groups_.end() ? nullptr : &found->second;
}

Topic& Catalog::topic_to_change(TopicId id) {
  if (topics_.size() < id.value) topics_.resize(id.value);
  return topics_[id.value - 1];
}

Queue& Catalog::queue_to_change(QueueKey key) {
  std::vector<Queue>& queues = topic_to_change(key.topic).queues;
  if (queues.size() <= key.queue) queues.resize(key.queue + 1U);
  return queues[key.queue];
}

void Catalog::restart_queue(QueueKey key, PageFile& pages) {
  Queue& queue = queue_to_change(key);
  queue.entries.clear(pages);
  queue = {};
  for (auto& [name, group] : groups_) {
    group.offsets.erase(key);
    group.windows.erase(key);
  }
}

Group& Catalog::group_to_change(std::string_view name) {
  auto found = groups_.find(name);
  if (found == groups_.end()) found = groups_.emplace(name, Group{.config = {.name = std::string(name)}}).first;
  return found->second;
}

void Catalog::apply(const TopicConfig& config, PageFile& pages) {
  Topic& topic = topic_to_change(config.id);
  topic.config = config;
  ids_[config.name] = config.id;
  topic.queues.resize(std::max<std::size_t>({topic.queues.size(), config.read_queues, config.write_queues}));
  if (!config.deleted) return;

  for (Queue& queue : topic.queues) {
    queue.entries.clear(pages);
    queue = {};
  }
  for (auto& [name, group] : groups_) {
    const auto of_topic = [&](const auto& element) { return element.first.topic == config.id; };
    absl::erase_if(group.offsets, of_topic);
    absl::erase_if(group.locks, of_topic);
    std::erase_if(group.windows, of_topic);
    if (const auto found = group.subscriptions.find(config.name); found != group.subscriptions.end()) {
      found->second.first_ends.clear();
    }
  }
}

void Catalog::apply(const GroupConfig& config) {
  Group& group = group_to_change(config.name);
  if (!config.deleted) {
    group.config = config;
  } else if (config.keeps_offsets) {
    group = {.config = config, .offsets = std::move(group.offsets)};
  } else {
    groups_.erase(config.name);
  }
}

void Catalog::apply(const Subscription& subscription) {
  ByName<Subscription>& subscriptions = group_to_change(subscription.group).subscriptions;
  if (subscription.dropped) {
    subscriptions.erase(subscription.topic);
  } else {
    subscriptions[subscription.topic] = subscription;
  }
}

void Catalog::apply(const MembersSet& members) { group_to_change(members.group).members = members.clients; }

void Catalog::apply(const OffsetsSet& offsets) {
  Group& group = group_to_change(offsets.group);
  for (const auto& [queue, offset] : offsets.offsets) group.offsets[queue] = offset;
}

void Catalog::apply(const LocksSet& locks) {
  Group& group = group_to_change(locks.group);
  for (const auto& [queue, client] : locks.holders) {
    if (client.empty()) {
      group.locks.erase(queue);
    } else {
      group.locks[queue] = client;
    }
  }
}

void Catalog::apply(const LeasesSet& change) {
  Group& group = group_to_change(change.group);
  Window& window = group.windows[change.queue];
  if (change.whole) window.leases.clear();
  window.next = change.next;
  for (const auto& [offset, lease] : change.leases) window.leases.insert_or_assign(window.leases.end(), offset, lease);
  for (const QueueOffset offset : change.ended) window.leases.erase(offset);
  group.offsets[change.queue] = window.leases.empty() ? window.next : window.leases.begin()->first;
  if (window.leases.empty()) group.windows.erase(change.queue);
}

void Catalog::make_all_visible() {
  for (Topic& topic : topics_) {
    for (Queue& queue : topic.queues) queue.visible = queue.end;
  }
}

}  // namespace escrow::store
