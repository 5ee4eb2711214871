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
  // All sends, or those as large as one that has just found no room.
  [[nodiscard]] bool refusing() const { return refusing_ || unmet_ != 0; }

 private:
  void report_change(bool was_refusing) const;

  Context& context_;
  std::uint64_t available_ = 0;
  std::uint64_t reserve_ = 0;
  std::uint64_t wanted_ = 0;
  double used_share_ = 0;
  LogPosition measure_at_;  // The log can grow this far without another look.
  Timestamp measured_;
  bool refusing_ = false;
  std::uint64_t unmet_ = 0;  // The size of the last send that found no room, until there is room for it.
  Timestamp unmet_at_;
};

}  // namespace escrow::broker
