#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "base/descriptor.h"
#include "base/result.h"
#include "etcd/options.h"

namespace httplib {
class ClientImpl;
}

namespace escrow::etcd {

// How long a member may stay silent before the next one is tried.
constexpr std::chrono::milliseconds kPatience{750};

// Where one member of etcd listens.
struct Url {
  bool tls = false;
  std::string host;
  std::uint16_t port = 0;

  [[nodiscard]] std::string text() const;
  bool operator==(const Url&) const = default;
};

// The endpoints, if they and the settings that go with them make sense.
Result<std::vector<Url>> parse_endpoints(const Options& options);

// HTTP to one member at a time, kept alive between requests. One thread posts, and any may interrupt.
class Connection {
 public:
  struct Request {
    std::string path;
    std::string body;
    std::string token;
    std::chrono::milliseconds patience;
    std::function<bool(int status, std::string_view piece)> receive;  // False ends the request, without an error.
  };

  explicit Connection(const Options& options);
  ~Connection();

  // The answer's status. The fault is kUnavailable unless the settings are to blame.
  Result<int> post(const Url& url, const Request& request);

  // Reads the certificates and the key, to find out early if they are of no use.
  static Status check_files(const Options& options);

  // Breaks the socket, if there is one just now. It does not wait.
  void interrupt();
  // Ends the request under way, and fails all later ones.
  void close();
  [[nodiscard]] bool is_closed() const { return closed_; }

 private:
  Status open(const Url& url);
  void hold(Descriptor socket);

  const Options& options_;
  std::atomic<bool> closed_ = false;
  std::mutex posting_;
  Url url_;
  std::unique_ptr<httplib::ClientImpl> http_;
  std::mutex socket_mutex_;
  Descriptor socket_{-1};  // A duplicate of the library's, whose own stop() waits for a connect or a handshake.
};

}  // namespace escrow::etcd
