#pragma once

#include <google/protobuf/message_lite.h>

#include <optional>
#include <string_view>

#include "base/buffer.h"

// How gRPC puts messages on an HTTP/2 stream: each after a flag byte and its size, wherever DATA frames begin and end.
namespace escrow::grpc {

// A method's name follows.
constexpr std::string_view kServicePath = "/apache.rocketmq.v2.MessagingService/";
constexpr std::string_view kContentType = "application/grpc";

// The values of the trailer `grpc-status` that the broker uses. Never UNAVAILABLE, on which Go drops its connection.
enum class Ending : std::uint8_t {
  kOk = 0,
  kInvalidArgument = 3,
  kDeadlineExceeded = 4,
  kResourceExhausted = 8,
  kUnimplemented = 12,
  kInternal = 13,
};

struct Prefix {
  static constexpr std::size_t kSize = 5;

  // Nothing until all of it is there.
  static std::optional<Prefix> read(std::string_view stream) {
    if (stream.size() < kSize) return {};
    return Prefix{stream[0] != 0, big_endian(load<std::uint32_t>(stream.data() + 1))};
  }
  [[nodiscard]] std::size_t framed_size() const { return kSize + size; }

  bool compressed = false;
  std::size_t size = 0;
};

inline void append_message(Buffer& stream, const google::protobuf::MessageLite& message) {
  const std::size_t size = message.ByteSizeLong();
  char* to = stream.prepare(Prefix::kSize + size);
  *to = 0;
  store_at(to + 1, big_endian(static_cast<std::uint32_t>(size)));
  message.SerializeWithCachedSizesToArray(reinterpret_cast<std::uint8_t*>(to + Prefix::kSize));
  stream.commit(Prefix::kSize + size);
}

// Replaces the contents of `message`. False if `bytes` are malformed.
inline bool parse(std::string_view bytes, google::protobuf::MessageLite& message) {
  return message.ParsePartialFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

}  // namespace escrow::grpc
