#include "broker/fate.h"

#include "broker/names.h"
#include "broker/survey.h"

namespace escrow::broker {
namespace {

bool has_passed(const store::Group* group, QueueKey queue, QueueOffset offset) {
  return group != nullptr && offset >= 0 && group->has_consumed(queue, offset);
}

Fate after_failure(Broker& broker, const store::MessageRecord& failure) {
  const Context& context = broker.context;
  const QueueKey key = failure.delivery.key();
  const std::string& topic = context.catalog().topic(key.topic).config.name;
  Fate fate{.state = Fate::State::kRetrying, .attempts = failure.delivery.attempt};
  if (names::is_dead_topic(topic)) {
    fate.group = names::group_of_dead_topic(topic);
    const bool present = broker.retries.is_dead_letter(key, failure.offset, failure.id);
    fate.state = present ? Fate::State::kDead : Fate::State::kDiscarded;
    if (present) fate.dead_letter = failure.id;
    return fate;
  }

  fate.group = names::group_of_retry_topic(topic);
  std::optional<QueueOffset> offset = failure.offset;
  if (failure.type == store::Type::kScheduled) {
    if (context.store.timers().waiting().contains(failure.timer.id)) fate.next_attempt = failure.timer.due;
    offset = fate.next_attempt ? std::nullopt : broker.lookup.offset_of_fired(failure.timer);
  }
  // A consumer moves its offset on only after it has reported a failure, and none is newer than this one.
  if (offset && has_passed(broker.groups.find(fate.group), key, *offset)) fate.state = Fate::State::kConsumed;
  return fate;
}

}  // namespace

std::vector<Fate> fates_of(Broker& broker, const Message& message, std::vector<store::MessageRecord> failures) {
  store::ByName<Fate> fates;
  for (const store::Group* group : application_groups(broker)) {
    const auto subscription = group->subscriptions.find(message.topic);
    if (subscription == group->subscriptions.end() || subscription->second.broadcast) continue;
    // A group that came later and began further on has nothing to do with it.
    const std::vector<QueueOffset>& starts = subscription->second.first_ends;
    if (subscription->second.start != store::StartPolicy::kFirst && message.offset >= 0 &&
        message.delivery.queue < starts.size() && message.offset < starts[message.delivery.queue]) {
      continue;
    }
    Fate& fate = fates[group->config.name] = {.group = group->config.name};
    const auto filter = Filter::parse(subscription->second.filter_type, subscription->second.filter);
    if (filter && !filter->matches(message.content.properties)) {
      fate.state = Fate::State::kFiltered;
    } else if (has_passed(group, message.delivery.key(), message.offset)) {
      fate.state = Fate::State::kConsumed;
    } else if (const auto* lease = group->lease(message.delivery.key(), message.offset);
               lease && lease->deliveries > 1) {
      fate = {fate.group, Fate::State::kRetrying, static_cast<std::uint16_t>(lease->deliveries - 1), lease->until};
    }
  }
  std::ranges::sort(failures, {}, &store::MessageRecord::id);
  for (const store::MessageRecord& failure : failures) {
    Fate fate = after_failure(broker, failure);
    fates[fate.group] = fate;
  }

  std::vector<Fate> list;
  list.reserve(fates.size());
  for (auto& [group, fate] : fates) list.push_back(std::move(fate));
  return list;
}

}  // namespace escrow::broker
