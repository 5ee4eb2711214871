#include "support/sim_grpc.h"

#include <nghttp2/nghttp2.h>

#include <algorithm>

namespace escrow::testing {
namespace {

using namespace http2;

std::uint32_t number_at(std::string_view bytes, std::size_t at) {
  return big_endian(load<std::uint32_t>(bytes.data() + at));
}

}  // namespace

SimChannel::SimChannel(SimNode& node) : link(node.connect(Port::kGrpc)), node_(node) {
  ESCROW_CHECK(nghttp2_hd_inflate_new(&inflater_) == 0);
  outgoing_ = std::string(kPreface) + frame(kSettings, 0, 0);
  run();
}

SimChannel::~SimChannel() { nghttp2_hd_inflate_del(inflater_); }

SimChannel::Call& SimChannel::open(const Headers& headers) {
  const auto stream = static_cast<std::uint32_t>((2 * calls_.size()) + 1);
  const std::string block = header_block(headers);
  for (std::size_t at = 0; at < block.size(); at += kMaxPayload) {
    outgoing_ += frame(at == 0 ? kHeaders : kContinuation, at + kMaxPayload >= block.size() ? kEndHeaders : 0, stream,
                       block.substr(at, kMaxPayload));
  }
  return calls_[stream] = {.stream = stream};
}

void SimChannel::write(Call& call, std::string_view bytes, bool last) {
  call.unsent += bytes;
  call.closing = last;
}

void SimChannel::cancel(Call& call) {
  outgoing_ += frame(kReset, 0, call.stream, number(call.reset.emplace(NGHTTP2_CANCEL)));
}

void SimChannel::grant(const Call& call, std::size_t bytes) {
  outgoing_ += frame(kWindowUpdate, 0, 0, number(bytes)) + frame(kWindowUpdate, 0, call.stream, number(bytes));
}

bool SimChannel::send_data() {
  bool any = false;
  for (auto& [stream, call] : calls_) {
    const std::size_t size = std::min({call.unsent.size(), call.window, window_, kMaxPayload});
    const bool last = call.closing && size == call.unsent.size();
    if (call.reset || (size == 0 && !last)) continue;
    outgoing_ += frame(kData, last ? kEndStream : 0, stream, std::string_view(call.unsent).substr(0, size));
    call.unsent.erase(0, size);
    call.closing = call.closing && !last;
    call.window -= size;
    window_ -= size;
    any = true;
  }
  return any;
}

void SimChannel::run() {
  for (bool more = true; more;) {
    while (send_data()) {
    }
    link.post_bytes(std::exchange(outgoing_, {}));
    node_.run();
    const std::string received = std::exchange(link.unparsed, {});
    for (std::string_view rest = received; !rest.empty();) {
      const std::size_t size = number_at(rest, 0) >> 8U;
      take_frame(static_cast<Type>(rest[3]), rest[4], number_at(rest, 5), rest.substr(kHeaderSize, size));
      rest.remove_prefix(kHeaderSize + size);
    }
    more = !received.empty();
  }
}

void SimChannel::take_frame(Type type, std::uint8_t flags, std::uint32_t stream, std::string_view payload) {
  if (type == kSettings && (flags & kAck) == 0) outgoing_ += frame(kSettings, kAck, 0);
  if (type == kPing && (flags & kAck) == 0) outgoing_ += frame(kPing, kAck, 0, payload);
  if (type == kGoAway) gone_away = number_at(payload, 4);
  if (type == kWindowUpdate) (stream == 0 ? window_ : calls_.at(stream).window) += number_at(payload, 0);
  if (!calls_.contains(stream)) return;
  Call& call = calls_.at(stream);
  if (type == kReset) call.reset = number_at(payload, 0);
  if (type == kHeaders) {
    take_headers(call, payload);
    call.ended = (flags & kEndStream) != 0;
  }
  if (type != kData) return;
  if (granting && !payload.empty()) grant(call, payload.size());
  call.partial += payload;
  while (call.partial.size() >= 5 && call.partial.size() >= 5 + number_at(call.partial, 1)) {
    call.messages.push_back(call.partial.substr(5, number_at(call.partial, 1)));
    call.partial.erase(0, 5 + call.messages.back().size());
  }
}

void SimChannel::take_headers(Call& call, std::string_view block) {
  for (int flags = 0; (flags & NGHTTP2_HD_INFLATE_FINAL) == 0;) {
    nghttp2_nv field{};
    const ssize_t used = nghttp2_hd_inflate_hd2(inflater_, &field, &flags,
                                                reinterpret_cast<const std::uint8_t*>(block.data()), block.size(), 1);
    ESCROW_CHECK(used >= 0);
    block.remove_prefix(static_cast<std::size_t>(used));
    if ((flags & NGHTTP2_HD_INFLATE_EMIT) == 0) continue;
    call.headers[{field.name, field.name + field.namelen}] = {field.value, field.value + field.valuelen};
  }
  nghttp2_hd_inflate_end_headers(inflater_);
}

}  // namespace escrow::testing
