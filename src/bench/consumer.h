#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "bench/context.h"
#include "bench/send_backs.h"
#include "wire/message_record.h"

namespace escrow::bench {

// A push consumer that holds every queue: it keeps one long poll open on each, and verifies what comes.
class Consumer {
 public:
  explicit Consumer(Context& context);

  // Joins the group and finds where each queue starts. The first pulls leave at the next `advance`.
  Status connect();
  void keep_alive();
  // Sends what is due, and returns when to call again if nothing arrives before then.
  Time advance(Time now);
  // Stores the group's offsets and releases its locks.
  Status leave();

  // With `--consume-only`: how many messages the queues held at the start.
  [[nodiscard]] std::uint64_t stored() const { return stored_; }
  // How many messages have come, whatever became of them.
  [[nodiscard]] std::uint64_t received() const { return received_; }

 private:
  struct Paused {
    std::size_t queue;
    Time resume_at;
  };

  Status add_queue(Queue queue);
  [[nodiscard]] Request locks(wire::RequestCode which) const;
  void pull(std::size_t index);
  Status handle(Connection& connection, const wire::Frame& frame);
  void consume(const wire::MessageRecord& record);

  Context& context_;
  SendBacks send_backs_;
  std::string group_;
  std::string client_id_;
  std::int64_t subscription_version_;
  Connection* connection_ = nullptr;
  std::vector<Queue> queues_;         // A pull's opaque is its queue's index.
  std::vector<QueueOffset> offsets_;  // The next to read from each.
  std::deque<Paused> paused_;
  std::uint64_t stored_ = 0;
  std::uint64_t received_ = 0;
  bool left_ = false;
};

}  // namespace escrow::bench
