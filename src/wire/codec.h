#pragma once

#include "base/compression.h"
#include "wire/codes.h"

namespace escrow::wire {

// How a body is compressed, by its `sysFlag`.
inline Result<Codec> codec_of(std::int64_t flags) {
  if ((flags & sys_flag::kCompressed) == 0) return Codec::kNone;
  const std::int64_t bits = flags & sys_flag::kCodecMask;
  if (bits == 0 || bits == sys_flag::kCodecZlib) return Codec::kZlib;
  if (bits == sys_flag::kCodecLz4) return Codec::kLz4;
  if (bits == sys_flag::kCodecZstd) return Codec::kZstd;
  return fail(Fault::kBadMessage, "sysFlag {:#x} names an unknown compression", flags);
}

}  // namespace escrow::wire
