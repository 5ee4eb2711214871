#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"

namespace escrow::grpc {

struct Method;

// What the broker reads of a call's headers.
struct Metadata {
  // False if there is too much of them.
  [[nodiscard]] bool add(std::string_view name, std::string_view value);
  // Keeps the memory of the strings.
  void clear();

  const Method* method = nullptr;  // Null if the path names none.
  bool is_grpc = false;
  std::optional<Millis> timeout;
  std::string client_id;
  std::string language;
  std::string name_space;
  std::string date_time;
  std::string authorization;
  std::size_t size = 0;
};

// The value of `grpc-timeout`, rounded down. Nothing if it is malformed.
std::optional<Millis> parse_timeout(std::string_view text);

}  // namespace escrow::grpc
