#include "base/logging.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <cstdlib>
#include <string>

#include "base/result.h"

namespace escrow {
namespace say {
namespace {

Sink& current_sink() {
  static Sink sink = nullptr;
  return sink;
}

spdlog::logger& standard_error() {
  static spdlog::logger logger = [] {
    spdlog::logger made("escrow", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%Y-%m-%d %H:%M:%S.%e %l %v");
    return made;
  }();
  return logger;
}

}  // namespace

void line(Level level, std::string_view text) {
  std::string safe;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || byte == 0x7F) {
      safe += fmt::format("\\x{:02x}", byte);
    } else {
      safe += c;
    }
  }
  if (current_sink() != nullptr) return current_sink()(level, safe);
  constexpr std::array kLevels{spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  standard_error().log(kLevels[static_cast<std::size_t>(level)], spdlog::string_view_t(safe));
}

void redirect(Sink sink) { current_sink() = sink; }

}  // namespace say

void invariant_broken(const char* condition, const char* file, int line) {
  fmt::print(stderr, "escrow: broken invariant at {}:{}: {}\n", file, line, condition);
  std::abort();
}

}  // namespace escrow
