#pragma once

#include <escrow/error.h>
#include <escrow/message.h>
#include <escrow/options.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace escrow::client {

struct ProducerOptions {
  std::string group = "escrow-producer";
  // Past either limit on unfinished sends, the next waits for room, and fails with kBusy after `Options::timeout`.
  std::size_t max_in_flight = 4096;
  std::size_t max_bytes_in_flight = std::size_t{32} << 20;
};

// True if the broker has stored the messages.
struct [[nodiscard]] Receipt {
  std::optional<Error> error;
  bool in_doubt = false;  // With an error: a request went unanswered, so the messages may be stored all the same.
  std::string id;         // Of the first message, like `offset`.
  std::string broker;
  int queue = 0;
  std::int64_t offset = 0;

  explicit operator bool() const { return !error; }
};

// Sends ordinary messages, at least once: a send is repeated when its connection breaks. Any thread may call it.
class Producer {
 public:
  // Called exactly once, on the network thread, so it must not block. It may start further asynchronous sends.
  // A send that is refused before it starts is answered on the calling thread.
  using Done = std::function<void(Receipt)>;

  // Throws Exception for a bad option. It does not wait for a broker.
  explicit Producer(Options options, ProducerOptions producer = {});
  ~Producer();
  Producer(const Producer&) = delete;
  Producer& operator=(const Producer&) = delete;

  Receipt send(Message message);
  void send_async(Message message, Done done);

  // Messages of one topic, without order key or delay, stored side by side in one queue.
  Receipt send_batch(std::vector<Message> messages);
  void send_batch_async(std::vector<Message> messages, Done done);

  // Waits for the sends in flight, and refuses later ones. The destructor calls it. Not from a callback.
  void stop();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace escrow::client
