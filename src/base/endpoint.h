#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace escrow {

// An IP address and port.
struct Endpoint {
  std::array<char, 16> bytes{};  // Network order. IPv4 uses the first four.
  bool is_v6 = false;
  std::uint16_t port = 0;

  // From a numeric IPv4 or IPv6 address.
  static std::optional<Endpoint> parse(std::string_view host, std::uint16_t port);
  // From 4 or 16 bytes in network order.
  static Endpoint from_address(std::string_view address, std::uint16_t port);

  [[nodiscard]] std::string_view address() const { return {bytes.data(), is_v6 ? 16U : 4U}; }
  [[nodiscard]] bool is_loopback() const;
  [[nodiscard]] std::string host() const;
  [[nodiscard]] std::string text() const;  // `host:port`

  bool operator==(const Endpoint&) const = default;
};

// Why a port could not be opened, given errno, and what to do.
[[nodiscard]] Error cannot_listen(const Endpoint& address, int code);

}  // namespace escrow
