#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/buffer.h"

// A client's HTTP/2 frames, made by hand so that they can also be wrong.
namespace escrow::testing::http2 {

constexpr std::string_view kPreface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
constexpr std::size_t kHeaderSize = 9;
constexpr std::size_t kMaxPayload = 16'384;

enum Type : std::uint8_t {
  kData = 0,
  kHeaders = 1,
  kReset = 3,
  kSettings = 4,
  kPing = 6,
  kGoAway = 7,
  kWindowUpdate = 8,
  kContinuation = 9,
};
constexpr std::uint8_t kEndStream = 1;
constexpr std::uint8_t kAck = 1;
constexpr std::uint8_t kEndHeaders = 4;

using Headers = std::vector<std::pair<std::string, std::string>>;

inline std::string number(std::size_t value) {
  std::string bytes(4, '\0');
  store_at(bytes.data(), big_endian(static_cast<std::uint32_t>(value)));
  return bytes;
}

inline std::string frame(Type type, std::uint8_t flags, std::size_t stream, std::string_view payload = {}) {
  return (number(payload.size()).substr(1) + static_cast<char>(type) + static_cast<char>(flags) + number(stream))
      .append(payload);
}

// As literals, which need no table.
inline std::string header_block(const Headers& headers) {
  std::string block;
  const auto add = [&](const std::string& text) {
    std::size_t size = text.size();
    if (size >= 127) {
      block += '\x7F';
      for (size -= 127; size >= 128; size /= 128) block += static_cast<char>(128 + (size % 128));
    }
    block.append(1, static_cast<char>(size)).append(text);
  };
  for (const auto& [name, value] : headers) {
    block += '\0';
    add(name);
    add(value);
  }
  return block;
}

inline Headers call_headers(std::string_view method) {
  return {{":method", "POST"},
          {":scheme", "http"},
          {":authority", "IPAuthority"},
          {":path", std::string("/apache.rocketmq.v2.MessagingService/").append(method)},
          {"content-type", "application/grpc"}};
}

// With gRPC's prefix.
inline std::string framed(std::string_view message) { return ('\0' + number(message.size())).append(message); }

}  // namespace escrow::testing::http2
