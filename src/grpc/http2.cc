#include "grpc/http2.h"

#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <array>
#include <memory>

#include "grpc/limits.h"

namespace escrow::grpc {
namespace {

// Streams' windows bound the memory, so this one only has to stay out of the way.
constexpr std::int32_t kConnectionWindow = 16 * kMiB;
constexpr std::size_t kFrameHeaderSize = 9;

std::string_view view_of(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

// Both texts must be literals.
nghttp2_nv header(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(),
          NGHTTP2_NV_FLAG_NO_COPY_NAME | NGHTTP2_NV_FLAG_NO_COPY_VALUE};
}

// A response's two headers, followed by its one or two trailers.
struct ResponseFields {
  static constexpr std::size_t kHeaders = 2;

  explicit ResponseFields(const Call& call)
      : fields{header(":status", call.metadata.is_grpc ? "200" : "415"), header("content-type", kContentType),
               header("grpc-status", kNumbers.at(static_cast<std::size_t>(call.ending))),
               header("grpc-message", call.remark)},
        trailers(call.remark.empty() ? 1 : 2) {}

  static constexpr std::array<std::string_view, 14> kNumbers{"0", "1", "2", "3",  "4",  "5",  "6",
                                                             "7", "8", "9", "10", "11", "12", "13"};
  std::array<nghttp2_nv, 4> fields;
  std::size_t trailers;
};

}  // namespace

struct Http2::Callbacks {
  static Http2& self(void* user) { return *static_cast<Http2*>(user); }
  static Call* call_of(nghttp2_session* session, StreamId stream) {
    return static_cast<Call*>(nghttp2_session_get_stream_user_data(session, stream));
  }
  static bool ends_stream(const nghttp2_frame& frame) {
    return (frame.hd.type == NGHTTP2_HEADERS || frame.hd.type == NGHTTP2_DATA) &&
           (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
  }

  static int begin_headers(nghttp2_session* session, const nghttp2_frame* frame, void* user) {
    Http2& http2 = self(user);
    http2.opening_ = nullptr;
    if (frame->headers.cat != NGHTTP2_HCAT_REQUEST) return 0;
    http2.opening_ = &http2.events_.on_open(frame->hd.stream_id);
    return nghttp2_session_set_stream_user_data(session, frame->hd.stream_id, http2.opening_);
  }

  static int add_header(nghttp2_session* session, const nghttp2_frame* frame, const std::uint8_t* name,
                        std::size_t name_size, const std::uint8_t* value, std::size_t value_size,
                        std::uint8_t /*flags*/, void* user) {
    // gRPC clients send no trailers.
    Call* call = self(user).opening_;
    if (call != nullptr && call->metadata.add(view_of(name, name_size), view_of(value, value_size))) return 0;
    // Clients report this code as RESOURCE_EXHAUSTED.
    nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, frame->hd.stream_id, NGHTTP2_ENHANCE_YOUR_CALM);
    return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
  }

  static int add_data(nghttp2_session* session, std::uint8_t /*flags*/, StreamId stream, const std::uint8_t* data,
                      std::size_t size, void* user) {
    if (Call* call = call_of(session, stream); call != nullptr && !call->ended) {
      call->input.append(view_of(data, size));
      self(user).events_.on_input(*call);
    }
    return nghttp2_session_consume_connection(session, size);
  }

  static int frame_received(nghttp2_session* session, const nghttp2_frame* frame, void* user) {
    if (frame->hd.type == NGHTTP2_PING && (frame->hd.flags & NGHTTP2_FLAG_ACK) != 0) {
      self(user).heard_warning_ = self(user).warned_;
    }
    if (frame->hd.type != NGHTTP2_HEADERS && !ends_stream(*frame)) return 0;
    if (Call* call = call_of(session, frame->hd.stream_id)) {
      call->input_ended = ends_stream(*frame);
      self(user).events_.on_input(*call);
    }
    return 0;
  }

  static int stream_closed(nghttp2_session* session, StreamId stream, std::uint32_t /*code*/, void* user) {
    Call* call = call_of(session, stream);
    if (call == nullptr) return 0;
    if (self(user).opening_ == call) self(user).opening_ = nullptr;
    self(user).events_.on_close(*call);
    return 0;
  }

  static ssize_t measure_data(nghttp2_session* session, StreamId stream, std::uint8_t* /*unused*/, std::size_t room,
                              std::uint32_t* flags, nghttp2_data_source* source, void* /*user*/) {
    const Call& call = *static_cast<Call*>(source->ptr);
    if (call.released == 0 && !call.end_released) return NGHTTP2_ERR_DEFERRED;
    *flags |= NGHTTP2_DATA_FLAG_NO_COPY;
    if (call.end_released && call.released <= room) {
      *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
      const ResponseFields response(call);
      nghttp2_submit_trailer(session, stream, &response.fields[ResponseFields::kHeaders], response.trailers);
    }
    return static_cast<ssize_t>(std::min(call.released, room));
  }

  static int write_data(nghttp2_session* /*session*/, nghttp2_frame* /*frame*/, const std::uint8_t* frame_header,
                        std::size_t size, nghttp2_data_source* source, void* user) {
    Call& call = *static_cast<Call*>(source->ptr);
    Buffer& output = self(user).link_.output();
    output.append(view_of(frame_header, kFrameHeaderSize));
    output.append(call.output.view().substr(0, size));
    call.output.consume(size);
    call.released -= size;
    call.committed -= size;
    self(user).events_.on_sent(size);
    return 0;
  }

  static ssize_t write(nghttp2_session* /*session*/, const std::uint8_t* bytes, std::size_t size, int /*flags*/,
                       void* user) {
    self(user).link_.output().append(view_of(bytes, size));
    return static_cast<ssize_t>(size);
  }

  static int frame_sent(nghttp2_session* session, const nghttp2_frame* frame, void* /*user*/) {
    // Only now, since nghttp2 would send a PING ahead of the warning.
    if (frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.last_stream_id == INT32_MAX) {
      nghttp2_submit_ping(session, NGHTTP2_FLAG_NONE, nullptr);
    }
    Call* call = ends_stream(*frame) ? call_of(session, frame->hd.stream_id) : nullptr;
    if (call == nullptr) return 0;
    call->sent = true;
    if (!call->input_ended) nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, call->stream, NGHTTP2_NO_ERROR);
    return 0;
  }

  static nghttp2_session* open(Http2& http2) {
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_option* options = nullptr;
    ESCROW_CHECK(nghttp2_session_callbacks_new(&callbacks) == 0 && nghttp2_option_new(&options) == 0);
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, add_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, add_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, frame_received);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, stream_closed);
    nghttp2_session_callbacks_set_send_data_callback(callbacks, write_data);
    nghttp2_session_callbacks_set_send_callback(callbacks, write);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, frame_sent);
    nghttp2_option_set_no_auto_window_update(options, 1);
    nghttp2_option_set_no_closed_streams(options, 1);
    // A client may cancel all its calls at once, and again later. A flood of resets ends the connection.
    nghttp2_option_set_stream_reset_rate_limit(options, std::uint64_t{2} * limits::kCallsPerConnection, 200);
    nghttp2_session* session = nullptr;
    ESCROW_CHECK(nghttp2_session_server_new2(&session, callbacks, &http2, options) == 0);
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
    return session;
  }
};

Http2::Http2(net::Link& link, Events& events) : link_(link), events_(events), session_(Callbacks::open(*this)) {
  const std::array<nghttp2_settings_entry, 3> settings{
      {{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, limits::kCallsPerConnection},
       {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, limits::kHeadersSize},
       {NGHTTP2_SETTINGS_NO_RFC7540_PRIORITIES, 1}}};
  ESCROW_CHECK(nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, settings.data(), settings.size()) == 0);
  ESCROW_CHECK(nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, kConnectionWindow) == 0);
}

Http2::~Http2() { nghttp2_session_del(session_); }

Status Http2::receive(std::string_view input) {
  const ssize_t used =
      nghttp2_session_mem_recv(session_, reinterpret_cast<const std::uint8_t*>(input.data()), input.size());
  if (used == NGHTTP2_ERR_BAD_CLIENT_MAGIC) {
    return fail(Fault::kInvalid, "it does not speak gRPC; give a Remoting client namesrvPort, and a browser httpPort");
  }
  if (used < 0) return fail(Fault::kInvalid, "HTTP/2 failed: {}", nghttp2_strerror(static_cast<int>(used)));
  return {};
}

void Http2::widen(const Call& call, std::size_t bytes) {
  nghttp2_submit_window_update(session_, NGHTTP2_FLAG_NONE, call.stream, static_cast<std::int32_t>(bytes));
}

// These fail only for a stream that is closing, or whose data is already being sent.
void Http2::respond(Call& call) {
  if (std::exchange(call.responding, true)) {
    nghttp2_session_resume_data(session_, call.stream);
    return;
  }
  const ResponseFields response(call);
  const nghttp2_data_provider data{{.ptr = &call}, Callbacks::measure_data};
  const bool only_trailers = call.end_released && call.released == 0;
  nghttp2_submit_response(session_, call.stream, response.fields.data(),
                          ResponseFields::kHeaders + (only_trailers ? response.trailers : 0),
                          only_trailers ? nullptr : &data);
}

void Http2::warn_of_going() {
  if (!std::exchange(warned_, true)) nghttp2_submit_shutdown_notice(session_);
}

void Http2::go_away() {
  nghttp2_submit_goaway(session_, NGHTTP2_FLAG_NONE, nghttp2_session_get_last_proc_stream_id(session_),
                        NGHTTP2_NO_ERROR, nullptr, 0);
}

bool Http2::send() {
  return nghttp2_session_send(session_) == 0 &&
         (nghttp2_session_want_read(session_) != 0 || nghttp2_session_want_write(session_) != 0);
}

}  // namespace escrow::grpc
