#pragma once

#include <string>
#include <string_view>

#include "broker/sends.h"

namespace escrow::protocol {

// What a producer gets for a timed message, to take it back with. Java reads the broker's name from it, so it has
// upstream's form, with the message's id added.
struct RecallHandle {
  std::string topic;
  std::string broker;
  Timestamp due;
  std::string unique_key;
  MessageId id;

  // `receipt.recall` is set.
  static RecallHandle of(const broker::Config& config, const broker::Receipt& receipt);
  [[nodiscard]] std::string encode() const;
  static Result<RecallHandle> decode(std::string_view text);
};

}  // namespace escrow::protocol
