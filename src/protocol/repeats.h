#pragma once

#include <chrono>
#include <set>
#include <string>

#include "base/clock.h"

namespace escrow::protocol {

// Keeps a complaint that strangers can cause from flooding the log, without silencing it for good.
class Repeats {
 public:
  // True once a minute for each subject, and for a limited number of subjects.
  bool worth_logging(std::string subject, Timestamp now) {
    if (abs(now - since_) >= std::chrono::minutes(1)) {
      since_ = now;
      seen_.clear();
    }
    return seen_.size() < kMaxSubjects && seen_.insert(std::move(subject)).second;
  }

 private:
  static constexpr std::size_t kMaxSubjects = 50;

  Timestamp since_;
  std::set<std::string> seen_;
};

}  // namespace escrow::protocol
