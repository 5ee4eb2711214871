#pragma once

#include <optional>

#include "remoting/session.h"

namespace escrow::remoting {

using protocol::When;

// The way back to whoever sent a request. It may outlive the connection, and then does nothing.
class Responder {
 public:
  Responder(Service& service, ConnectionId connection, const wire::Header& request)
      : service_(&service),
        connection_(connection),
        opaque_(request.opaque),
        encoding_(request.encoding),
        one_way_(request.is_one_way()) {}

  // Calls `write(wire::FrameWriter&, Session&)` for the fields and body.
  template <class Write>
  void send(When when, wire::ResultCode code, std::string_view remark, Write write) const {
    Session* to = one_way_ ? nullptr : session();
    if (to == nullptr) return;
    wire::FrameWriter frame(when == When::kNow ? to->link().output() : to->held(),
                            wire::response_header(code, opaque_, encoding_), remark);
    write(frame, *to);
    frame.finish();
  }

  void body(std::string_view bytes, When when = When::kNow) const;
  void number(std::string_view name, std::int64_t value) const;
  // An empty success once the log has settled, or the error.
  void done(const Status& status = {}) const;
  void refuse(const Error& error) const;
  void refuse(wire::ResultCode code, std::string_view remark) const;

  // For a request that reads a record first. While the copy lives, it counts against its connection's share of reads.
  [[nodiscard]] Responder after_read() const {
    Responder copy = *this;
    copy.read_ = session()->read_token();
    return copy;
  }

  [[nodiscard]] Service& service() const { return *service_; }
  [[nodiscard]] Session* session() const { return service_->session(connection_); }
  [[nodiscard]] bool one_way() const { return one_way_; }

 private:
  Service* service_;
  ConnectionId connection_;
  std::int32_t opaque_;
  wire::Encoding encoding_;
  bool one_way_;
  std::shared_ptr<const void> read_;
};

// A request being handled. Read all its fields, then check `valid`.
class Request {
 public:
  Request(Service& from_service, Session& from, const wire::Frame& received)
      : service(from_service),
        broker(from_service.broker()),
        session(from),
        frame(received),
        reply(from_service, from.id(), received) {}

  [[gnu::always_inline]] std::string_view text(std::string_view name) {
    const std::string_view value = frame.fields.text(name);
    if (value.empty()) reject(name, value);
    return value;
  }
  [[gnu::always_inline]] std::optional<std::int64_t> optional_number(std::string_view name) {
    const std::string_view value = frame.fields.text(name);
    if (value.empty()) return {};
    const auto parsed = parse_integer<std::int64_t>(value);
    if (!parsed) reject(name, value);
    return parsed;
  }
  [[gnu::always_inline]] std::int64_t number(std::string_view name) {
    const auto value = optional_number(name);
    if (!value) reject(name, {});
    return value.value_or(0);
  }
  Timestamp time(std::string_view name) { return from_epoch_millis(number(name)); }
  MessageId message_id(std::string_view name) { return MessageId(static_cast<std::uint64_t>(number(name))); }

  // An error that names the first field that was missing or malformed.
  [[nodiscard]] Status valid() const { return error_ ? Status(*error_) : Status(); }

  Service& service;
  broker::Broker& broker;
  Session& session;
  const wire::Frame& frame;
  const Responder reply;
  broker::Caller caller;

 private:
  void reject(std::string_view name, std::string_view value);

  std::optional<Error> error_;
};

}  // namespace escrow::remoting
