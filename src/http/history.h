#pragma once

#include <deque>

#include "broker/survey.h"

namespace escrow::http {

// The recent past, so that the dashboard's charts are not empty when it opens. Owned by the core thread.
class History {
 public:
  static constexpr std::chrono::seconds kInterval{2};
  static constexpr std::size_t kSamples = 451;  // Fifteen minutes, and the one that the first rates count from.

  // True if it was time for one.
  bool sample(const broker::Broker& broker) {
    if (!samples_.empty() && abs(broker.context.now - samples_.back().time) < kInterval) return false;
    if (samples_.empty()) started_at_ = broker.context.now;
    samples_.push_back(vitals_of(broker));
    if (samples_.size() > kSamples) samples_.pop_front();
    return true;
  }

  [[nodiscard]] const std::deque<broker::Vitals>& samples() const { return samples_; }
  [[nodiscard]] Timestamp started_at() const { return started_at_; }

 private:
  std::deque<broker::Vitals> samples_;
  Timestamp started_at_;
};

}  // namespace escrow::http
