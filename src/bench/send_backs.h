#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "bench/context.h"

namespace escrow::bench {

// Hands messages back for another delivery, as a failed listener does, with a bounded number of requests in flight.
class SendBacks {
 public:
  explicit SendBacks(Context& context) : context_(context), group_(context.options.consumer_group()) {}

  Status connect();
  void add(const Stamp& stamp, std::int64_t commit_log_offset);
  void advance();

 private:
  struct Failed {
    Stamp stamp;
    std::int64_t commit_log_offset = 0;
  };

  Status handle(Connection& connection, const wire::Frame& frame);

  Context& context_;
  std::string group_;
  Connection* connection_ = nullptr;
  std::deque<Failed> waiting_;
  std::vector<Failed> slots_;  // By opaque.
  std::vector<std::int32_t> free_slots_;
};

}  // namespace escrow::bench
