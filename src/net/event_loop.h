#pragma once

#include <functional>
#include <memory>

#include "base/clock.h"
#include "base/executor.h"
#include "base/result.h"
#include "net/link.h"
#include "net/tls.h"

namespace escrow::net {

// The core thread: sockets, posted tasks and one timer. It works in turns. First it handles all that is ready, then
// it calls `Hooks::turn`, then it writes to each connection once. So the busier it is, the more each system call does.
class EventLoop final : public Executor {
 public:
  struct Hooks {
    std::function<void(Timestamp)> set_time;  // Before any other call.
    std::function<Timestamp()> turn;          // Returns when the next turn is due at the latest.
    std::function<void()> signalled;          // SIGTERM or SIGINT.
  };

  struct Limits {
    std::size_t connections = 0;  // Of all loops of this process.
    std::size_t for_peers = 0;    // Further ones, which only a port for other nodes accepts.
    std::size_t memory = 0;       // For all of them together: see MemoryBudget.
  };

  enum class Audience : std::uint8_t { kClients, kPeers };

  EventLoop(const Clock& clock, Limits limits);
  ~EventLoop() override;

  void post(Task task) override;
  Status listen(const Endpoint& address, const Tls& tls, SessionFactory factory,
                Audience audience = Audience::kClients);
  // Ask before dialling for a client, or taking one from a peer. A refusal is logged.
  Status check_room_for_client();
  // The session is made at once, and may write. If the connection fails, it is destroyed in a later turn.
  void connect(const Endpoint& address, const Tls& tls, const SessionFactory& factory);

  // Until `stop`. An exception from a hook, task or session passes through.
  void run(Hooks hooks);
  void stop_listening();
  // Takes no more connections or input.
  void stop_reading();
  void stop();
  // Closes every connection.
  void close_all();

  [[nodiscard]] std::size_t connections() const;
  [[nodiscard]] bool all_sent() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace escrow::net
