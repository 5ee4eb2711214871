#pragma once

#include <escrow/error.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>

namespace escrow::client {

struct Credentials {
  std::string access_key;
  std::string secret_key;
};

struct Tls {
  std::string ca_file;      // The certificates to trust, in PEM. Empty: the system's.
  std::string server_name;  // The name that certificates must hold. Empty: the host that is dialled.
  bool verify = true;       // Without it, anybody on the path can pose as the broker.
};

// How to reach the brokers. Each producer and consumer has connections and one network thread of its own.
struct Options {
  std::string name_servers;  // `host:port`, with `;` between several.
  std::optional<Credentials> credentials;
  std::optional<Tls> tls;
  // The longest that a send may take with all its retries, and that any other request waits for its answer.
  std::chrono::milliseconds timeout{5000};
  // How often routes are read again and heartbeats sent. A failure makes both happen at once.
  std::chrono::milliseconds refresh_interval{20000};
  // Hears of failures that no call can return, such as a callback that threw during a check. It may be called from
  // any of the client's threads, and must not block. Unset: a line on standard error.
  std::function<void(const Error&)> on_error;
};

}  // namespace escrow::client
