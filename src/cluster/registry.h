#pragma once

#include <functional>

#include "base/result.h"
#include "cluster/view.h"

namespace escrow::cluster {

// All that a node does with etcd.
class Registry : public Coordinator {
 public:
  // Called on the registry's threads after each change of the view, until the returned object is destroyed.
  [[nodiscard]] virtual std::shared_ptr<void> subscribe(std::function<void()> changed) = 0;

  // For the leader of that epoch: makes these the shard's topics in the view. It does not wait, and goes on trying
  // until they are there, later ones replace them, or the shard has another epoch.
  virtual void publish(std::size_t shard, Epoch epoch, std::shared_ptr<const Listings> topics) = 0;

  // For an operator. These wait for etcd, and for the view to show the change. They fail with kUnavailable if it cannot
  // be reached, kNotFound for an unknown node or shard, and kConflict for what the cluster's state does not allow.

  // Asks the shard's present leader to hand over to a node that is in sync. The request lapses with the epoch, or
  // after a few seconds.
  virtual Status request_transfer(std::size_t shard, const std::string& node) = 0;
  // A draining node gives up its shards. It need not be alive.
  virtual Status set_draining(const std::string& node, bool draining) = 0;
  // Forgets a node that is not alive, and on which no shard is placed.
  virtual Status remove_node(const std::string& node) = 0;
  // Raises the number of shards to `count`.
  virtual Status grow(std::size_t count) = 0;
};

constexpr std::size_t kMaxShards = 64;

}  // namespace escrow::cluster
