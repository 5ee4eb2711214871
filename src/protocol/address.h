#pragma once

#include <cstdint>
#include <string>

namespace escrow::protocol {

// How clients should reach the broker.
struct Address {
  std::string host;  // Empty for whichever address they connected to.
  std::uint16_t port = 0;
  std::uint16_t shard_step = 0;  // From the port of one shard to that of the next.
};

}  // namespace escrow::protocol
