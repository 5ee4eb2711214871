#include "grpc/request.h"

#include "grpc/methods.h"

namespace escrow::grpc {

void Responder::send(const google::protobuf::MessageLite& message, When when) const {
  with_call([&](Session& session, Call& call) {
    append_message(call.output, message);
    session.send(call, when);
  });
}

void Responder::finish(const google::protobuf::MessageLite& message, When when) const {
  with_call([&](Session& session, Call& call) {
    append_message(call.output, message);
    session.end(call, when);
  });
}

void Responder::finish(const Outcome& outcome, When when) const {
  auto& response = reused<pb::StatusResponse>();
  outcome.write(*response.mutable_status());
  finish(response, when);
}

Outcome Request::check_room_for_read() const {
  if (!session.busy()) return {};
  return fail(Fault::kUnavailable, "too many of this connection's calls are waiting for the disk; try again");
}

void Request::mention(const Outcome& outcome) const {
  if (outcome.code() != pb::UNAUTHORIZED && outcome.code() != pb::FORBIDDEN) return;
  service.warn(fmt::format("refused {} from {}: {}", call.metadata.method->name, session.link().remote().host(),
                           outcome.message()));
}

}  // namespace escrow::grpc
