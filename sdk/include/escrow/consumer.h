#pragma once

#include <escrow/error.h>
#include <escrow/message.h>
#include <escrow/options.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace escrow::client {

enum class Disposition : std::uint8_t {
  kDone,
  kRetry,       // Delivered again later, and a dead letter after `max_retries`.
  kDeadLetter,  // It can never succeed: to the group's dead letters now.
};

// Called from several threads at once. An exception counts as kRetry, and goes to `Options::on_error`.
using Handler = std::function<Disposition(const Received&)>;

struct Subscription {
  std::string topic;
  std::string tags = "*";  // Such as `paid || shipped`.
  std::string sql;         // In place of `tags`, an SQL92 condition on properties, such as `amount > 100`.
};

// Where a group begins in a queue that it has never read. Brokers start it at the beginning of a young queue anyway.
enum class StartFrom : std::uint8_t { kFirst, kLast };

struct ConsumerOptions {
  std::string group;  // Its members divide the queues among them, and must subscribe alike.
  std::vector<Subscription> subscriptions;
  // One message of a queue at a time, in order. A retry then holds up its queue.
  bool ordered = false;
  std::size_t threads = 4;
  StartFrom start_from = StartFrom::kFirst;
  int max_retries = 16;
  // A level of the broker's `messageDelayLevel`, where 1 is a second. With 0, the delay starts at 10 s and grows.
  int retry_delay_level = 0;
  std::chrono::milliseconds ordered_retry_delay{1000};
  // Pulling pauses while this much waits for the handler. Each queue may overshoot by one pull.
  std::size_t max_buffered = 4096;
  std::size_t max_buffered_bytes = std::size_t{32} << 20;
};

// Hands each message of its group's subscriptions to one member's handler, at least once.
class Consumer {
 public:
  // Starts consuming, as soon as a broker can be reached. Throws Exception for a bad option, and for a filter or
  // credentials that a reachable broker refuses.
  Consumer(Options options, ConsumerOptions consumer, Handler handler);
  ~Consumer();
  Consumer(const Consumer&) = delete;
  Consumer& operator=(const Consumer&) = delete;

  // Waits for running handlers, stores the offsets and leaves the group, whose other members take over at once.
  // The destructor calls it. Not from the handler.
  void stop();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace escrow::client
