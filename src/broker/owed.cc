#include "broker/owed.h"

#include <algorithm>

#include "broker/names.h"

namespace escrow::broker {

Owed::Owed(Context& context) : context_(context) {
  store::TextMap<Creditors> creditors;
  for (const auto& [name, group] : context.catalog().groups()) {
    if (group.config.deleted) continue;
    const std::string retries = names::retry_topic(name);
    creditors[retries].push_back(&group);
    for (const auto& [topic, subscription] : group.subscriptions) {
      if (!subscription.broadcast && topic != retries) creditors[topic].push_back(&group);
    }
  }
  for (const store::Topic& topic : context.catalog().topics()) {
    for (const QueueKey key : topic.keys()) {
      if (topic.queues[key.queue].end > 0) first_owed_.emplace_back(key, first_owed(key, creditors[topic.config.name]));
    }
  }
}

QueueOffset Owed::first_owed(QueueKey key, const Creditors& creditors) {
  const store::TopicConfig& topic = context_.catalog().topic(key.topic).config;
  const store::Queue& queue = context_.catalog().queue(key);
  // Replies were pushed when they came.
  if (topic.name == names::kTraceTopic || topic.name == names::reply_topic(context_.config.cluster_name)) {
    return queue.visible;
  }
  // The operator finds parked transactions in this list, so it goes back as far as the oldest of them: by
  // position, since the clock may have been set back.
  if (topic.name == names::kParkedTopic) {
    const TxnId oldest = context_.store.txns().parked().next_after({});
    if (!oldest) return queue.visible;
    const LogPosition half(context_.store.txns().get(oldest).half().value);
    return std::min(queue.visible, first_published_at(key, queue.begin, half));
  }

  QueueOffset first = queue.visible;
  if (names::is_dead_topic(topic.name)) {
    first = queue.begin;
  } else if (!topic.subscribed && creditors.empty()) {
    first = context_.store.first_at(key, context_.now - context_.config.retention);
  }
  if (first < queue.visible) unconsumed_["topic " + topic.name] += queue.visible - first;
  for (const store::Group* group : creditors) {
    const auto offset = group->offsets.find(key);
    const QueueOffset next = offset == group->offsets.end() ? queue.begin : std::max(offset->second, queue.begin);
    unconsumed_["group " + group->config.name] += queue.visible - next;
    first = std::min(first, next);
  }
  if (context_.config.hard_retention > Millis(0)) {
    first = std::max(first, context_.store.first_at(key, context_.now - context_.config.hard_retention));
  }
  return first;
}

QueueOffset Owed::first_published_at(QueueKey key, QueueOffset from, LogPosition position) const {
  const QueueOffset end = context_.catalog().queue(key).end;
  const auto is_before = [&](QueueOffset offset) {
    return context_.store.entry(key, offset).id.value < position.value;
  };
  return from == end || !is_before(from) ? from : store::first_not(from, end, is_before);
}

std::vector<Debt> Owed::debts_before(LogPosition position) const {
  std::vector<Debt> debts;
  for (const auto& [key, first] : first_owed_) {
    context_.store.visit_entries_before(key, first, position, [&](QueueOffset offset, const store::QueueEntry& entry) {
      debts.push_back({entry.id, entry.delivery.body_ref(), entry.delivery.key(), offset});
    });
  }
  context_.store.txns().visit_open_before(position, [&](TxnId id, const store::Txn& txn) {
    debts.push_back({.id = txn.half(), .body = txn.delivery.body_ref(), .txn = id});
  });
  context_.store.timers().visit_waiting_before(position, [&](const store::Timer& timer) {
    debts.push_back({.id = timer.delivery.origin, .body = timer.delivery.body_ref(), .timer = timer});
  });
  std::ranges::sort(debts, {}, &Debt::id);
  return debts;
}

std::uint64_t Owed::count_before(LogPosition position) const {
  std::uint64_t count = context_.store.txns().open().size() + context_.store.timers().waiting().size();
  for (const auto& [key, first] : first_owed_) {
    count += static_cast<std::uint64_t>(first_published_at(key, first, position) - first);
  }
  return count;
}

std::vector<store::Trimmed::Bounds> Owed::bounds_from(LogPosition position) const {
  std::vector<store::Trimmed::Bounds> bounds;
  bounds.reserve(first_owed_.size());
  for (const auto& [key, first] : first_owed_) {
    const store::Queue& queue = context_.catalog().queue(key);
    bounds.push_back({key, std::min(first, first_published_at(key, queue.begin, position)), queue.end});
  }
  return bounds;
}

std::string Owed::largest_creditor() const {
  const auto most = std::ranges::max_element(unconsumed_, {}, [](const auto& holder) { return holder.second; });
  if (most == unconsumed_.end() || most->second == 0) return {};
  return fmt::format("{} has {} messages waiting", most->first, most->second);
}

}  // namespace escrow::broker
