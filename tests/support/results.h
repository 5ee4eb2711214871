#pragma once

#include <gmock/gmock.h>

#include <ostream>
#include <stdexcept>
#include <string>
#include <utility>

#include "base/result.h"

namespace escrow {

template <class T>
void PrintTo(const Result<T>& result, std::ostream* out) {  // NOLINT(readability-identifier-naming): GoogleTest's hook.
  if (result) {
    *out << "success";
  } else {
    *out << "fault " << static_cast<int>(result.error().fault) << ": " << result.error().message;
  }
}

namespace testing {

// The value of a result that the test needs in order to go on. An error fails the test with its message.
template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return std::move(*result);
}

MATCHER(Succeeds, "") { return static_cast<bool>(arg); }

// With that fault, and a message that contains `text`.
MATCHER_P2(Fails, fault, text, "") {
  return !arg && arg.error().fault == fault && arg.error().message.find(text) != std::string::npos;
}

}  // namespace testing
}  // namespace escrow
