#pragma once

#include "broker/broker.h"

namespace escrow::broker {

// Something that an operator should look at.
struct Finding {
  std::string_view kind;
  bool is_error = false;
  std::string subject;  // A group, if it is about one.
  std::uint64_t count = 0;
  std::string message;
  std::string_view advice;
};

// Calls `done` with the findings, errors first.
void diagnose(Broker& broker, std::function<void(std::vector<Finding>)> done);

}  // namespace escrow::broker
