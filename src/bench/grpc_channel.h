#pragma once

#include <functional>
#include <list>
#include <memory>

#include "bench/context.h"
#include "grpc_schema/framing.h"
#include "grpc_schema/messaging.pb.h"

struct nghttp2_session;

namespace escrow::bench {

// One gRPC client on a connection of its own, with the headers that the official ones send.
class GrpcChannel {
 public:
  // Given each message of the reply, and then nothing. An error ends the run, and so does a call that fails.
  using OnReply = std::function<Status(std::optional<std::string_view>)>;

  GrpcChannel(Context& context, std::size_t index) : context_(context), client_id_(context.client_id(index)) {}
  // Connects, opens the Telemetry stream with these settings, and waits for the server's.
  Status open(const pb::Settings& settings, std::function<Status(const pb::TelemetryCommand&)> on_command = {});
  void heartbeat();
  Status leave();

  void call(std::string_view method, const google::protobuf::MessageLite& request, OnReply on_reply);
  // For a method with one answer. `use` gets it whatever its status.
  template <class Response, class Use>
  void ask(std::string_view method, const google::protobuf::MessageLite& request, Response& response, Use use) {
    call(method, request, [method, &response, use](std::optional<std::string_view> bytes) -> Status {
      if (!bytes) return {};
      return grpc::parse(*bytes, response) ? use(response) : malformed(method);
    });
  }
  // Hands the calls made since the last time to the network.
  Status flush();

  static Error malformed(std::string_view method);
  // An error unless the status is OK.
  static Status check(std::string_view method, const pb::Status& status);

 private:
  struct Call {
    std::string path;
    Buffer out;
    Buffer in;
    OnReply on_reply;
    bool stays_open = false;
    bool succeeded = false;
    std::string complaint;
    std::list<Call>::iterator self;
  };
  struct Callbacks;

  Call& start(std::string_view method, const google::protobuf::MessageLite& request, OnReply on_reply);
  Result<std::size_t> receive(std::string_view bytes);
  Status await(const bool& done, std::string_view method);

  Context& context_;
  std::string client_id_;
  std::string date_time_;  // When it was opened, which is all that a signature covers.
  std::string authorization_;
  pb::HeartbeatRequest heartbeat_;
  pb::StatusResponse status_;
  Connection* connection_ = nullptr;
  std::list<Call> calls_;
  std::list<Call> spare_;
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_{nullptr, nullptr};
  Status failure_;
  bool greeted_ = false;
  bool left_ = false;
};

// `--grpc`, as a request names it.
pb::Endpoints endpoints_of(const Options& options);

}  // namespace escrow::bench
