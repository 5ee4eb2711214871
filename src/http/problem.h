#pragma once

#include <stdexcept>
#include <string>

#include "base/result.h"

namespace escrow::http {

// Ends a request with an error status. Handlers are straight-line code on threads of their own, so they throw it.
struct Problem : std::runtime_error {
  Problem(int code, const std::string& message, std::string faulty_field = {})
      : std::runtime_error(message), status(code), field(std::move(faulty_field)) {}
  explicit Problem(const Error& error, std::string faulty_field = {})
      : Problem(status_of(error.fault), error.message, std::move(faulty_field)) {}

  static Problem redirect(const std::string& message, std::string location) {
    Problem problem(307, message);
    problem.location = std::move(location);
    return problem;
  }
  // Nothing was done, and the same request may succeed in a moment.
  static Problem passing(const std::string& message) {
    Problem problem(503, message);
    problem.passes = true;
    return problem;
  }

  static int status_of(Fault fault) {
    switch (fault) {
      case Fault::kInvalid:
      case Fault::kBadMessage:
      case Fault::kBadFilter:
        return 400;
      case Fault::kForbidden:
        return 403;
      case Fault::kNoTopic:
      case Fault::kNoGroup:
      case Fault::kNotFound:
        return 404;
      case Fault::kConflict:
        return 409;
      case Fault::kUnavailable:
        return 503;
      default:
        return 500;
    }
  }

  int status;
  std::string field;
  std::string location;
  bool passes = false;
};

inline Problem bad_field(const std::string& field, std::string_view must) {
  return {400, fmt::format("'{}' must be {}", field, must), field};
}

template <class T>
T or_throw(Result<T> result, const char* field = "") {
  if (!result) throw Problem(result.error(), field);
  return std::move(*result);
}

}  // namespace escrow::http
