#include "cli/terminal.h"

#include <unistd.h>

#include <bit>
#include <cwchar>
#include <iostream>

namespace escrow::cli {
namespace {

constexpr std::chrono::milliseconds kRedrawGap{250};
constexpr std::string_view kWipeLine = "\r\x1b[K";

struct Glyph {
  std::string text;
  std::size_t columns;
};

bool overrides_direction(wchar_t c) { return (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069); }

std::string escape_character(wchar_t c) {
  if (c == '\n') return "\\n";
  if (c == '\t') return "\\t";
  const auto code = std::bit_cast<std::uint32_t>(c);
  return code < 0x80 ? fmt::format("\\x{:02x}", code) : fmt::format("\\u{:04x}", code);
}

// Removes the first character of `text`, which is not empty.
Glyph take_glyph(std::string_view& text) {
  wchar_t c = 0;
  std::mbstate_t state{};
  const std::size_t size = std::max<std::size_t>(std::mbrtowc(&c, text.data(), text.size(), &state), 1);
  const bool valid = size <= text.size();
  const std::string_view bytes = text.substr(0, valid ? size : 1);
  text.remove_prefix(bytes.size());
  if (valid && c != 0 && wcwidth(c) >= 0 && !overrides_direction(c)) {
    return {std::string(bytes), static_cast<std::size_t>(wcwidth(c))};
  }
  const std::string escape = valid ? escape_character(c) : fmt::format("\\x{:02x}", bytes[0] & 0xFF);
  return {escape, escape.size()};
}

std::size_t columns_of(std::string_view text) {
  std::size_t columns = 0;
  while (!text.empty()) columns += take_glyph(text).columns;
  return columns;
}

}  // namespace

std::string printable(std::string_view text, std::size_t max_columns) {
  std::string shown;
  for (std::size_t columns = 0; !text.empty();) {
    const Glyph glyph = take_glyph(text);
    columns += glyph.columns;
    if (columns > max_columns) return shown + "…";
    shown += glyph.text;
  }
  return shown;
}

void print_line(std::string_view text) { fmt::print("{}\n", printable(text)); }

void print_note(std::string_view text) {
  std::fflush(stdout);
  fmt::print(stderr, "{}\n", printable(text));
}

void print_aligned(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], columns_of(row[i]));
  }
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t i = 0; i + 1 < row.size(); ++i) {
      line += row[i] + std::string(widths[i] + 2 - columns_of(row[i]), ' ');
    }
    print_line(line + row.back());
  }
}

std::string count_of(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

Progress::Progress(std::string label, std::uint64_t total)
    : label_(std::move(label)),
      total_(total),
      next_draw_(std::chrono::steady_clock::now() + kRedrawGap),
      visible_(!label_.empty() && isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (drawn_) std::fputs(kWipeLine.data(), stderr);
}

void Progress::advance(std::uint64_t count) {
  done_ += count;
  if (!visible_ || std::chrono::steady_clock::now() < next_draw_) return;
  next_draw_ = std::chrono::steady_clock::now() + kRedrawGap;
  drawn_ = true;
  fmt::print(stderr, "{}{}: {}{}", kWipeLine, label_, done_, total_ == 0 ? "" : fmt::format(" of {}", total_));
}

Option yes_option() { return {.name = "--yes", .help = "Do not ask for confirmation", .letter = "-y"}; }

Status confirm(const Arguments& arguments, std::string_view deed) {
  if (arguments.has("--yes")) return {};
  if (isatty(STDIN_FILENO) == 0) {
    return fail(Fault::kInvalid, "this would {}, and there is no terminal to ask on; add --yes to go ahead", deed);
  }
  fmt::print(stderr, "This will {}. Go ahead? [y/N] ", printable(deed));
  std::string answer;
  std::getline(std::cin, answer);
  if (equal_ignoring_case(trim(answer), "y") || equal_ignoring_case(trim(answer), "yes")) return {};
  return fail(Fault::kConflict, "nothing was changed");
}

}  // namespace escrow::cli
