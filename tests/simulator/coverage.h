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
});

// One of `kSituations`. Any other text does not compile.
struct Situation {
  consteval Situation(const char* name) : index(std::ranges::find(kSituations, name) - kSituations.begin()) {
    static_cast<void>(kSituations.at(index));
  }
  std::size_t index;
};

using Coverage = std::array<std::uint64_t, kSituations.size()>;

}  // namespace escrow::simulator
