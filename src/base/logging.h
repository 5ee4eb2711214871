#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string_view>

// Lines for the operator, on standard error. This header keeps spdlog's heavy ones out of every other file.
namespace escrow::say {

enum class Level : std::uint8_t { kInfo, kWarning, kError };

// Control characters are escaped, so a client's text cannot forge a line or drive the terminal.
void line(Level level, std::string_view text);

template <class... Args>
void info(fmt::format_string<Args...> text, Args&&... args) {
  line(Level::kInfo, fmt::format(text, std::forward<Args>(args)...));
}
template <class... Args>
void warning(fmt::format_string<Args...> text, Args&&... args) {
  line(Level::kWarning, fmt::format(text, std::forward<Args>(args)...));
}
template <class... Args>
void error(fmt::format_string<Args...> text, Args&&... args) {
  line(Level::kError, fmt::format(text, std::forward<Args>(args)...));
}

// Sends lines to `sink` in place of standard error; nullptr undoes that. Call it before other threads start.
using Sink = void (*)(Level, std::string_view);
void redirect(Sink sink);

}  // namespace escrow::say
