#include "broker/limits.h"

#include <algorithm>

namespace escrow::broker::limits {

Status check_client_id(std::string_view id) {
  if (!id.empty() && id.size() <= kClientIdSize) return {};
  return fail(Fault::kInvalid, "a client id must have 1 to {} bytes", kClientIdSize);
}

Status check_polls(std::size_t own, std::size_t all) {
  if (own > kPullsPerConnection) {
    return fail(Fault::kUnavailable, "the limit of {} open pulls on one connection is reached", kPullsPerConnection);
  }
  if (own <= kPullsAlwaysAllowed || all <= kPulls) return {};
  return fail(Fault::kUnavailable, "the limit of {} open pulls on all connections is reached", kPulls);
}

Status check_invisibility(Millis asked) {
  if (asked >= Millis(0) && asked <= kInvisibility) return {};
  return fail(Fault::kInvalid, "the invisibility time must be from 0 to {} ms, not {}", kInvisibility.count(),
              asked.count());
}

Batch batch_of(std::int64_t messages, std::int64_t bytes) {
  return {static_cast<std::size_t>(std::clamp<std::int64_t>(messages, 1, kBatchMessages)),
          static_cast<std::size_t>(bytes > 0 ? std::min(bytes, kBatchBytes) : kBatchBytes)};
}

}  // namespace escrow::broker::limits
