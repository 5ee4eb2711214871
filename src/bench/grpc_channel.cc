#include "bench/grpc_channel.h"

#include <fmt/chrono.h>
#include <nghttp2/nghttp2.h>

#include "base/text.h"

namespace escrow::bench {
namespace {

constexpr std::int32_t kWindow = 64 * kMiB;

nghttp2_nv header(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NO_COPY_NAME};
}

std::string_view text_of(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

}  // namespace

struct GrpcChannel::Callbacks {
  static Call* call_of(nghttp2_session* session, std::int32_t stream) {
    return static_cast<Call*>(nghttp2_session_get_stream_user_data(session, stream));
  }
  static int report(void* user, Status status) {
    if (status) return 0;
    static_cast<GrpcChannel*>(user)->failure_ = std::move(status);
    return NGHTTP2_ERR_CALLBACK_FAILURE;
  }

  static ssize_t on_read(nghttp2_session*, std::int32_t, std::uint8_t* to, std::size_t room, std::uint32_t* flags,
                         nghttp2_data_source* source, void*) {
    Call& call = *static_cast<Call*>(source->ptr);
    if (call.out.empty()) return NGHTTP2_ERR_DEFERRED;
    const std::size_t size = call.out.view().copy(reinterpret_cast<char*>(to), room);
    call.out.consume(size);
    if (call.out.empty() && !call.stays_open) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(size);
  }

  static int on_header(nghttp2_session* session, const nghttp2_frame* frame, const std::uint8_t* name,
                       std::size_t name_size, const std::uint8_t* value, std::size_t value_size, std::uint8_t, void*) {
    Call* call = call_of(session, frame->hd.stream_id);
    if (call == nullptr) return 0;
    if (text_of(name, name_size) == "grpc-status") call->succeeded = text_of(value, value_size) == "0";
    if (text_of(name, name_size) == "grpc-message") call->complaint = text_of(value, value_size);
    return 0;
  }

  static int on_data(nghttp2_session* session, std::uint8_t, std::int32_t stream, const std::uint8_t* bytes,
                     std::size_t size, void* user) {
    Call* call = call_of(session, stream);
    if (call == nullptr) return 0;
    call->in.append(text_of(bytes, size));
    for (std::optional<grpc::Prefix> prefix;
         (prefix = grpc::Prefix::read(call->in.view())) && prefix->framed_size() <= call->in.size();) {
      if (const int failed = report(user, call->on_reply(call->in.view().substr(grpc::Prefix::kSize, prefix->size)))) {
        return failed;
      }
      call->in.consume(prefix->framed_size());
    }
    return 0;
  }

  // The server may end a call whose request is still open.
  static int on_frame(nghttp2_session* session, const nghttp2_frame* frame, void*) {
    const Call* call = call_of(session, frame->hd.stream_id);
    if (call != nullptr && call->stays_open && frame->hd.type == NGHTTP2_HEADERS &&
        (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0) {
      nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, frame->hd.stream_id, NGHTTP2_NO_ERROR);
    }
    return 0;
  }

  static int on_close(nghttp2_session* session, std::int32_t stream, std::uint32_t, void* user) {
    auto& channel = *static_cast<GrpcChannel*>(user);
    Call* call = call_of(session, stream);
    if (call == nullptr || channel.left_) return 0;
    const Status ended =
        call->succeeded ? call->on_reply({}) : fail(Fault::kIo, "{} failed: {}", call->path, excerpt(call->complaint));
    channel.spare_.splice(channel.spare_.begin(), channel.calls_, call->self);
    return report(user, ended);
  }
};

pb::Endpoints endpoints_of(const Options& options) {
  const std::size_t colon = options.grpc.rfind(':');
  pb::Endpoints endpoints;
  endpoints.set_scheme(pb::DOMAIN_NAME);
  pb::Address& address = *endpoints.add_addresses();
  address.set_host(options.grpc.substr(0, colon));
  address.set_port(parse_integer<std::int32_t>(std::string_view(options.grpc).substr(colon + 1)).value_or(0));
  return endpoints;
}

Error GrpcChannel::malformed(std::string_view method) {
  return fail(Fault::kInvalid, "the answer to {} is malformed", method);
}

Status GrpcChannel::check(std::string_view method, const pb::Status& status) {
  if (status.code() == pb::OK) return {};
  return fail(Fault::kInvalid, "{} was answered with code {}: {}", method, static_cast<int>(status.code()),
              excerpt(status.message()));
}

Status GrpcChannel::open(const pb::Settings& settings, std::function<Status(const pb::TelemetryCommand&)> on_command) {
  const auto connection =
      context_.network.connect_bytes(context_.options.grpc, std::bind_front(&GrpcChannel::receive, this));
  ESCROW_TRY(connection);
  connection_ = *connection;
  date_time_ = fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(std::time(nullptr)));
  if (const auto& keys = context_.options.keys) authorization_ = keys->authorization(date_time_);

  nghttp2_session_callbacks* callbacks = nullptr;
  ESCROW_CHECK(nghttp2_session_callbacks_new(&callbacks) == 0);
  nghttp2_session_callbacks_set_on_header_callback(callbacks, Callbacks::on_header);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, Callbacks::on_data);
  nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, Callbacks::on_frame);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, Callbacks::on_close);
  nghttp2_session* session = nullptr;
  ESCROW_CHECK(nghttp2_session_client_new(&session, callbacks, this) == 0);
  nghttp2_session_callbacks_del(callbacks);
  session_ = {session, nghttp2_session_del};
  const nghttp2_settings_entry window{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kWindow};
  nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, &window, 1);
  nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0, kWindow);

  heartbeat_.set_client_type(settings.client_type());
  if (settings.has_subscription()) *heartbeat_.mutable_group() = settings.subscription().group();
  pb::TelemetryCommand hello;
  *hello.mutable_settings() = settings;
  start("Telemetry", hello, [this, on_command = std::move(on_command)](auto bytes) -> Status {
    if (!bytes) return fail(Fault::kIo, "the server ended the Telemetry stream");
    pb::TelemetryCommand command;
    if (!grpc::parse(*bytes, command)) return malformed("Telemetry");
    if (command.has_status()) ESCROW_TRY(check("Telemetry", command.status()));
    greeted_ = greeted_ || command.has_settings();
    return on_command ? on_command(command) : Status();
  }).stays_open = true;
  ESCROW_TRY(await(greeted_, "Telemetry"));
  heartbeat();
  return {};
}

Status GrpcChannel::await(const bool& done, std::string_view method) {
  for (const Time deadline = read_clock() + nanos(context_.options.patience); !done;) {
    if (read_clock() > deadline) return fail(Fault::kUnavailable, "no answer to {}", method);
    ESCROW_TRY(flush());
    ESCROW_TRY(context_.network.wait(deadline));
  }
  return {};
}

void GrpcChannel::heartbeat() {
  ask("Heartbeat", heartbeat_, status_, [](const auto& response) { return check("Heartbeat", response.status()); });
}

Status GrpcChannel::leave() {
  pb::NotifyClientTerminationRequest request;
  if (heartbeat_.has_group()) *request.mutable_group() = heartbeat_.group();
  ask("NotifyClientTermination", request, status_, [this](const auto&) {
    left_ = true;
    return Status();
  });
  return await(left_, "NotifyClientTermination");
}

void GrpcChannel::call(std::string_view method, const google::protobuf::MessageLite& request, OnReply on_reply) {
  start(method, request, std::move(on_reply));
}

GrpcChannel::Call& GrpcChannel::start(std::string_view method, const google::protobuf::MessageLite& request,
                                      OnReply on_reply) {
  if (spare_.empty()) spare_.emplace_back();
  calls_.splice(calls_.begin(), spare_, spare_.begin());
  Call& call = calls_.front();
  call.self = calls_.begin();
  call.path.assign(grpc::kServicePath).append(method);
  call.on_reply = std::move(on_reply);
  call.succeeded = false;
  call.out.clear();
  call.in.clear();
  grpc::append_message(call.out, request);

  const std::array headers{header(":method", "POST"),
                           header(":scheme", context_.options.tls ? "https" : "http"),
                           header(":path", call.path),
                           header(":authority", context_.options.grpc),
                           header("content-type", grpc::kContentType),
                           header("te", "trailers"),
                           header("grpc-timeout", method == "Telemetry" ? "8760H" : "60S"),
                           header("x-mq-client-id", client_id_),
                           header("x-mq-language", "CPP"),
                           header("x-mq-protocol", "v2"),
                           header("x-mq-client-version", "5.0.7"),
                           header("x-mq-date-time", date_time_),
                           header("authorization", authorization_)};
  const std::size_t count = headers.size() - (authorization_.empty() ? 2 : 0);
  const nghttp2_data_provider body{{.ptr = &call}, Callbacks::on_read};
  if (const int stream = nghttp2_submit_request(session_.get(), nullptr, headers.data(), count, &body, &call);
      stream < 0 && failure_) {
    failure_ = fail(Fault::kIo, "cannot call {}: {}", method, nghttp2_strerror(stream));
  }
  return call;
}

Status GrpcChannel::flush() {
  const std::uint8_t* bytes = nullptr;
  ssize_t size = 0;
  while ((size = nghttp2_session_mem_send(session_.get(), &bytes)) > 0) {
    connection_->out().append(text_of(bytes, static_cast<std::size_t>(size)));
  }
  if (size < 0 && failure_) return fail(Fault::kIo, "HTTP/2: {}", nghttp2_strerror(static_cast<int>(size)));
  return failure_;
}

Result<std::size_t> GrpcChannel::receive(std::string_view bytes) {
  const ssize_t used =
      nghttp2_session_mem_recv(session_.get(), reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  if (used < 0 && failure_) return fail(Fault::kIo, "HTTP/2: {}", nghttp2_strerror(static_cast<int>(used)));
  ESCROW_TRY(flush());
  return bytes.size();
}

}  // namespace escrow::bench
