#include "bench/consumer.h"

namespace escrow::bench {

std::optional<Stamp> Consumer::verify(std::string_view body, std::string_view names) {
  const std::optional<Stamp> stamp = Payloads::peek(body);
  const bool is_first = received_++ == 0;
  if (stamp && names.find(MessageKey(stamp->run, stamp->sequence).unique()) != std::string_view::npos) {
    if (is_first && context_.options.consume_only) context_.run = stamp->run;
    // An earlier run's message can still arrive, after a check or a timer.
    if (stamp->run != context_.run) return {};
    if (context_.payloads.is_intact(body)) return stamp;
  }
  ++context_.tally.corrupt;
  return {};
}

}  // namespace escrow::bench
