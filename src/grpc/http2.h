#pragma once

#include <string_view>

#include "base/result.h"
#include "grpc/call.h"
#include "net/link.h"

struct nghttp2_session;

namespace escrow::grpc {

// The server's side of one HTTP/2 connection, in gRPC's terms. Nothing else knows nghttp2.
class Http2 {
 public:
  // These run inside nghttp2, so they only take note: they must not throw, nor call the broker.
  class Events {
   public:
    virtual ~Events() = default;
    // The call must stay where it is until `on_close`.
    virtual Call& on_open(StreamId stream) = 0;
    // Its headers are complete, its input has grown, or its input has ended.
    virtual void on_input(Call& call) = 0;
    virtual void on_sent(std::size_t bytes) = 0;
    virtual void on_close(Call& call) = 0;
  };

  // What a stream may send before `widen`.
  static constexpr std::size_t kFirstWindow = 65'535;

  Http2(net::Link& link, Events& events);
  Http2(const Http2&) = delete;
  Http2& operator=(const Http2&) = delete;
  ~Http2();

  // Takes all of `input`. After a failure, the connection is of no more use.
  Status receive(std::string_view input);
  // Lets the client send that many more bytes on the stream.
  void widen(const Call& call, std::size_t bytes);
  // More of the call's output, or its end, has been released.
  void respond(Call& call);
  // Tells the client to start no more calls. Those on their way are still taken, until it shows that it has heard.
  void warn_of_going();
  [[nodiscard]] bool has_heard_warning() const { return heard_warning_; }
  // Takes no more calls.
  void go_away();
  // Writes to the link all that flow control allows. False once the connection is over.
  bool send();

 private:
  struct Callbacks;

  net::Link& link_;
  Events& events_;
  nghttp2_session* session_ = nullptr;
  Call* opening_ = nullptr;  // The call whose headers are arriving.
  bool warned_ = false;
  bool heard_warning_ = false;
};

}  // namespace escrow::grpc
