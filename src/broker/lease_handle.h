#pragma once

#include <optional>
#include <string>

#include "broker/context.h"

namespace escrow::broker {

// Names one delivery of one message to a group. A later delivery of that message has another `given_at`.
struct Handle {
  QueueKey queue;
  QueueOffset offset = 0;
  Timestamp given_at;
  Timestamp until;  // As the client was told. Only once the lease has ended does this decide whether it is stale.

  bool operator==(const Handle&) const = default;
};

// A handle as clients hold it. It ends with a check over itself and `scope`, so that one from another group or data
// folder, or a garbled one, is told from a real one. Access is a matter of accounts, not of this check.
class HandleText {
 public:
  static std::uint64_t scope_of(const store::Store& store, std::string_view group);

  HandleText(const Handle& handle, std::uint64_t scope);
  static std::optional<Handle> parse(std::string_view text, std::uint64_t scope);
  [[nodiscard]] std::string_view view() const { return {digits_.data(), digits_.size()}; }

 private:
  std::array<char, 56> digits_{};
};

}  // namespace escrow::broker
