#pragma once

#include <escrow/error.h>
#include <escrow/options.h>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/executor.h"
#include "wire/frame.h"

namespace escrow::client {

using Instant = std::chrono::steady_clock::time_point;
inline Instant now() { return std::chrono::steady_clock::now(); }

struct HostPort {
  // From `host:port` or `[v6]:port`.
  static std::optional<HostPort> parse(std::string_view address);

  std::string host;
  std::string port;
};

// One connection. Only the loop's thread uses it.
class Link {
 public:
  struct Listener {
    std::function<void(const wire::Frame&)> on_frame;
    std::function<void(const Error&)> on_lost;  // At most once, and never inside a call to the link.
  };

  virtual ~Link() = default;
  // What is appended in one turn of the loop leaves in one write, as soon as the connection is up.
  virtual Buffer& out() = 0;
  [[nodiscard]] virtual bool has_connected() const = 0;
  [[nodiscard]] virtual std::uint64_t bytes_received() const = 0;
  // The listener hears no more.
  virtual void close() = 0;
};

// A client's network thread, which owns all its state that has no lock. Asio and OpenSSL stay behind this interface.
class Loop : public Executor {
 public:
  // Throws Exception if the certificates cannot be read.
  static std::unique_ptr<Loop> start(const std::optional<Tls>& tls);

  // Runs `task` together with the next that is posted, or after `patience`. It does not wake the thread before that.
  virtual void post_unhurried(Task task, Millis patience) = 0;
  [[nodiscard]] virtual bool is_this_thread() const = 0;
  // Ends the thread after the task that it is running. Others never run.
  virtual void stop() = 0;
  virtual void after(Millis delay, Task task) = 0;

  // Only on the loop's thread.
  virtual std::shared_ptr<Link> connect(const std::string& address, Link::Listener listener) = 0;
};

}  // namespace escrow::client
