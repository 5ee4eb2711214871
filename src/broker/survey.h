#pragma once

#include <map>
#include <optional>

#include "broker/broker.h"

// The state of the whole broker, summed up for operators. Nothing here changes it.
namespace escrow::broker {

// How far a group is behind in one queue.
struct QueueLag {
  std::uint16_t queue = 0;
  std::optional<QueueOffset> offset;
  QueueOffset end = 0;
  QueueOffset lag = 0;
};
// Empty for a topic that does not exist yet. A broadcasting group has no lag, since its members keep their offsets.
std::vector<QueueLag> lag_by_queue(const Broker& broker, const store::Group& group,
                                   const store::Subscription& subscription);
QueueOffset lag_of(const Broker& broker, const store::Group& group, const store::Subscription& subscription);
QueueOffset lag_of(const Broker& broker, const store::Group& group);

QueueOffset size_of(const store::Topic& topic);
// By consumer group, deleted ones too.
store::ByName<QueueOffset> dead_letters_by_group(const Broker& broker);
// The groups that applications use.
std::vector<const store::Group*> application_groups(const Broker& broker);
// Whether the broker made it for its own purposes.
bool is_internal(const Broker& broker, std::string_view topic);

struct Vitals {
  Timestamp time;
  Counters counters;
  std::uint64_t pending = 0;
  std::uint64_t parked = 0;
  std::uint64_t held = 0;
  std::uint64_t conflicted = 0;
  Millis oldest_pending{};
  std::uint64_t timers = 0;
  QueueOffset lag = 0;
  QueueOffset dead_letters = 0;
  std::size_t connections = 0;
  std::uint64_t disk_used = 0;
  std::uint64_t disk_available = 0;
  bool refusing = false;
};
Vitals vitals_of(const Broker& broker);

}  // namespace escrow::broker
