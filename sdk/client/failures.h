#pragma once

#include <escrow/error.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <string>

// How a failure reaches the application. The patterns use this too, so it needs nothing that the library hides.
namespace escrow::client {

// For constructors, which are all that may throw.
inline void require_option(bool holds, const std::string& text) {
  if (!holds) throw Exception({Cause::kInvalid, text});
}

// The text of the exception that is being handled.
inline std::string thrown_text() {
  try {
    throw;
  } catch (const std::exception& exception) {
    return exception.what();
  } catch (...) {
    return "an exception of an unknown type";
  }
}

// What `on_error` throws must not end one of our threads, and with it the process.
inline void report_to(const std::function<void(const Error&)>& on_error, const Error& error) {
  std::string line = error.text;
  try {
    if (on_error) return on_error(error);
  } catch (...) {
    line += " (and on_error threw: " + thrown_text() + ")";
  }
  // A text that quotes a message must not forge a line or drive the terminal.
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  std::fprintf(stderr, "escrow client: %s\n", line.c_str());
}

}  // namespace escrow::client
