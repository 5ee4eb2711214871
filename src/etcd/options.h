#pragma once

#include <string>
#include <vector>

#include "cluster/view.h"

namespace escrow::etcd {

struct Options {
  std::vector<std::string> endpoints;  // As typed. The scheme and the port may be missing.
  std::string user, password, ca_file, certificate_file, key_file;
  std::string cluster_name, broker_name, node;
  cluster::NodeInfo info;
  std::size_t shards = 1;
};

}  // namespace escrow::etcd
