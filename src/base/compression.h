#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/result.h"

namespace escrow {

enum class Codec : std::uint8_t { kNone, kZlib, kLz4, kZstd };

// Whether a Java consumer could decompress `body` into at most `max_size` bytes. Fails with kBadMessage.
// The output is thrown away as it comes, so memory is bounded by the codec's window. It takes time, though: keep it
// off the core thread.
Status check_decompresses(Codec codec, std::string_view body, std::size_t max_size);

// Up to `max_size` bytes of what a body decompresses to, for display.
struct Start {
  std::string bytes;
  bool is_whole = false;
};
Start decompress_start(Codec codec, std::string_view body, std::size_t max_size);

}  // namespace escrow
