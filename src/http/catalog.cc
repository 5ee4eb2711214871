#include "broker/directory.h"
#include "broker/limits.h"
#include "broker/names.h"
#include "broker/survey.h"
#include "http/handlers.h"

namespace escrow::http {
namespace {

using broker::Broker;

constexpr std::uint16_t kNewTopicQueues = 4;

// A page of the things whose names come after the cursor and contain `q`.
template <class T, class Describe>
Json page_by_name(const Call& call, const std::map<std::string_view, const T*>& all, Describe describe) {
  const std::string part = call.param("q").value_or("");
  const std::size_t limit = call.limit();
  Json items = Json::array();
  std::string last;
  for (auto it = all.upper_bound(call.param("cursor").value_or("")); it != all.end(); ++it) {
    if (it->first.find(part) == std::string_view::npos) continue;
    if (items.size() == limit) return page_of(std::move(items), last);
    items.push_back(describe(*it->second));
    last = it->first;
  }
  return page_of(std::move(items), {});
}

Json describe_topic(const Broker& broker, const store::Topic& topic) {
  std::optional<Timestamp> newest;
  for (const store::Queue& queue : topic.queues) {
    if (queue.end > 0) newest = std::max(newest.value_or(Timestamp()), queue.newest);
  }
  return {{"name", topic.config.name},           {"system", is_internal(broker, topic.config.name)},
          {"queues", topic.config.write_queues}, {"readable", topic.config.readable},
          {"writable", topic.config.writable},   {"messages", broker::size_of(topic)},
          {"lastMessageAt", or_null(newest)}};
}

Json topic_detail(const Broker& broker, const std::string& name) {
  const store::Topic& topic = *or_throw(broker.topics.get(name), "name");
  Json queues = Json::array();
  for (std::size_t id = 0; id < topic.queues.size(); ++id) {
    const store::Queue& queue = topic.queues[id];
    if (id >= topic.config.write_queues && queue.size() == 0) continue;
    queues.push_back({{"queue", id}, {"begin", queue.begin}, {"end", queue.visible}});
  }
  Json groups = Json::array();
  for (const store::Group* group : application_groups(broker)) {
    if (const auto found = group->subscriptions.find(name); found != group->subscriptions.end()) {
      groups.push_back({{"group", group->config.name}, {"lag", lag_of(broker, *group, found->second)}});
    }
  }
  return {{"topic", describe_topic(broker, topic)}, {"queues", std::move(queues)}, {"groups", std::move(groups)}};
}

Json describe_client(const Broker& broker, ConnectionId connection) {
  const broker::Client& client = broker.clients.at(connection);
  std::vector<std::string> producer_groups = broker.producers.groups_of(connection);
  std::erase(producer_groups, "CLIENT_INNER_PRODUCER");  // Every Java client has one.
  return {{"id", client.name()},
          {"address", client.address.text()},
          {"language", or_null(client.language)},
          {"producerGroups", producer_groups},
          {"consumerGroups", broker.members.groups_of(connection)}};
}

Json describe_group(const Broker& broker, const store::Group& group) {
  const std::string& name = group.config.name;
  Json topics = Json::array();
  for (const auto& [topic, subscription] : group.subscriptions) {
    if (!broker::names::is_retry_topic(topic)) topics.push_back(topic);
  }
  const store::Topic* dead = broker.topics.find(broker::names::dead_topic(name));
  return {{"name", name},
          {"consumeEnabled", group.config.consume_enabled},
          {"ordered", group.config.ordered},
          {"maxRetries", group.config.max_retries},
          {"members", broker.members.roster(name).size()},
          {"topics", std::move(topics)},
          {"lag", lag_of(broker, group)},
          {"deadLetters", dead == nullptr ? 0 : broker::size_of(*dead)},
          {"disagreement", or_null(broker.members.disagreement(name))}};
}

Json group_detail(const Broker& broker, const std::string& name) {
  const store::Group* group = or_throw(broker.groups.get(name), "name");
  Json members = Json::array();
  for (const auto& [connection, member] : broker.members.roster(name))
    members.push_back(describe_client(broker, connection));
  Json subscriptions = Json::array();
  for (const auto& [topic, subscription] : group->subscriptions) {
    Json queues = Json::array();
    for (const broker::QueueLag& queue : lag_by_queue(broker, *group, subscription)) {
      queues.push_back(
          {{"queue", queue.queue}, {"offset", or_null(queue.offset)}, {"end", queue.end}, {"lag", queue.lag}});
    }
    subscriptions.push_back({{"topic", topic},
                             {"filterType", subscription.filter_type.empty() ? "TAG" : subscription.filter_type},
                             {"filter", subscription.filter.empty() ? "*" : subscription.filter},
                             {"broadcast", subscription.broadcast},
                             {"lag", lag_of(broker, *group, subscription)},
                             {"queues", std::move(queues)}});
  }
  return {{"group", describe_group(broker, *group)},
          {"members", std::move(members)},
          {"subscriptions", std::move(subscriptions)}};
}

}  // namespace

Json list_topics(const Call& call) {
  constexpr std::array<std::string_view, 2> kFlags{"false", "true"};
  const bool with_internal = choose("system", call.param("system").value_or("false"), kFlags) == 1;
  return call.core.call([&](const Broker& broker) {
    std::map<std::string_view, const store::Topic*> all;
    for (const store::Topic& topic : broker.context.catalog().topics()) {
      if (!topic.config.deleted && (with_internal || !is_internal(broker, topic.config.name)))
        all[topic.config.name] = &topic;
    }
    return page_by_name(call, all, [&](const store::Topic& topic) { return describe_topic(broker, topic); });
  });
}

Json get_topic(const Call& call) {
  return call.core.call([&](const Broker& broker) { return topic_detail(broker, call.path[0]); });
}

Json put_topic(const Call& call) {
  call.expect_fields({"queues", "readable", "writable", "spread"});
  const std::string& name = call.path[0];
  Json detail = call.core.call([&](Broker& broker) {
    const store::Topic* old = broker.topics.find(name);
    if (!call.flag("spread").value_or(false) && old == nullptr) {
      if (const Status alone = check_not_elsewhere(broker.context, name); !alone) {
        throw Problem(409, alone.error().message + "; name that shard, or spread the topic", "spread");
      }
    }
    store::TopicConfig config =
        old != nullptr ? old->config : store::TopicConfig{.name = name, .write_queues = kNewTopicQueues};
    config.write_queues = static_cast<std::uint16_t>(
        call.number("queues", 1, broker::limits::kQueuesPerTopic).value_or(config.write_queues));
    config.read_queues = broker.topics.queues_to_read(name, config.write_queues);
    config.readable = call.flag("readable").value_or(config.readable);
    config.writable = call.flag("writable").value_or(config.writable);
    or_throw(broker.topics.put(config), "name");
    return topic_detail(broker, name);
  });
  call.audit(fmt::format("set topic {} to {}", name, dump(call.body)));
  await_listing(call, name, true);
  return detail;
}

Json delete_topic(const Call& call) {
  const std::string& name = call.path[0];
  const bool existed = call.core.call([&](Broker& broker) {
    const bool exists = broker.topics.find(name) != nullptr;
    if (const Status alone = check_not_elsewhere(broker.context, name); !exists && !alone) {
      throw Problem(404, alone.error().message + "; name that shard");
    }
    or_throw(broker.topics.remove(name), "name");
    return exists;
  });
  if (existed) call.audit("delete topic " + name);
  await_listing(call, name, false);
  return outcome_of(name, existed);
}

Json list_groups(const Call& call) {
  return call.core.call([&](const Broker& broker) {
    std::map<std::string_view, const store::Group*> all;
    for (const store::Group* group : application_groups(broker)) all[group->config.name] = group;
    return page_by_name(call, all, [&](const store::Group& group) { return describe_group(broker, group); });
  });
}

Json get_group(const Call& call) {
  return call.core.call([&](const Broker& broker) { return group_detail(broker, call.path[0]); });
}

Json put_group(const Call& call) {
  call.expect_fields({"consumeEnabled", "ordered", "maxRetries"});
  const std::string& name = call.path[0];
  Json detail = call.core.call([&](Broker& broker) {
    const store::Group* old = broker.groups.find(name);
    store::GroupConfig config = old != nullptr ? old->config : store::GroupConfig{.name = name};
    config.consume_enabled = call.flag("consumeEnabled").value_or(config.consume_enabled);
    config.ordered = call.flag("ordered").value_or(config.ordered);
    config.max_retries = static_cast<std::uint32_t>(call.number("maxRetries", 0, 65535).value_or(config.max_retries));
    or_throw(broker.groups.put(config), "name");
    return group_detail(broker, name);
  });
  call.audit(fmt::format("set group {} to {}", name, dump(call.body)));
  return detail;
}

Json delete_group(const Call& call) {
  const std::string& name = call.path[0];
  const bool existed = call.core.call([&](Broker& broker) {
    const bool exists = broker.groups.find(name) != nullptr;
    or_throw(broker.groups.remove(name, false), "name");
    return exists;
  });
  if (existed) call.audit("delete group " + name);
  return outcome_of(name, existed);
}

Json reset_offsets(const Call& call) {
  call.expect_fields({"topic", "to"});
  const std::string topic = call.required_text("topic");
  broker::Reset reset{.group = call.path[0], .topic = topic};
  if (call.body.contains("to") && call.body["to"].is_number()) {
    reset.time = from_epoch_millis(*call.number("to", 0, std::numeric_limits<std::int64_t>::max()));
  } else {
    constexpr std::array<std::string_view, 2> kEnds{"earliest", "latest"};
    reset.time = choose("to", call.required_text("to"), kEnds) == 0 ? Timestamp() : kNever;
  }
  Json detail = call.core.call([&](Broker& broker) {
    or_throw(broker.topics.get(topic), "topic");
    or_throw(broker.progress.reset(reset), "name");
    return group_detail(broker, call.path[0]);
  });
  call.audit(fmt::format("reset group {} on topic {} to {}", reset.group, topic, dump(call.body["to"])));
  return detail;
}

Json list_clients(const Call& call) {
  const std::uint64_t after = call.number_param("cursor").value_or(0);
  const std::size_t limit = call.limit();
  return call.core.call([&](const Broker& broker) {
    // The others only ask for routes.
    std::vector<ConnectionId> working;
    for (const auto& [connection, client] : broker.clients.all()) {
      if (connection.value > after && (!client.id.empty() || !broker.producers.groups_of(connection).empty())) {
        working.push_back(connection);
      }
    }
    std::ranges::sort(working);
    const bool more = working.size() > limit;
    if (more) working.resize(limit);
    Json items = Json::array();
    for (const ConnectionId connection : working) items.push_back(describe_client(broker, connection));
    return page_of(std::move(items), more ? std::optional(std::to_string(working.back().value)) : std::nullopt);
  });
}

}  // namespace escrow::http
