#pragma once

#include <memory>

#include "cluster/registry.h"
#include "etcd/options.h"

// The cluster's registry, kept in etcd. The process must ignore SIGPIPE.
namespace escrow::etcd {

// Whether the endpoints, the user and the TLS files make sense. It asks nobody.
Status check_options(const Options& options);

// Reads only. The id of the cluster of that name, or zero if there is none yet.
Result<cluster::ClusterId> find_cluster(const Options& options);

// Founds the cluster if need be, registers the node, and returns once the first view is there. The caller must have
// bound `info.address`, which proves that no earlier run of this node is still going.
Result<std::unique_ptr<cluster::Registry>> join(const Options& options);

}  // namespace escrow::etcd
