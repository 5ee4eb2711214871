#pragma once

#include <cstdint>
#include <string>

#include "bench/admin.h"
#include "bench/ledger.h"
#include "bench/network.h"
#include "bench/options.h"
#include "bench/payload.h"

namespace escrow::bench {

// What the producer, the consumer and the look-ups of one run share.
struct Context {
  const Options& options;
  Network& network;
  Tally& tally;
  Route route;
  std::uint64_t run;  // Random. It tells this run's messages from what earlier ones left in the topic.
  Payloads payloads{options.body_size};
  Ledger ledger{tally, options.orderly ? options.in_flight : 0};

  [[nodiscard]] std::string client_id(std::size_t index) const { return fmt::format("bench@{:x}#{}", run, index); }
};

}  // namespace escrow::bench
