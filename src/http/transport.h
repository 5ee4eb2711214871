#pragma once

#include <httplib.h>

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "base/endpoint.h"
#include "base/result.h"

namespace escrow::http {

// The library's server with bounds on what a stranger can hold. The library itself buffers headers of any size for any
// time, queues any number of connections, and stops listening for good when the system is out of descriptors.
//
// A connection is kept only after a request that was read whole. The body of a refused one stays unread, and must not
// be taken for the next.
class Transport final : public httplib::Server {
 public:
  // It speaks HTTPS if the files are named.
  Transport(const std::string& certificate_file, const std::string& key_file);
  // Ends all connections, and joins its threads.
  ~Transport() override;

  [[nodiscard]] bool is_valid() const override { return !secure_ || tls_ != nullptr; }

  // Takes the port, and serves it on threads of its own.
  Status start(const Endpoint& address);
  // Ends the connections that are late with their headers. For any thread.
  void cut_off();

 private:
  using Time = std::chrono::steady_clock::time_point;

  void accept_all();
  void serve(socket_t socket);
  template <class Stream>
  bool process(Stream& stream, bool& client_closes, const std::function<void(httplib::Request&)>& after_head);
  void set_deadline(socket_t socket, Time deadline);

  const bool secure_;
  std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> tls_{nullptr, SSL_CTX_free};
  std::mutex mutex_;
  std::map<socket_t, Time> deadlines_;
  std::atomic<bool> closed_ = false;
  std::thread acceptor_;
};

}  // namespace escrow::http
