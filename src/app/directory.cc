#include "app/directory.h"

namespace escrow::app {
namespace {

// Each publication lists every topic, so those that are created in a burst share one.
constexpr Millis kPublishingGap{100};

}  // namespace

ShardDirectory::ShardDirectory(cluster::Registry& registry, std::size_t shard, std::string first_broker_name)
    : registry_(registry), shard_(shard), first_broker_name_(std::move(first_broker_name)) {}

void ShardDirectory::turn(const broker::Broker& broker, cluster::Epoch epoch) {
  if ((!changed_ && epoch == published_in_) || abs(broker.context.now - looked_at_) < kPublishingGap) return;
  looked_at_ = broker.context.now;
  if (shards() == 1) return;

  auto all = std::make_shared<cluster::Listings>();
  for (const store::Topic& topic : broker.context.catalog().topics()) {
    const store::TopicConfig& config = topic.config;
    if (config.deleted) continue;
    (*all)[config.name] = {config.read_queues, config.write_queues, config.readable, config.writable, config.ordered};
  }
  registry_.publish(shard_, epoch, std::move(all));
  changed_ = false;
  published_in_ = epoch;
}

std::size_t ShardDirectory::shards() const { return std::max(registry_.view()->shards.size(), shard_ + 1); }

std::string ShardDirectory::broker_name(std::size_t shard) const { return shard_name(first_broker_name_, shard); }

std::shared_ptr<const cluster::Listings> ShardDirectory::listings(std::size_t shard) const {
  const auto view = registry_.view();
  return shard < view->topics.size() ? view->topics[shard] : std::make_shared<const cluster::Listings>();
}

std::optional<store::TopicConfig> ShardDirectory::find(std::size_t shard, std::string_view topic) const {
  const auto all = listings(shard);
  const auto found = all->find(topic);
  if (found == all->end()) return {};
  const cluster::Listing& listing = found->second;
  return store::TopicConfig{.name = found->first,
                            .read_queues = listing.read_queues,
                            .write_queues = listing.write_queues,
                            .readable = listing.readable,
                            .writable = listing.writable,
                            .ordered = listing.ordered};
}

std::vector<std::string> ShardDirectory::topics(std::size_t shard) const {
  const auto all = listings(shard);
  std::vector<std::string> names;
  names.reserve(all->size());
  for (const auto& [name, listing] : *all) names.push_back(name);
  return names;
}

}  // namespace escrow::app
