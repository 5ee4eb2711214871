#pragma once

#include <httplib.h>

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace escrow::http {

// The library's server with bounds on what a stranger can hold. The library itself buffers headers of any size for any
// time, and queues any number of connections.
//
// A connection carries one request. The body of a refused one stays unread, and must not be taken for the next.
class Transport final : public httplib::Server {
 public:
  // It speaks HTTPS if the files are named.
  Transport(const std::string& certificate_file, const std::string& key_file);

  [[nodiscard]] bool is_valid() const override { return !secure_ || tls_ != nullptr; }

  // Ends the connections that are late with their headers, or with `all` every one from now on. For any thread.
  void cut_off(bool all = false);

 private:
  using Time = std::chrono::steady_clock::time_point;

  bool process_and_close_socket(socket_t socket) override;
  void set_deadline(socket_t socket, Time deadline);

  const bool secure_;
  std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> tls_{nullptr, SSL_CTX_free};
  std::mutex mutex_;
  std::map<socket_t, Time> deadlines_;
  bool closed_ = false;
};

}  // namespace escrow::http
