#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "bench/timing.h"

// A body describes itself, so any run can verify it, or answer a check for it, with no record of what was sent.
namespace escrow::bench {

// What its sender means to become of a message.
enum class Fate : std::uint32_t { kDelivered, kRolledBack, kLeftPending, kFilteredOut };

// The first bytes of every body.
struct Stamp {
  std::uint64_t run = 0;
  std::uint64_t sequence = 0;
  Time due{};              // When it was meant to be sent or, with a timer, delivered.
  std::uint32_t lane = 0;  // A lane has one send in flight at a time, so its messages have an order.
  Fate fate = Fate::kDelivered;

  bool operator==(const Stamp&) const = default;
};

constexpr std::size_t kMinBodySize = sizeof(Stamp) + 8;

// The names of a message.
class MessageKey {
 public:
  MessageKey(std::uint64_t run, std::uint64_t sequence);

  [[nodiscard]] std::string_view unique() const { return {digits_.data(), digits_.size()}; }
  // As long as a typical order number. It keeps enough of the run to differ from those of earlier runs.
  [[nodiscard]] std::string_view business() const { return unique().substr(10); }

 private:
  std::array<char, 32> digits_{};
};

// Bodies of one size: a stamp, then random bytes that the stamp selects.
class Payloads {
 public:
  explicit Payloads(std::size_t body_size);

  void append(Buffer& out, const Stamp& stamp) const;
  [[nodiscard]] bool is_intact(std::string_view body) const;
  // The stamp of a body of any size, unverified.
  static std::optional<Stamp> peek(std::string_view body);

 private:
  [[nodiscard]] std::string_view filler(std::string_view stamp) const;

  std::string noise_;
};

}  // namespace escrow::bench
