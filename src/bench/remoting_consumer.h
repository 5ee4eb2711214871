#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "bench/consumer.h"
#include "bench/send_backs.h"
#include "wire/message_record.h"

namespace escrow::bench {

// A push consumer that holds every queue: it keeps one long poll open on each.
class RemotingConsumer final : public Consumer {
 public:
  explicit RemotingConsumer(Context& context);

  // The first pulls leave at the next `advance`.
  Status connect() override;
  void keep_alive() override;
  Time advance(Time now) override;
  Status leave() override;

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

  SendBacks send_backs_;
  std::string group_;
  std::string client_id_;
  std::int64_t subscription_version_;
  Connection* connection_ = nullptr;
  std::vector<Queue> queues_;         // A pull's opaque is its queue's index.
  std::vector<QueueOffset> offsets_;  // The next to read from each.
  std::deque<Paused> paused_;
  bool left_ = false;
};

}  // namespace escrow::bench
