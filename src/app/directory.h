#pragma once

#include "broker/broker.h"
#include "broker/directory.h"
#include "cluster/registry.h"

namespace escrow::app {

using broker::shard_name;

// One shard's way to the topics of the others, which their leaders keep in etcd. Owned by that shard's core thread.
class ShardDirectory final : public broker::Directory {
 public:
  ShardDirectory(cluster::Registry& registry, std::size_t shard, std::string first_broker_name);

  // Call in each turn while the shard serves. It publishes the broker's topics if they have changed.
  void turn(const broker::Broker& broker, cluster::Epoch epoch);

  [[nodiscard]] std::size_t shards() const override;
  [[nodiscard]] std::string broker_name(std::size_t shard) const override;
  [[nodiscard]] std::optional<store::TopicConfig> find(std::size_t shard, std::string_view topic) const override;
  [[nodiscard]] std::vector<std::string> topics(std::size_t shard) const override;
  void note_change() const override { changed_ = true; }

 private:
  [[nodiscard]] std::shared_ptr<const cluster::Listings> listings(std::size_t shard) const;

  cluster::Registry& registry_;
  const std::size_t shard_;
  const std::string first_broker_name_;

  mutable bool changed_ = false;
  cluster::Epoch published_in_;
  Timestamp looked_at_;
};

}  // namespace escrow::app
