#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/result.h"
#include "cluster/view.h"

namespace escrow::etcd {

struct Options {
  std::vector<std::string> endpoints;  // As typed. The scheme and the port may be missing.
  std::string user, password, ca_file, certificate_file, key_file;
  std::string cluster_name, broker_name, node;
  cluster::NodeInfo info;
  std::size_t shards = 1;
  std::function<void(const Error&)> on_replaced;  // Another node has taken over the name. Called on any thread.
};

}  // namespace escrow::etcd
