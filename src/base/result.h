#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "base/ids.h"

namespace escrow {

// Why something was refused. Each protocol maps these to its own codes.
enum class Fault : std::uint8_t {
  kInvalid,      // A malformed request, name or setting.
  kBadMessage,   // The message itself cannot be accepted: too large, corrupt, an impossible timer.
  kBadFilter,    // A subscription expression that does not parse.
  kNoTopic,      // The topic does not exist.
  kNoGroup,      // The consumer group does not exist.
  kNoFilter,     // The group's subscription is not known yet.
  kNotFound,     // No such message, offset or transaction.
  kForbidden,    // Not allowed on this topic or group.
  kConflict,     // Contradicts what is already decided.
  kUnavailable,  // Not now, but a retry may succeed: overload or a full disk.
  kUnsupported,  // Escrow does not implement it.
  kNoSpace,      // The file system is full.
  kIo,           // Any other failed system call.
  kCorrupt,      // Stored bytes fail their checks.
};

struct Error {
  Fault fault;
  std::string message;                 // One line that names the cause, fit to show to a user.
  std::optional<LogPosition> segment;  // If the cause is damage in the log.
};

template <class... Args>
[[nodiscard]] Error fail(Fault fault, fmt::format_string<Args...> text, Args&&... args) {
  return {fault, fmt::format(text, std::forward<Args>(args)...)};
}

// A value or the reason there is none. Reading the wrong side is a bug, and throws.
template <class T = std::monostate>
class [[nodiscard]] Result {
 public:
  Result() = default;
  Result(T value) : state_(std::in_place_index<0>, std::move(value)) {}
  Result(Error error) : state_(std::in_place_index<1>, std::move(error)) {}

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() { return std::get<0>(state_); }
  const T& operator*() const { return std::get<0>(state_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  [[nodiscard]] const Error& error() const { return std::get<1>(state_); }

 private:
  std::variant<T, Error> state_;
};

// Success (`return {};`) or an error.
using Status = Result<>;

[[noreturn]] void invariant_broken(const char* condition, const char* file, int line);

}  // namespace escrow

// Returns the error of a failed Result from the enclosing function.
#define ESCROW_TRY(expression)                                    \
  do {                                                            \
    if (const auto& escrow_tried = (expression); !escrow_tried) { \
      return escrow_tried.error();                                \
    }                                                             \
  } while (false)

// Aborts, in release builds too. Nothing that a client sends may reach a failing one.
#define ESCROW_CHECK(condition) ((condition) ? void() : ::escrow::invariant_broken(#condition, __FILE__, __LINE__))
