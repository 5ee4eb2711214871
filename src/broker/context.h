#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "broker/access.h"
#include "store/store.h"

namespace escrow::broker {

using store::Cause;
using store::Content;
using store::Delivery;
using store::QueueKey;
using store::Source;

class Directory;

// The settings that the rules depend on. docs/settings.md explains them.
struct Config {
  std::string broker_name;
  std::string cluster_name;
  std::size_t shard = 0;
  bool auto_create_topics = true;
  bool auto_create_groups = true;
  std::uint16_t default_queues = 0;
  std::size_t max_body_size = 0;

  bool reject_transactions = false;
  std::uint64_t max_open_transactions = 0;
  Millis first_check_after{};
  Millis max_check_gap{};
  std::uint16_t max_checks = 0;
  Millis parked_check_gap{};  // Zero for never.

  std::vector<Millis> delay_levels;
  Millis max_delay{};

  Millis retention{};
  Millis hard_retention{};  // Zero for none.
  std::uint64_t segment_size = 0;
  std::uint64_t disk_quota = 0;  // Zero for none.
};

// Since this run began.
struct Counters {
  std::uint64_t published = 0;
  std::uint64_t delivered = 0;
  std::uint64_t committed = 0;
  std::uint64_t rolled_back = 0;
  std::uint64_t checks = 0;
  std::uint64_t conflicts = 0;
  std::uint64_t dead_letters = 0;
  std::uint64_t refused_sends = 0;
};

// What every rule works on. All of src/broker runs on the core thread.
struct Context {
  store::Store& store;
  const Config config;
  Timestamp now;  // As last told by the event loop.
  Counters counters;
  Access access;
  const Directory* directory = nullptr;  // The other shards. Null without a cluster.
  // Set while the log cannot settle for lack of replicas. The rules rest, and only routes are answered.
  std::optional<Error> outage;

  [[nodiscard]] const store::Catalog& catalog() const { return store.catalog(); }
  // False for a message that has expired, and for a dead letter that has been discarded.
  [[nodiscard]] bool has_body(const Delivery& delivery) const {
    return delivery.body && delivery.body >= store.start();
  }
  // An entry without a body if the queue no longer reaches back to `offset`.
  [[nodiscard]] store::QueueEntry entry_at(QueueKey queue, QueueOffset offset) const {
    return offset < catalog().queue(queue).begin ? store::QueueEntry() : store.entry(queue, offset);
  }
};

// A message as a client sees it. The views are valid during the call that passes it.
struct Message {
  MessageId id;
  Delivery delivery;
  QueueOffset offset = 0;
  Timestamp stored_at;
  std::string_view topic;  // Of its queue. For a retry or dead letter, `content.topic` is where it was sent.
  Content content;
};

}  // namespace escrow::broker
