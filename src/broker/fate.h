#pragma once

#include <optional>
#include <vector>

#include "broker/broker.h"

namespace escrow::broker {

// What one consumer group has made of a message.
struct Fate {
  enum class State : std::uint8_t { kWaiting, kConsumed, kFiltered, kRetrying, kDead, kDiscarded };

  std::string group;
  State state = State::kWaiting;
  std::uint16_t attempts = 0;
  std::optional<Timestamp> next_attempt;
  MessageId dead_letter;
};

// For each clustering group of the message's topic. `failures` are the retries and dead letters that came of it.
std::vector<Fate> fates_of(Broker& broker, const Message& message, std::vector<store::MessageRecord> failures);

}  // namespace escrow::broker
