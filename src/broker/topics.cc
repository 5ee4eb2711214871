#include "broker/topics.h"

#include <algorithm>

#include "base/logging.h"
#include "base/text.h"
#include "broker/directory.h"
#include "broker/limits.h"
#include "broker/names.h"

namespace escrow::broker {
namespace {

store::TopicConfig plain(std::string_view name, std::uint16_t queues) {
  return {.name = std::string(name), .read_queues = queues, .write_queues = queues};
}

// Tools look up the routes of the cluster's and the broker's names.
std::vector<std::string> system_topics(const Config& config) {
  return {std::string(names::kTraceTopic), std::string(names::kParkedTopic), names::reply_topic(config.cluster_name),
          config.cluster_name, config.broker_name};
}

std::size_t queues_added(const store::Topic* old, const store::TopicConfig& config) {
  const std::size_t had = old == nullptr ? 0 : old->queues.size();
  return std::max<std::size_t>({had, config.read_queues, config.write_queues}) - had;
}

}  // namespace

Topics::Topics(Context& context) : context_(context) {
  for (const store::Topic& topic : context.catalog().topics()) queues_ += topic.queues.size();
  for (const std::string& name : system_topics(context.config)) {
    if (find(name) == nullptr) write(plain(name, 1));
  }
  store::TopicConfig wanted = plain(names::kTemplateTopic, context.config.default_queues);
  wanted.inheritable = true;
  wanted.deleted = !context.config.auto_create_topics || context.config.shard != 0;
  const store::Topic* current = find(wanted.name);
  if (current == nullptr ? !wanted.deleted : wanted.deleted || current->config.write_queues != wanted.write_queues) {
    write(wanted);
  }
}

const store::Topic* Topics::find(std::string_view name) const {
  const store::Topic* topic = context_.catalog().topic(name);
  return topic == nullptr || topic->config.deleted ? nullptr : topic;
}

Result<const store::Topic*> Topics::get(std::string_view name) const {
  if (const store::Topic* topic = find(name)) return topic;
  ESCROW_TRY(check_not_elsewhere(context_, name));
  return fail(Fault::kNoTopic, "topic '{}' does not exist", excerpt(name));
}

Result<QueueKey> Topics::queue(std::string_view name, std::int64_t queue) const {
  const auto topic = get(name);
  ESCROW_TRY(topic);
  if (queue < 0 || std::cmp_greater_equal(queue, (*topic)->queues.size())) {
    return fail(Fault::kInvalid, "topic '{}' has no queue {}", name, queue);
  }
  return QueueKey{(*topic)->config.id, static_cast<std::uint16_t>(queue)};
}

Result<store::TopicConfig> Topics::route(std::string_view name) const {
  const auto topic = get(name);
  if (topic) return (*topic)->config;
  // A consumer asks for this route before the heartbeat that creates the topic. If its own topics do not exist yet,
  // this is also the only way it learns where to send that heartbeat.
  if (names::is_retry_topic(name) && names::check_topic(name)) return plain(name, 1);
  return topic.error();
}

bool Topics::is_system(std::string_view name) const {
  const auto system = system_topics(context_.config);
  return names::is_reserved_topic(name) || std::ranges::find(system, name) != system.end();
}

Status Topics::put(store::TopicConfig config) {
  ESCROW_TRY(names::check_topic(config.name));
  if (names::is_reserved_topic(config.name)) {
    return fail(Fault::kForbidden, "topic '{}' is reserved for the system", config.name);
  }
  for (const std::size_t queues : {config.read_queues, config.write_queues}) {
    if (queues < 1 || queues > limits::kQueuesPerTopic) {
      return fail(Fault::kInvalid, "a topic has 1 to {} queues, not {}", limits::kQueuesPerTopic, queues);
    }
  }
  if (config.attributes.size() > limits::kTopicAttributes) {
    return fail(Fault::kInvalid, "a topic may have at most {} attributes", limits::kTopicAttributes);
  }
  const store::Topic* old = context_.catalog().topic(config.name);
  if (old == nullptr && context_.catalog().topics().size() >= limits::kTopics) {
    return fail(Fault::kForbidden, "the limit of {} topics is reached", limits::kTopics);
  }
  if (const std::size_t added = queues_added(old, config); added != 0 && queues_ + added > limits::kQueues) {
    return fail(Fault::kForbidden, "the limit of {} queues in all topics is reached", limits::kQueues);
  }
  config.deleted = false;
  write(std::move(config));
  return {};
}

std::uint16_t Topics::queues_to_read(std::string_view name, std::uint16_t written) const {
  const store::Topic* topic = find(name);
  std::size_t count = topic == nullptr ? 0 : topic->queues.size();
  while (count > written && topic->queues[count - 1].begin == topic->queues[count - 1].end) --count;
  return std::max(written, static_cast<std::uint16_t>(count));
}

void Topics::write(store::TopicConfig config) {
  const store::Topic* old = context_.catalog().topic(config.name);
  const bool exists = old != nullptr && !old->config.deleted;
  config.id = old != nullptr ? old->config.id : context_.catalog().next_topic_id();
  config.subscribed =
      exists ? old->config.subscribed : std::ranges::any_of(context_.catalog().groups(), [&](const auto& group) {
        return group.second.subscriptions.contains(config.name);
      });
  if (!exists || old->config.read_queues != config.read_queues) changed_.push_back(config.name);
  queues_ += queues_added(old, config);
  context_.store.append(std::move(config));
  if (context_.directory != nullptr) context_.directory->note_change();
}

Status Topics::remove(std::string_view name) {
  if (is_system(name)) return fail(Fault::kForbidden, "topic '{}' belongs to the system", name);
  if (const store::Topic* topic = find(name)) {
    store::TopicConfig config = topic->config;
    config.deleted = true;
    context_.store.append(std::move(config));
    if (context_.directory != nullptr) context_.directory->note_change();
    say::info("deleted topic {}", name);
  }
  return {};
}

Result<const store::Topic*> Topics::for_send(std::string_view name, std::string_view template_name,
                                             std::int64_t queues) {
  if (names::is_reserved_topic(name)) return fail(Fault::kForbidden, "topic '{}' is reserved for the system", name);
  if (const store::Topic* topic = find(name)) {
    if (!topic->config.writable) return fail(Fault::kForbidden, "topic '{}' is not writable", name);
    return topic;
  }
  ESCROW_TRY(names::check_topic(name));
  ESCROW_TRY(check_not_elsewhere(context_, name));
  if (context_.config.shard != 0) {
    return fail(Fault::kNoTopic, "topic '{}' does not exist, and only shard 0 creates topics on first use", name);
  }
  const store::Topic* pattern = context_.config.auto_create_topics ? find(template_name) : nullptr;
  if (pattern == nullptr || !pattern->config.inheritable) {
    return fail(Fault::kNoTopic, "topic '{}' does not exist; create it, or set autoCreateTopicEnable", name);
  }
  const std::int64_t count = std::clamp<std::int64_t>(queues, 1, pattern->config.write_queues);
  ESCROW_TRY(put(plain(name, static_cast<std::uint16_t>(count))));
  return find(name);
}

Status Topics::create_for_receive(std::string_view name) {
  if (find(name) != nullptr) return {};
  ESCROW_TRY(for_send(name, names::kTemplateTopic, names::is_dead_topic(name) ? 1 : context_.config.default_queues));
  return {};
}

const store::Topic& Topics::of_group(const std::string& name, std::uint16_t queues) {
  if (find(name) == nullptr) write(plain(name, std::max<std::uint16_t>(queues, 1)));
  return *find(name);
}

void Topics::note_subscriber(std::string_view name) {
  const store::Topic* topic = find(name);
  if (topic == nullptr || topic->config.subscribed) return;
  store::TopicConfig config = topic->config;
  config.subscribed = true;
  context_.store.append(std::move(config));
}

Topics::Landed Topics::publish(store::Published record, const Content* content) {
  Delivery& delivery = record.entry.delivery;
  const store::Topic& topic = context_.catalog().topic(delivery.topic);
  if (topic.config.deleted) {
    say::warning("topic {} was deleted with messages on their way to it, and exists again", topic.config.name);
    store::TopicConfig revived = topic.config;
    revived.deleted = false;
    write(std::move(revived));
  }
  // The topic may have shrunk since the queue was chosen, and nobody would read the old one.
  if (delivery.queue >= std::max(topic.config.read_queues, topic.config.write_queues)) {
    delivery.queue %= topic.config.read_queues;
  }
  const store::Queue& queue = topic.queues[delivery.queue];
  const QueueOffset offset = record.offset = queue.end;
  record.entry.time = std::max(context_.now, queue.newest);  // Searches by time need these in order.
  ++context_.counters.published;
  return {context_.store.append(std::move(record), content), offset};
}

}  // namespace escrow::broker
