#pragma once

#include "cluster/registry.h"
#include "etcd/calls.h"

// The keys of a cluster in etcd, and their values. docs/etcd.md lists them.
namespace escrow::etcd {

using RunId = Id<struct RunIdTag>;  // Random. One process, from its start to its end.

struct Charter {
  cluster::ClusterId id;
  std::string broker_name;
  std::size_t shards = 0;
};

struct Registration {
  cluster::NodeInfo info;
  RunId run;
};

struct Transfer {
  cluster::Epoch epoch;
  std::string node;
};

// All keys but the topics, at one revision. They are few, so every transaction reads them all.
struct State {
  Revision revision = 0;
  Entries entries;
  Charter charter;  // With a zero id if there is no cluster.
  std::vector<cluster::Shard> shards;
  std::map<std::string, Registration> nodes;

  // With a zero revision if the key does not exist.
  [[nodiscard]] Entry entry(const std::string& key) const {
    const auto found = entries.find(key);
    return found == entries.end() ? Entry{} : found->second;
  }
  // For Change::expected.
  [[nodiscard]] std::pair<std::string, Revision> unchanged(const std::string& key) const {
    return {key, entry(key).modified};
  }
};

class Layout {
 public:
  explicit Layout(const std::string& cluster_name) : root_("/escrow/" + cluster_name + "/") {}

  [[nodiscard]] const std::string& root() const { return root_; }
  [[nodiscard]] std::string charter() const { return root_ + "cluster"; }
  [[nodiscard]] std::string shard(std::size_t shard) const { return fmt::format("{}shards/{}", root_, shard); }
  [[nodiscard]] std::string transfer(std::size_t shard) const { return fmt::format("{}transfer/{}", root_, shard); }
  [[nodiscard]] std::string node(const std::string& name) const { return root_ + "nodes/" + name; }
  [[nodiscard]] std::string alive(const std::string& name) const { return root_ + "alive/" + name; }
  [[nodiscard]] std::string draining(const std::string& name) const { return root_ + "draining/" + name; }
  [[nodiscard]] std::string topic(std::size_t shard, const std::string& name) const {
    return fmt::format("{}topics/{}/{}", root_, shard, name);
  }

  [[nodiscard]] Range all() const { return Range::under(root_); }
  [[nodiscard]] Range shards() const { return Range::under(root_ + "shards/"); }
  [[nodiscard]] Range topics() const { return Range::under(root_ + "topics/"); }
  [[nodiscard]] std::vector<Range> all_but_topics() const {
    return {{all().first, topics().first}, {topics().end, all().end}};
  }

  // The shard and the name, if it is the key of a topic.
  [[nodiscard]] std::optional<std::pair<std::size_t, std::string>> topic_of(std::string_view key) const;

  // Ignores keys and fields that it does not know, which a later release may add.
  [[nodiscard]] Result<State> decode(Revision revision, Entries entries) const;

 private:
  std::string root_;
};

std::string encode(const Charter& charter);
std::string encode(const Registration& registration);
std::string encode(const Transfer& transfer);
std::string encode(const cluster::ShardState& state);
std::string encode(const cluster::Listing& listing);
std::optional<cluster::Listing> decode_listing(const std::string& value);

}  // namespace escrow::etcd
