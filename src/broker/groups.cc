#include "broker/groups.h"

#include "base/logging.h"
#include "base/text.h"
#include "broker/limits.h"
#include "broker/names.h"

namespace escrow::broker {
namespace {

// People start the producer first, and expect a consumer that they start next to see what it sent.
constexpr std::chrono::hours kYoungQueue{1};

bool is_young(const Context& context, QueueKey key) {
  const store::Queue& queue = context.catalog().queue(key);
  return queue.begin == 0 && (queue.visible == 0 || context.now - context.store.entry(key, 0).time < kYoungQueue);
}

}  // namespace

const store::Group* Groups::find(std::string_view name) const {
  const store::Group* group = context_.catalog().group(name);
  return group == nullptr || group->config.deleted ? nullptr : group;
}

Result<const store::Group*> Groups::get(std::string_view name) const {
  if (const store::Group* group = find(name)) return group;
  return fail(Fault::kNoGroup, "consumer group '{}' does not exist", excerpt(name));
}

Result<const store::Group*> Groups::use(std::string_view name) {
  if (const store::Group* group = find(name)) return group;
  if (!context_.config.auto_create_groups && !names::is_tool_group(name)) {
    return fail(Fault::kNoGroup, "consumer group '{}' does not exist; create it, or set autoCreateSubscriptionGroup",
                excerpt(name));
  }
  ESCROW_TRY(put({.name = std::string(name)}));
  return find(name);
}

Result<const store::Group*> Groups::consuming(std::string_view name, TopicId id) const {
  const store::Group* group = find(name);
  if (group == nullptr) return fail(Fault::kNoGroup, "consumer group '{}' has been deleted", name);
  const store::TopicConfig& topic = context_.catalog().topic(id).config;
  if (topic.deleted) return fail(Fault::kNoTopic, "topic '{}' has been deleted", topic.name);
  if (!topic.readable) return fail(Fault::kForbidden, "topic '{}' is not readable", topic.name);
  if (!group->config.consume_enabled) return fail(Fault::kForbidden, "consuming is off for group '{}'", name);
  return group;
}

Status Groups::put(store::GroupConfig config) {
  ESCROW_TRY(names::check_group(config.name));
  if (config.retry_queues > limits::kQueuesPerTopic) {
    return fail(Fault::kInvalid, "a group has at most {} retry queues", limits::kQueuesPerTopic);
  }
  if (find(config.name) == nullptr && context_.catalog().groups().size() >= limits::kGroups) {
    return fail(Fault::kForbidden, "the limit of {} consumer groups is reached", limits::kGroups);
  }
  if (const store::Group* old = find(config.name)) config.popped = old->config.popped;
  context_.store.append(std::move(config));
  return {};
}

Status Groups::set_popped(std::string_view name, std::string_view topic, bool popped) {
  ESCROW_TRY(names::check_topic(topic));
  if (names::is_retry_topic(topic)) return fail(Fault::kInvalid, "a retry topic is always pulled");
  const auto group = use(name);
  ESCROW_TRY(group);
  store::GroupConfig config = (*group)->config;
  std::erase(config.popped, topic);
  if (popped) config.popped.emplace_back(topic);
  if (config.popped.size() > limits::kSubscriptionsPerGroup) {
    return fail(Fault::kForbidden, "a group may pop at most {} topics", limits::kSubscriptionsPerGroup);
  }
  context_.store.append(std::move(config));
  return {};
}

Status Groups::remove(std::string_view name, bool keep_offsets) {
  if (context_.catalog().group(name) == nullptr) return {};
  context_.store.append(store::GroupConfig{.name = std::string(name), .deleted = true, .keeps_offsets = keep_offsets});
  say::info("deleted consumer group {}", name);
  return topics_.remove(names::retry_topic(name));
}

void Groups::subscribe(store::Subscription subscription) {
  if (names::is_tool_group(subscription.group)) return;
  const store::Group& group = *find(subscription.group);
  if (const auto old = group.subscriptions.find(subscription.topic); old != group.subscriptions.end()) {
    subscription.first_ends = old->second.first_ends;
    if (subscription == old->second) return;
  } else if (const store::Topic* topic = topics_.find(subscription.topic)) {
    for (const QueueKey key : topic->keys()) {
      subscription.first_ends.push_back(is_young(context_, key) ? 0 : topic->queues[key.queue].visible);
    }
  }
  const std::string topic = subscription.topic;
  context_.store.append(std::move(subscription));
  topics_.note_subscriber(topic);
}

void Groups::unsubscribe(const store::Subscription& subscription) {
  say::info("no member of group {} subscribes to {} any more, so its messages are no longer kept for the group",
            subscription.group, subscription.topic);
  context_.store.append(store::Subscription{.group = subscription.group, .topic = subscription.topic, .dropped = true});
}

Result<QueueOffset> Groups::offset(std::string_view group_name, std::string_view topic, std::int64_t queue,
                                   bool stored_only) {
  const auto key = topics_.queue(topic, queue);
  if (const store::Group* group = context_.catalog().group(group_name); key && group != nullptr) {
    if (const auto stored = group->offsets.find(*key); stored != group->offsets.end()) return stored->second;
  }
  const store::Subscription* subscription = nullptr;
  if (const store::Group* group = find(group_name)) {
    const auto found = group->subscriptions.find(topic);
    if (found != group->subscriptions.end()) subscription = &found->second;
  }
  // Java 5.0.0 asks for a stored offset only, every time, and would skip what came before its first rebalance.
  std::optional<QueueOffset> first;
  if (!stored_only || subscription != nullptr) {
    first = key ? first_offset(subscription, *key) : 0;  // A missing queue can only come into being after this.
  }
  if (first) return *first;
  return fail(Fault::kNotFound, "group '{}' has no offset in queue {} of '{}'", excerpt(group_name), queue,
              excerpt(topic));
}

std::optional<QueueOffset> Groups::first_offset(const store::Subscription* subscription, QueueKey key) const {
  const store::Queue& queue = context_.catalog().queue(key);
  if (names::is_retry_topic(context_.catalog().topic(key.topic).config.name)) return queue.begin;
  if (subscription != nullptr) {
    if (subscription->start == store::StartPolicy::kTimestamp) return {};
    if (key.queue >= subscription->first_ends.size()) return queue.begin;
  }
  if (is_young(context_, key)) return 0;
  // The client would ask for the end as it is now, and miss what came between its start and its first rebalance.
  if (subscription != nullptr && subscription->start == store::StartPolicy::kLast) {
    return std::max(queue.begin, subscription->first_ends[key.queue]);
  }
  return {};
}

void Groups::commit(const store::Group& group, QueueKey queue, QueueOffset offset) {
  if (offset < 0) return;  // Clients send -1 for "nothing yet".
  // A consumer that assigns itself queues announces no subscription, but is owed its messages all the same.
  const std::string& topic = context_.catalog().topic(queue.topic).config.name;
  if (!group.subscriptions.contains(topic)) subscribe({.group = group.config.name, .topic = topic});
  // An offset past the end would skip the messages still to come.
  offset = std::min(offset, context_.catalog().queue(queue).visible);
  if (group.window(queue) != nullptr) context_.store.append(store::LeasesSet{group.config.name, queue, offset, true});
  context_.store.set_offset(group.config.name, queue, offset);
}

}  // namespace escrow::broker
