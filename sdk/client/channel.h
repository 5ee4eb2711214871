#pragma once

#include <array>
#include <map>

#include "client/loop.h"

namespace escrow::client {

// A request as it is put together. It points to the text that it is given, so it lives only until it is written.
class Request {
 public:
  explicit Request(wire::RequestCode code, std::string_view body = {}) : code_(code), body_(body) {}
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;

  // Leaves out an empty value, which Java would read as null and so not sign.
  Request& text(std::string_view name, std::string_view value);
  Request& number(std::string_view name, std::int64_t value);

  void write(Buffer& out, std::int32_t opaque, bool one_way, const std::optional<Credentials>& credentials);
  [[nodiscard]] wire::RequestCode code() const { return code_; }

 private:
  static constexpr std::size_t kMaxFields = 16;

  wire::RequestCode code_;
  std::string_view body_;
  std::size_t count_ = 0;
  std::array<wire::Field, kMaxFields> fields_;
  std::array<std::array<char, 20>, kMaxFields> digits_;
};

// A response, or why none came.
struct Reply {
  const wire::Frame* frame = nullptr;
  const Error* failure = nullptr;  // Set if there is no frame.
  bool may_have_arrived = true;
  std::string_view address;

  [[nodiscard]] bool is(wire::ResultCode code) const { return frame != nullptr && frame->result() == code; }
  [[nodiscard]] bool ok() const { return is(wire::ResultCode::kSuccess); }
  // Of a reply that is not `ok`.
  [[nodiscard]] Error error() const;
};

// Whether the same request may well succeed in a moment.
inline bool is_passing(Cause cause) {
  return cause == Cause::kUnreachable || cause == Cause::kTimedOut || cause == Cause::kBusy;
}

using OnReply = std::function<void(const Reply&)>;

// Requests to one address, over a connection that is made whenever there is none. Owned by the loop's thread.
class Channel {
 public:
  struct Events {
    std::function<void(Channel&)> on_new_connection;  // May make the first request on it.
    std::function<void(Channel&, const wire::Frame&)> on_request;
    std::function<void()> on_lost;
    // While calls wait and no byte arrives: the first after a second, which should ask something that is answered at
    // once, and the second after one more. Then both again.
    std::function<void(Channel&)> on_quiet;
    std::function<void(Channel&)> on_silent;
  };

  Channel(Loop& loop, const Options& options, std::string address, Events events)
      : loop_(loop), options_(options), address_(std::move(address)), events_(std::move(events)) {}

  // `on_reply` is called exactly once, and never inside this call.
  void call(Request& request, Instant deadline, OnReply on_reply);
  void call(Request& request, OnReply on_reply) { call(request, now() + options_.timeout, std::move(on_reply)); }
  void tell(Request& request);
  // Closes the connection, if there is one, and fails the calls that wait.
  void abandon();

  [[nodiscard]] const std::string& address() const { return address_; }
  [[nodiscard]] bool is_connected() const { return link_ && link_->has_connected(); }
  // From a lost connection until the next frame arrives.
  [[nodiscard]] bool is_down() const { return down_; }
  // From `on_silent` until the next byte arrives or the connection is lost.
  [[nodiscard]] bool is_silent() const { return silent_; }

 private:
  struct Call {
    Instant deadline;
    std::uint64_t frames_before = 0;
    std::size_t size = 0;
    OnReply on_reply;
  };

  Buffer& out();
  void receive(const wire::Frame& frame);
  void lose(const Error& error);
  void watch_deadlines();
  void expire();
  void watch_silence();

  Loop& loop_;
  const Options& options_;
  std::string address_;
  Events events_;
  std::shared_ptr<Link> link_;
  std::map<std::int32_t, Call> calls_;  // By opaque.
  std::uint32_t requests_ = 0;
  std::uint64_t frames_ = 0;
  std::uint64_t bytes_heard_ = 0;  // As of the last look at the deadlines.
  std::size_t quiet_looks_ = 0;
  bool silent_ = false;
  bool watching_ = false;
  bool down_ = false;
};

}  // namespace escrow::client
