#pragma once

#include <string_view>

#include "broker/context.h"

namespace escrow::protocol {

// Calls `add(name, value)` for each property of Escrow's own that a delivered message gets.
template <class Add>
void add_own_properties(const broker::Delivery& delivery, Add add) {
  constexpr std::string_view kDeadReason = "ESCROW_DEAD_REASON";
  switch (delivery.cause) {
    case broker::Cause::kRetriesExhausted:
      return add(kDeadReason, "retries exhausted");
    case broker::Cause::kRejected:
      return add(kDeadReason, "rejected by the consumer");
    case broker::Cause::kPassedOver:
      return add(kDeadReason, "members of the group disagree about their subscription");
    default:
      return;
  }
}

}  // namespace escrow::protocol
