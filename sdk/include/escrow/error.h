#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace escrow::client {

enum class Cause : std::uint8_t {
  kInvalid,      // An option, a filter or the message itself is wrong. Repeating it will not help.
  kUnreachable,  // No connection could be made, or it broke.
  kTimedOut,     // No answer came in time.
  kNoTopic,      // The topic does not exist, and the broker does not create it.
  kDenied,       // The credentials are wrong, or lack the right.
  kBusy,         // The broker is overloaded or its disk is full, or too much is in flight here. Try later.
  kRefused,      // Any other refusal by the broker.
  kUnsupported,  // The broker lacks the feature.
  kConflict,     // The broker holds the opposite verdict.
  kApplication,  // A callback threw, or gave a reason for its verdict.
  kStopped,      // The producer has been stopped.
};

struct Error {
  Cause cause = Cause::kInvalid;
  std::string text;  // One line that names the cause, fit to show to a user.
};

// Thrown by constructors only. Every other call returns its error.
class Exception : public std::runtime_error {
 public:
  explicit Exception(const Error& error) : std::runtime_error(error.text), cause_(error.cause) {}
  [[nodiscard]] Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

}  // namespace escrow::client
