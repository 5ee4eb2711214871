#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/endpoint.h"

namespace escrow::broker {

// A set of IP addresses, in the notation of RocketMQ's white lists.
class AddressSet {
 public:
  // Adds `*`, `192.0.2.1`, `192.0.2.*`, `192.0.2.1-20`, `192.0.2.{1,2}`, the like in IPv6, or several between commas.
  // False if the text is none of these.
  [[nodiscard]] bool add(std::string_view pattern);

  [[nodiscard]] bool contains(const Endpoint& address) const;
  [[nodiscard]] bool empty() const { return ranges_.empty(); }

 private:
  // Each part of an address must lie between the same parts of these two.
  struct Range {
    Endpoint low;
    Endpoint high;

    static std::optional<Range> parse(std::string_view pattern);
    [[nodiscard]] bool contains(const Endpoint& address) const;
  };

  std::vector<Range> ranges_;
};

}  // namespace escrow::broker
