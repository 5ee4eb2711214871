#pragma once

#include "broker/context.h"

namespace escrow::broker {

// Decides when the disk is too full for new sends. What stays free then is for verdicts, offsets, retries and the
// carrying forward that lets old segments go.
class DiskBudget {
 public:
  explicit DiskBudget(Context& context) : context_(context) {}

  // Whether a send of this size may be stored.
  Status admit(std::size_t bytes);
  // The same for a consumer's retry, which goes on when new sends cannot. But it brings a body, so it leaves the last
  // segment's worth to verdicts. The consumer then retries in its own memory.
  Status admit_resend(std::size_t bytes);
  // Looks at the disk again. Retention calls it on each of its rounds.
  void measure();

  // How much retention should free, if it can, to keep clear of refusing.
  [[nodiscard]] std::uint64_t wanted() const { return wanted_; }
  [[nodiscard]] std::uint64_t available() const { return available_; }
  [[nodiscard]] double used_share() const { return used_share_; }
  [[nodiscard]] bool refusing() const { return refusing_; }

 private:
  Context& context_;
  std::uint64_t available_ = 0;
  std::uint64_t reserve_ = 0;
  std::uint64_t wanted_ = 0;
  double used_share_ = 0;
  LogPosition measure_at_;  // The log can grow this far without another look.
  Timestamp measured_;
  bool refusing_ = false;
};

}  // namespace escrow::broker
