#pragma once

#include <string>
#include <string_view>

#include "base/buffer.h"
#include "base/result.h"
#include "wire/frame.h"

namespace escrow::bench {

// An account, and how each protocol signs with it.
struct Keys {
  std::string access;
  std::string secret;

  // Appends each of the whole requests in `frames` to `out`, with a signature.
  Status sign(std::string_view frames, wire::FrameParser& parser, Buffer& out) const;
  // The `authorization` header of a gRPC call whose `x-mq-date-time` is given.
  [[nodiscard]] std::string authorization(std::string_view date_time) const;
};

}  // namespace escrow::bench
