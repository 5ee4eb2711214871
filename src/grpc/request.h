#pragma once

#include "broker/broker.h"
#include "grpc/outcome.h"
#include "grpc/session.h"

namespace escrow::grpc {

class Client;

// This thread's one message of that type, cleared. Its parts keep their memory from one use to the next.
template <class Message>
Message& reused() {
  thread_local Message message;
  message.Clear();
  return message;
}

// The way back to whoever made a call. It may outlive the call, and then does nothing.
class Responder {
 public:
  Responder(Service& service, const Session& session, const Call& call)
      : service_(&service), session_(session.id()), stream_(call.stream) {}

  // Calls `write(Session&, Call&)` if the call can still be written to.
  template <class Write>
  void with_call(Write write) const {
    Session* to = session();
    if (Call* call = to == nullptr ? nullptr : to->open_call(stream_)) write(*to, *call);
  }

  // One message of a stream.
  void send(const google::protobuf::MessageLite& message, When when) const;
  // The last or only message.
  void finish(const google::protobuf::MessageLite& message, When when) const;
  // A status and nothing else.
  void finish(const Outcome& outcome, When when) const;

  [[nodiscard]] Service& service() const { return *service_; }
  [[nodiscard]] Session* session() const { return service_->session(session_); }
  bool operator==(const Responder&) const = default;

 private:
  Service* service_;
  SessionId session_;
  StreamId stream_;
};

// A request being handled.
struct Request {
  Request(Service& from_service, Session& from, Call& on)
      : service(from_service), broker(from_service.broker()), session(from), call(on), reply(from_service, from, on) {}

  // For a request that reads a record first, and holds a work token meanwhile.
  [[nodiscard]] Outcome check_room_for_read() const;
  // Tells the operator of a refusal for lack of keys or rights.
  void mention(const Outcome& outcome) const;

  Service& service;
  broker::Broker& broker;
  Session& session;
  Call& call;
  const Responder reply;
  Client* client = nullptr;  // These two are set before a handler runs.
  broker::Caller caller;
};

}  // namespace escrow::grpc
