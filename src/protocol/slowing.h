#pragma once

#include "broker/broker.h"

namespace escrow::protocol {

// Whether a connection that was paused for sending faster than the disk takes must stay so. A log without space or
// replicas will not catch up, and the client must hear that its sends are refused.
inline bool should_stay_slowed(const broker::Broker& broker) {
  return broker.sends.under_pressure() && !broker.context.store.log().out_of_space() && !broker.context.outage;
}

}  // namespace escrow::protocol
