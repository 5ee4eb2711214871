#pragma once

#include <escrow/database.h>
#include <escrow/producer.h>

#include <chrono>
#include <functional>
#include <string>
#include <thread>

namespace escrow::client {

// Writes the message to `escrow_outbox`, in the transaction that is open on `database`, and returns its id. A Relay
// sends it once that has committed. Throws DatabaseError, also if no transaction is open.
std::string add_to_outbox(Database& database, Message message);

struct RelayOptions {
  std::chrono::milliseconds poll_interval{100};    // The pause when the outbox is empty.
  std::chrono::milliseconds retry_interval{1000};  // The pause after a failure.
};

// Sends the rows of `escrow_outbox` from a thread of its own, and deletes each once the broker has stored it.
//
// It holds no lock while it talks to the broker, so it never holds up the application. A crash, or a second relay,
// may send a message again under the same id, which an Inbox absorbs. Failures go to `Options::on_error`.
class Relay {
 public:
  // Throws Exception for a bad option. It waits for neither broker nor database.
  Relay(Options options, Connect connect, RelayOptions relay = {});

 private:
  void run(const std::stop_token& stop);
  std::chrono::milliseconds relay_some(const std::stop_token& stop);  // Returns how long to pause.

  RelayOptions options_;
  std::function<void(const Error&)> on_error_;
  Pool connections_;
  Producer producer_;
  std::jthread thread_;  // Last, so that it ends before what it uses.
};

}  // namespace escrow::client
