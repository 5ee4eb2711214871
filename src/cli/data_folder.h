#pragma once

#include <string>
#include <vector>

#include "base/descriptor.h"
#include "base/ids.h"
#include "base/result.h"

// What the `store` commands ask of a data folder, or of the folder `shard-k` in one.
namespace escrow::cli {

// Whether its `log` has a segment. Fails if that cannot be read.
Result<bool> holds_log(const std::string& path);
Status check_holds_log(const std::string& path);
// The names of its folders `shard-k` that hold a log.
Result<std::vector<std::string>> further_shards(const std::string& path);
// Tells the user of those, for a command that takes one log.
Status mention_further_shards(const std::string& path);

// These keep a broker from starting meanwhile. A copy may have no lock file.
Result<Descriptor> share_lock(const std::string& path);
// For `shard-k`, which a node uses under the lock of the folder above.
Result<Descriptor> share_nodes_lock(const std::string& path);

// Where a replica's copy of the log first began. Zero for a single node's.
Result<LogPosition> joined_at(const std::string& path);

}  // namespace escrow::cli
