#include "broker/directory.h"

#include <algorithm>

#include "broker/names.h"

namespace escrow::broker {

std::string shard_name(std::string_view first, std::size_t shard) {
  return shard == 0 ? std::string(first) : fmt::format("{}-{}", first, shard);
}

std::vector<Shard> all_shards(const Context& context) {
  if (context.directory == nullptr) return {{context.config.shard, context.config.broker_name}};
  std::vector<Shard> shards(context.directory->shards());
  for (std::size_t number = 0; number < shards.size(); ++number) {
    shards[number] = {number, context.directory->broker_name(number)};
  }
  return shards;
}

std::vector<std::string> topics_of_all_shards(const Context& context) {
  std::vector<std::string> all;
  for (const store::Topic& topic : context.catalog().topics()) {
    if (!topic.config.deleted) all.push_back(topic.config.name);
  }
  for (const Shard& shard : all_shards(context)) {
    if (shard.number == context.config.shard) continue;
    std::ranges::move(context.directory->topics(shard.number), std::back_inserter(all));
  }
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

Result<std::vector<Placement>> route_of(const Context& context, const Topics& topics, std::string_view name) {
  const auto here = topics.route(name);
  std::vector<Placement> route;
  for (const Shard& shard : all_shards(context)) {
    if (shard.number == context.config.shard) {
      if (here) route.push_back({shard, *here});
    } else if (auto there = context.directory->find(shard.number, name)) {
      there->inheritable = name == names::kTemplateTopic;
      route.push_back({shard, std::move(*there)});
    } else if (here && names::is_retry_topic(name)) {
      // A message is retried on the shard that holds it, and its consumer must be listening there by then.
      route.push_back({shard, {.name = std::string(name), .read_queues = 1, .write_queues = 1}});
    }
  }
  if (route.empty()) return here.error();
  return route;
}

Result<std::vector<Placement>> route_on_first_use(const Context& context, const Topics& topics, std::string_view name) {
  auto route = route_of(context, topics, name);
  if (route || !context.config.auto_create_topics) return route;
  return std::vector<Placement>{{all_shards(context).front(), {.name = std::string(name)}}};
}

Status check_not_elsewhere(const Context& context, std::string_view name) {
  for (const Shard& shard : all_shards(context)) {
    if (shard.number == context.config.shard || !context.directory->find(shard.number, name)) continue;
    return fail(Fault::kNoTopic, "topic '{}' is on shard {} ({}), not on shard {}", name, shard.number,
                shard.broker_name, context.config.shard);
  }
  return {};
}

}  // namespace escrow::broker
