#include "broker/directives.h"

#include <algorithm>

#include "base/hash.h"
#include "base/properties.h"
#include "base/text.h"

namespace escrow::broker {
namespace {

constexpr std::string_view kDelayLevel = "DELAY";
constexpr std::string_view kTimerSeconds = "TIMER_DELAY_SEC";

Result<std::int64_t> number(std::string_view name, std::string_view text) {
  if (const auto value = parse_integer<std::int64_t>(text)) return *value;
  return fail(Fault::kBadMessage, "the property {} must be a whole number, not '{}'", name, excerpt(text));
}

// `origin` is the value that means now, and `unit` the milliseconds in one.
Result<Delay> timer(const Config& config, std::string_view name, std::string_view text, std::int64_t origin,
                    std::int64_t unit) {
  const auto value = number(name, text);
  ESCROW_TRY(value);
  if (*value <= origin) return Delay{};
  if (*value - origin > config.max_delay.count() / unit) {
    return fail(Fault::kBadMessage, "{}={} is too far off: timerMaxDelaySec allows {} s", name, text,
                config.max_delay.count() / 1000);
  }
  return Delay{Millis(*value * unit), origin != 0};
}

}  // namespace

Millis delay_of_level(const Config& config, std::int64_t level) {
  if (level < 1) return {};
  return config.delay_levels[std::min(static_cast<std::size_t>(level), config.delay_levels.size()) - 1];
}

Directives Directives::read(std::string_view packed) {
  Directives found;
  properties::for_each(packed, [&](std::string_view name, std::string_view value) {
    found.digest += hash64({name.data(), name.size() + 1 + value.size()});
    if (name == properties::kUniqueKey) found.unique_key = value;
    if (name == properties::kTag) found.tag = value;
    if (name == properties::kTransactional) found.transactional = equal_ignoring_case(value, "true");
    if (name == properties::kProducerGroup) found.producer_group = value;
    if (name == kCheckImmunity) found.immunity_seconds = value;
    if (name == properties::kOrderKey) found.order_key = value;
    if (name == properties::kMessageGroup) found.message_group = value;
    if (name == kDelayLevel) found.delay_level = value;
    if (name == kTimerSeconds) found.timer_seconds = value;
    if (name == properties::kTimerMillis) found.timer_millis = value;
    if (name == kDeliverAt) found.deliver_at = value;
    if (name == properties::kDelayMillis) found.delay_millis = value;
  });
  return found;
}

Result<Delay> Directives::delay(const Context& context) const {
  const Config& config = context.config;
  if (!delay_level.empty()) {
    const auto level = number(kDelayLevel, delay_level);
    ESCROW_TRY(level);
    if (*level > 0) return Delay{delay_of_level(config, *level)};
  }
  if (!delay_millis.empty()) return timer(config, properties::kDelayMillis, delay_millis, 0, 1);
  if (!timer_seconds.empty()) return timer(config, kTimerSeconds, timer_seconds, 0, 1000);
  if (!timer_millis.empty()) return timer(config, properties::kTimerMillis, timer_millis, 0, 1);
  if (!deliver_at.empty()) return timer(config, kDeliverAt, deliver_at, epoch_millis(context.now), 1);
  return Delay{};
}

}  // namespace escrow::broker
