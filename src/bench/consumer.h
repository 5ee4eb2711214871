#pragma once

#include <cstdint>
#include <optional>

#include "bench/context.h"

namespace escrow::bench {

// Reads every queue and verifies what comes. Each protocol has its own kind.
class Consumer {
 public:
  explicit Consumer(Context& context) : context_(context) {}
  virtual ~Consumer() = default;

  // Joins the group and finds where it starts.
  virtual Status connect() = 0;
  virtual void keep_alive() = 0;
  // Sends what is due, and returns when to call again if nothing arrives before then.
  virtual Time advance(Time now) = 0;
  // Stores the group's progress and gives up its queues.
  virtual Status leave() = 0;

  // With `--consume-only`: how many messages the queues held at the start.
  [[nodiscard]] std::uint64_t stored() const { return stored_; }
  // How many messages have come, whatever became of them.
  [[nodiscard]] std::uint64_t received() const { return received_; }

 protected:
  // The stamp of an intact message of this run. `names` must hold its unique key.
  std::optional<Stamp> verify(std::string_view body, std::string_view names);

  Context& context_;
  std::uint64_t stored_ = 0;

 private:
  std::uint64_t received_ = 0;
};

}  // namespace escrow::bench
