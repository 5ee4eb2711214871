#pragma once

#include <cstdint>

#include "bench/options.h"
#include "bench/payload.h"

// What a run's options mean for each message, as functions of its sequence number.
namespace escrow::bench {

// What `--sql92` filters on. Messages carry this property with a value from 0 to 99.
constexpr std::string_view kFilterProperty = "amount";
constexpr std::uint64_t kLeastMatchingAmount = 50;

std::uint64_t amount_of(std::uint64_t sequence);
Fate fate_of(const Options& options, std::uint64_t sequence);
// A whole millisecond, since that is what a timer property holds.
Time timer_of(const Options& options, std::uint64_t sequence, Time sent);

struct Destination {
  std::uint32_t topic = 0;
  std::uint32_t queue = 0;
};

// Sends take the queues of all topics in turn, except that an orderly lane keeps to one.
Destination destination_of(const Options& options, std::uint64_t sequence, std::uint32_t lane);

// How many messages may be sent but not yet delivered.
std::uint64_t backlog_limit(const Options& options);

}  // namespace escrow::bench
