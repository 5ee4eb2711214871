#include "broker/survey.h"

#include "broker/names.h"

namespace escrow::broker {

std::vector<QueueLag> lag_by_queue(const Broker& broker, const store::Group& group,
                                   const store::Subscription& subscription) {
  std::vector<QueueLag> lags;
  const store::Topic* topic = broker.topics.find(subscription.topic);
  if (topic == nullptr) return lags;
  for (const QueueKey key : topic->keys()) {
    const store::Queue& queue = topic->queues[key.queue];
    if (key.queue >= topic->config.read_queues && queue.size() == 0) continue;
    QueueLag& lag = lags.emplace_back(QueueLag{.queue = key.queue, .end = queue.visible});
    if (const auto stored = group.offsets.find(key); stored != group.offsets.end()) lag.offset = stored->second;
    if (const store::Window* window = group.window(key)) {
      lag.lag = queue.visible - std::max(window->next, queue.begin) + std::ssize(window->leases);
    } else if (!subscription.broadcast) {
      lag.lag = queue.visible - std::clamp(lag.offset.value_or(0), queue.begin, queue.visible);
    }
  }
  return lags;
}

QueueOffset lag_of(const Broker& broker, const store::Group& group, const store::Subscription& subscription) {
  QueueOffset total = 0;
  for (const QueueLag& queue : lag_by_queue(broker, group, subscription)) total += queue.lag;
  return total;
}

QueueOffset lag_of(const Broker& broker, const store::Group& group) {
  QueueOffset total = 0;
  for (const auto& [topic, subscription] : group.subscriptions) total += lag_of(broker, group, subscription);
  return total;
}

QueueOffset size_of(const store::Topic& topic) {
  QueueOffset total = 0;
  for (const store::Queue& queue : topic.queues) total += queue.size();
  return total;
}

store::ByName<QueueOffset> dead_letters_by_group(const Broker& broker) {
  store::ByName<QueueOffset> counts;
  for (const store::Topic& topic : broker.context.catalog().topics()) {
    if (topic.config.deleted || !names::is_dead_topic(topic.config.name)) continue;
    counts.emplace(names::group_of_dead_topic(topic.config.name), size_of(topic));
  }
  return counts;
}

std::vector<const store::Group*> application_groups(const Broker& broker) {
  std::vector<const store::Group*> groups;
  for (const auto& [name, group] : broker.context.catalog().groups()) {
    if (!group.config.deleted && !names::is_tool_group(name)) groups.push_back(&group);
  }
  return groups;
}

bool is_internal(const Broker& broker, std::string_view topic) {
  return names::is_retry_topic(topic) || names::is_dead_topic(topic) || broker.topics.is_system(topic);
}

Vitals vitals_of(const Broker& broker) {
  const Context& context = broker.context;
  const store::TxnTable& txns = context.store.txns();
  Vitals vitals{.time = context.now,
                .counters = context.counters,
                .pending = txns.pending_count(),
                .parked = txns.parked().size(),
                .held = txns.held().size(),
                .conflicted = txns.conflicted().size(),
                .timers = context.store.timers().waiting().size(),
                .connections = broker.clients.size(),
                .disk_used = context.store.bytes_used(),
                .disk_available = broker.disk.available(),
                .refusing = broker.disk.refusing() || context.store.log().out_of_space()};
  if (vitals.pending > 0) {
    vitals.oldest_pending = std::max(Millis(0), context.now - txns.get(txns.next_pending_after({})).stored_at);
  }
  for (const store::Group* group : application_groups(broker)) vitals.lag += lag_of(broker, *group);
  for (const auto& [group, count] : dead_letters_by_group(broker)) vitals.dead_letters += count;
  return vitals;
}

}  // namespace escrow::broker
