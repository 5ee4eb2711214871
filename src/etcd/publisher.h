#pragma once

#include "base/worker.h"
#include "etcd/mirror.h"

namespace escrow::etcd {

// Writes the topics of the shards that this node leads. It keeps comparing them with the view, which also repairs what
// a delayed request of its own does.
class Publisher {
 public:
  Publisher(Members& members, Mirror& mirror);
  ~Publisher() { gateway_.close(); }

  void publish(std::size_t shard, cluster::Epoch epoch, std::shared_ptr<const cluster::Listings> topics);

 private:
  using Topics = std::shared_ptr<const cluster::Listings>;
  struct Wish {
    cluster::Epoch epoch;
    Topics topics;
  };

  void step();
  Status write(std::size_t shard, cluster::Epoch epoch, const std::vector<Write>& writes);

  Mirror& mirror_;
  Gateway gateway_;
  std::mutex mutex_;
  std::map<std::size_t, Wish> wishes_;
  std::map<std::size_t, std::pair<Topics, Topics>> equal_;  // A wish and a view's topics that need no second look.
  bool complained_ = false;
  Worker worker_;
};

}  // namespace escrow::etcd
