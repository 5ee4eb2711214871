#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "bench/keys.h"
#include "bench/timing.h"

namespace escrow::bench {

// The shape of one run. command.cc explains each value to the user, and checks it.
struct Options {
  std::string namesrv = "127.0.0.1:9876";
  std::string grpc;  // Empty for Remoting.
  bool tls = false;
  std::optional<Keys> keys;
  std::string topic = "bench";
  std::uint32_t topics = 1;
  std::uint32_t queues = 16;

  std::size_t body_size = 1024;
  bool plain = false;
  std::uint32_t batch = 1;
  double rollback_share = 0;
  std::uint64_t pending = 0;
  Seconds timer_delay{0};
  Seconds timer_spread{0};

  std::uint32_t connections = 4;
  std::uint32_t in_flight = 1024;
  std::uint64_t backlog = 0;  // 0 picks one that suits the rest.
  std::uint32_t rate = 0;     // 0 is a closed loop.

  Seconds warm_up{1};
  Seconds duration{5};
  std::uint64_t count = 0;
  Seconds patience{15};

  bool orderly = false;
  bool sql92 = false;
  std::int32_t retries = 0;
  bool produce_only = false;
  bool consume_only = false;
  std::uint32_t lookups = 0;
  bool first_send = false;
  bool json = false;

  [[nodiscard]] bool has_timers() const { return timer_delay + timer_spread > Seconds(0); }
  [[nodiscard]] std::string topic_name(std::uint32_t index) const {
    return topics == 1 ? topic : topic + '-' + std::to_string(index);
  }
  [[nodiscard]] std::string producer_group() const { return topic + "-producers"; }
  [[nodiscard]] std::string consumer_group() const { return topic + "-consumers"; }
  [[nodiscard]] std::string retry_topic() const { return "%RETRY%" + consumer_group(); }
};

}  // namespace escrow::bench
