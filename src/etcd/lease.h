#pragma once

#include "base/worker.h"
#include "etcd/mirror.h"

namespace escrow::etcd {

// Returns once nobody at another address holds the node's name, or fails if somebody keeps renewing it. Reads only.
Status await_name(Gateway& gateway, Mirror& mirror, const Options& options);

// Registers this run of the node as alive, and raises the number of shards to that of its settings.
Result<LeaseId> claim_name(Gateway& gateway, Mirror& mirror, const Options& options, RunId run);

// Keeps a node that has claimed its name alive, until it is destroyed or another process has taken the name.
class Lease {
 public:
  Lease(Members& members, Mirror& mirror, RunId run, LeaseId lease);
  ~Lease();

 private:
  Status keep();
  Status check_owner(const State& state);

  Members& members_;
  Mirror& mirror_;
  const RunId run_;
  LeaseId lease_;
  Gateway gateway_;
  std::optional<Worker> worker_;
};

}  // namespace escrow::etcd
