#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "base/folder.h"

namespace escrow::store {
class Store;
}

// Faults that are planted on purpose, to show that the simulator notices. They all work from outside, so the broker
// holds no switch for them.
namespace escrow::simulator {

enum class Plant : std::uint8_t {
  kNone,
  kReplyBeforeSync,
  kSkipLogSync,
  kSkipDirectorySync,
  kSkipIndexSync,
  kForgetVerdict,
  kDeleteOwedSegment,
  kForgetTimer,
  kCheckEarly,
  // The rest are for a cluster.
  kIgnoreVersions,
  kSkipFollowerSync,
  kReplyBeforeReplicas,
};

constexpr auto kPlantNames = std::to_array<std::string_view>({
    "none",
    "reply-before-sync",
    "skip-log-sync",
    "skip-directory-sync",
    "skip-index-sync",
    "forget-verdict",
    "delete-owed-segment",
    "forget-timer",
    "check-early",
    "ignore-versions",
    "skip-follower-sync",
    "reply-before-replicas",
});

constexpr bool needs_cluster(Plant plant) { return plant >= Plant::kIgnoreVersions; }

// A folder that only pretends to sync its files, or itself.
std::unique_ptr<Folder> skip_syncs(Folder& real, bool of_files, bool of_folder);

// Rewrites the checkpoint, if there is one, without the verdict of its newest decided transaction, or without a timer.
void falsify_checkpoint(Folder& index, std::uint64_t salt, Plant plant);

// Gives up the oldest segment without carrying anything forward.
void trim_blindly(store::Store& store);

}  // namespace escrow::simulator
