#pragma once

#include <optional>
#include <string>
#include <vector>

#include "broker/topics.h"

// Which shards a topic is on. docs/shards.md states the rules.
namespace escrow::broker {

// The seam for what the leaders of the shards have told one another of their topics. It may be a little out of date.
class Directory {
 public:
  virtual ~Directory() = default;

  // It only grows.
  [[nodiscard]] virtual std::size_t shards() const = 0;
  [[nodiscard]] virtual std::string broker_name(std::size_t shard) const = 0;
  // With only what a route needs: the queues, the permissions and whether it is ordered.
  [[nodiscard]] virtual std::optional<store::TopicConfig> find(std::size_t shard, std::string_view topic) const = 0;
  [[nodiscard]] virtual std::vector<std::string> topics(std::size_t shard) const = 0;

  // The others are to be told of this shard's topics again.
  virtual void note_change() const = 0;
};

// The broker name of a shard, given that of shard 0.
std::string shard_name(std::string_view first, std::size_t shard);

struct Shard {
  std::size_t number = 0;
  std::string broker_name;
};

// A topic on one shard.
struct Placement {
  Shard shard;
  store::TopicConfig topic;
};

// The only shard, without a cluster.
std::vector<Shard> all_shards(const Context& context);
std::vector<std::string> topics_of_all_shards(const Context& context);

// What to tell a client that asks for the topic's route: by shard, and never empty.
Result<std::vector<Placement>> route_of(const Context& context, const Topics& topics, std::string_view name);
// The same, or else where the topic will be once a send or a receive has created it.
Result<std::vector<Placement>> route_on_first_use(const Context& context, const Topics& topics, std::string_view name);

// Fails, and names the shard, if a shard other than this one has the topic.
Status check_not_elsewhere(const Context& context, std::string_view name);

}  // namespace escrow::broker
