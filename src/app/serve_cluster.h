#pragma once

#include "app/settings.h"

namespace escrow::app {

// Joins the cluster, and runs this node's part of every shard until a signal or a failure. The data folder is locked.
Status serve_cluster(const Settings& settings);

}  // namespace escrow::app
