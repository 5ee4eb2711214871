#pragma once

#include <string_view>

#include "broker/context.h"

namespace escrow::broker {

struct Delay {
  Millis amount{};
  bool absolute = false;  // Then `amount` counts from 1970.

  explicit operator bool() const { return amount > Millis(0); }
  // The clock is read in whole milliseconds, so one more keeps a delivery from being early.
  [[nodiscard]] Timestamp due(Timestamp from) const { return absolute ? Timestamp(amount) : from + amount + Millis(1); }
};

// The delay of a level, counted from 1. Levels past the last mean the last.
Millis delay_of_level(const Config& config, std::int64_t level);

// What a message's properties ask of the broker.
struct Directives {
  static constexpr std::string_view kDeliverAt = "TIMER_DELIVER_MS";
  static constexpr std::string_view kCheckImmunity = "CHECK_IMMUNITY_TIME_IN_SECONDS";

  static Directives read(std::string_view properties);

  [[nodiscard]] bool has_timer() const {
    return !timer_seconds.empty() || !timer_millis.empty() || !deliver_at.empty() || !delay_millis.empty();
  }
  // Fails for a time that is unreadable or too far off.
  [[nodiscard]] Result<Delay> delay(const Context& context) const;

  std::string_view unique_key;
  std::string_view tag;
  bool transactional = false;
  std::string_view producer_group;
  std::string_view immunity_seconds;
  std::string_view order_key;
  std::string_view message_group;
  std::string_view delay_level;
  std::string_view timer_seconds;
  std::string_view timer_millis;
  std::string_view deliver_at;
  std::string_view delay_millis;
  std::uint64_t digest = 0;  // Of all the properties, in any order: Go shuffles them between attempts.
};

}  // namespace escrow::broker
