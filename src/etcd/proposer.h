#pragma once

#include "base/worker.h"
#include "etcd/mirror.h"

namespace escrow::etcd {

// Sends the proposals of all shards. While there are none it reads the state a few times a second, so that when one
// comes, the connection is open, the token valid, and the member one that answers.
class Proposer {
 public:
  // `after_each` runs on this object's thread, after every request.
  Proposer(Members& members, Mirror& mirror, std::function<void()> after_each);
  ~Proposer() { gateway_.close(); }

  void propose(std::size_t shard, cluster::Version version, cluster::ShardState next);

 private:
  struct Proposal {
    cluster::Version version;
    cluster::ShardState next;
  };

  void step();
  Status send(const std::map<std::size_t, Proposal>& proposals);

  Mirror& mirror_;
  const std::function<void()> after_each_;
  Gateway gateway_;
  std::mutex mutex_;
  std::map<std::size_t, Proposal> waiting_;
  Worker worker_;
};

}  // namespace escrow::etcd
