#include "app/properties_file.h"

#include <algorithm>
#include <optional>
#include <tao/pegtl/contrib/unescape.hpp>

#include "app/text_file.h"
#include "base/text.h"

namespace escrow::app {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// Takes one line, without its indentation. LF, CRLF and CR all end it.
std::string_view take_line(std::string_view& text) {
  std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  line.remove_prefix(std::min(line.find_first_not_of(" \t\f"), line.size()));
  return line;
}

// An even number of backslashes only escape one another.
bool continues(std::string_view line) { return (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1; }

std::optional<std::uint16_t> take_utf16_unit(std::string_view& text) {
  if (!text.starts_with("\\u") || text.size() < 6) return {};
  const std::string_view digits = text.substr(2, 4);
  text.remove_prefix(6);
  return parse_integer<std::uint16_t>(digits, 16);
}

// Takes one \uXXXX, or the two that make a surrogate pair.
bool take_unicode_escape(std::string_view& text, std::string& out) {
  const std::optional<std::uint16_t> first = take_utf16_unit(text);
  if (!first) return false;
  unsigned code = *first;
  if ((code & 0xFC00) == 0xD800) {
    const std::optional<std::uint16_t> second = take_utf16_unit(text);
    if (!second || (*second & 0xFC00) != 0xDC00) return false;
    code = 0x10000 + ((code & 0x3FF) << 10) + (*second & 0x3FF);
  }
  return code != 0 && tao::pegtl::unescape::utf8_append_utf32(out, code);
}

// Takes text up to the first of `stops` that is not escaped. Fails on a malformed \u escape.
std::optional<std::string> take_unescaped(std::string_view& text, std::string_view stops) {
  constexpr std::string_view kLetters = "tnrf";
  constexpr std::string_view kControls = "\t\n\r\f";
  std::string out;
  while (!text.empty() && stops.find(text.front()) == std::string_view::npos) {
    if (text.starts_with("\\u")) {
      if (!take_unicode_escape(text, out)) return {};
    } else if (text.front() == '\\' && text.size() > 1) {
      const std::size_t control = kLetters.find(text[1]);
      out += control == std::string_view::npos ? text[1] : kControls[control];
      text.remove_prefix(2);
    } else {
      out += text.front();
      text.remove_prefix(1);
    }
  }
  return out;
}

std::optional<Property> split(std::string_view entry, std::size_t line) {
  const std::optional<std::string> key = take_unescaped(entry, "=: \t\f");
  entry = trim(entry);
  if (entry.starts_with('=') || entry.starts_with(':')) entry.remove_prefix(1);
  const std::optional<std::string> value = take_unescaped(entry, "");
  if (!key || !value) return {};
  return Property{.key = *key, .value = std::string(trim(*value)), .line = line};
}

}  // namespace

Result<std::vector<Property>> parse_properties(std::string_view text, std::string_view origin) {
  if (text.find('\0') != std::string_view::npos) {
    return fail(Fault::kInvalid, "{} is not UTF-8 text; save it as UTF-8", origin);
  }
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::vector<Property> properties;
  for (std::size_t line = 1; !text.empty(); ++line) {
    const std::size_t first_line = line;
    std::string entry(take_line(text));
    if (entry.empty() || entry.front() == '#' || entry.front() == '!') continue;
    for (; continues(entry); ++line) {
      entry.pop_back();
      entry += take_line(text);
    }
    std::optional<Property> property = split(entry, first_line);
    if (!property) {
      return fail(Fault::kInvalid, R"({} line {}: \u must spell a character in four hex digits; a backslash is \\)",
                  origin, first_line);
    }
    properties.push_back(std::move(*property));
  }
  return properties;
}

Result<std::vector<Property>> read_properties_file(const std::string& path) {
  const auto text = read_text_file(path);
  ESCROW_TRY(text);
  return parse_properties(*text, path);
}

}  // namespace escrow::app
