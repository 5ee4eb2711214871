#pragma once

#include <compare>
#include <cstdint>
#include <utility>

namespace escrow {

// A number that only compares with its own kind. Zero means "none": every numbering starts above it.
template <class Tag, class Raw = std::uint64_t>
struct Id {
  constexpr Id() = default;
  constexpr explicit Id(Raw raw) : value(raw) {}
  constexpr explicit operator bool() const { return value != 0; }
  constexpr auto operator<=>(const Id&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, Id id) {  // NOLINT(readability-identifier-naming): Abseil's hook.
    return Hash::combine(std::move(hash), id.value);
  }

  Raw value = 0;
};

using LogPosition = Id<struct LogPositionTag>;  // Bytes into the log.
using MessageId = Id<struct MessageIdTag>;      // Where a record was first written. It outlives a move.
using TxnId = Id<struct TxnIdTag>;              // A row of the transaction table.
using TimerId = Id<struct TimerIdTag>;
using TopicId = Id<struct TopicIdTag, std::uint32_t>;
using ConnectionId = Id<struct ConnectionIdTag, std::uint32_t>;  // Unique within one run of the broker.

// Messages into one queue. Clients compute with these and may send negative ones, so they are plain numbers.
using QueueOffset = std::int64_t;

}  // namespace escrow
