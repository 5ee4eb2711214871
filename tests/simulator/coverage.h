#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace escrow::simulator {

// What a set of runs must reach for its passing to mean anything.
constexpr auto kSituations = std::to_array<std::string_view>({
    "power cuts",
    "kills",
    "clean stops",
    "crashes inside a log write",
    "crashes inside background work",
    "crashes inside recovery",
    "stops after a failed write or sync",
    "failed checkpoints",
    "torn tails cut",
    "torn index pages",
    "indexes deleted",
    "times the log had no space",
    "sends refused for a full disk",
    "clock jumps forward",
    "clock jumps back",
    "trims",
    "logs that expired altogether",
    "carried messages delivered",
    "carried halves checked",
    "messages delivered",
    "delayed messages delivered",
    "ordered messages delivered",
    "messages of bundles delivered",
    "messages recalled",
    "halves recognised as retried",
    "checks",
    "commits",
    "rollbacks",
    "fenced rollbacks",
    "verdicts lost",
    "verdicts repeated",
    "verdicts late",
    "verdicts refused as conflicts",
    "verdicts for expired transactions",
    "rollbacks overturned",
    "transactions parked",
    "parked transactions settled",
    "retries delivered",
    "dead letters",
    "dead letters replayed",
    "messages leased",
    "messages leased again",
    "leases that followed another in their lane",
    "leases changed",
    "receives repeated",
    "stale handles",
    "offsets reset",
    "topics and groups deleted",
    "deliveries from a topic that keeps being deleted",
    "look-ups that found",
    // The rest need a cluster.
    "failovers",
    "handovers",
    "handovers that failed",
    "handovers for a stuck disk",
    "terms that never served",
    "outages",
    "deposed leaders that went on",
    "records settled by a deposed leader",
    "inherited states compared",
    "members dropped",
    "members added",
    "logs cut back",
    "logs copied anew after retention",
    "crashes inside cutting back",
    "crashes inside starting anew",
    "crashes inside saving an epoch",
    "power cuts everywhere",
    "pauses",
    "links closed",
    "black holes",
    "one-way partitions",
    "isolations",
    "proposals lost",
    "proposals refused",
    "proposals applied late",
    "starts with a stale view",
    "outages of etcd",
    "members wiped",
    "bits flipped",
    "segments deleted",
    "requests that met damage",
    "logs mended while open",
    "logs mended at a start",
    "nodes drained",
    "dead nodes replaced",
    "clusters founded by a single node",
    "quiet spells without etcd",
    "quiet spells without a node",
});

// One of `kSituations`. Any other text does not compile.
struct Situation {
  consteval Situation(const char* name) : index(std::ranges::find(kSituations, name) - kSituations.begin()) {
    static_cast<void>(kSituations.at(index));
  }
  std::size_t index;
};

constexpr std::size_t kSituationsOfOneNode = Situation("failovers").index;

using Coverage = std::array<std::uint64_t, kSituations.size()>;

}  // namespace escrow::simulator
