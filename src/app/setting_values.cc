#include "app/setting_values.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

namespace escrow::app::values {
namespace {

// Ten years: far from overflow when added to a timestamp.
constexpr Millis kLongest = std::chrono::days(3650);
constexpr std::size_t kMaxDelayLevels = 64;
constexpr std::size_t kMaxNameSize = 127;
constexpr std::size_t kMaxHostSize = 253;

struct Unit {
  std::string_view suffix;
  std::uint64_t scale;
};

// Largest first.
constexpr std::array<Unit, 5> kByteUnits{{{"TiB", 1024 * kGiB}, {"GiB", kGiB}, {"MiB", kMiB}, {"KiB", kKiB}, {"", 1}}};
constexpr std::array<Unit, 5> kTimeUnits{{{"d", 86'400'000}, {"h", 3'600'000}, {"m", 60'000}, {"s", 1'000}, {"ms", 1}}};

std::optional<std::uint64_t> parse_amount(std::string_view text, std::span<const Unit> units, std::uint64_t least,
                                          std::uint64_t most) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  for (const Unit& unit : units) {
    if (!equal_ignoring_case(trim(text.substr(digits.size())), unit.suffix)) continue;
    const std::optional<std::uint64_t> count = integer_within<std::uint64_t>(digits, 0, most / unit.scale);
    if (count && *count * unit.scale >= least) return *count * unit.scale;
  }
  return {};
}

std::string print_amount(std::uint64_t amount, std::span<const Unit> units) {
  const auto fits = [&](const Unit& unit) { return amount != 0 && amount % unit.scale == 0; };
  const Unit& unit = *std::find_if(units.begin(), units.end() - 1, fits);
  return fmt::format("{}{}", amount / unit.scale, unit.suffix);
}

SettingValue whole_duration(Millis Settings::* member, std::string_view unit_name, Millis unit, std::int64_t least) {
  const auto parse = [=](std::string_view text) -> std::optional<Millis> {
    const std::optional<std::int64_t> count = integer_within<std::int64_t>(text, least, kLongest / unit);
    if (!count) return {};
    return *count * unit;
  };
  return member_value(member, fmt::format("a whole number of {}, from {} to ten years", unit_name, least), parse,
                      [=](Millis value) { return std::to_string(value / unit); });
}

std::optional<std::vector<Millis>> parse_delays(std::string_view text) {
  std::vector<Millis> levels;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find_first_of(" \t"));
    const std::optional<std::uint64_t> millis = parse_amount(word, kTimeUnits, 1, kLongest.count());
    if (!millis) return {};
    levels.emplace_back(*millis);
    text = trim(text.substr(word.size()));
  }
  if (levels.empty() || levels.size() > kMaxDelayLevels) return {};
  return levels;
}

std::string print_delays(const std::vector<Millis>& levels) {
  std::string text;
  for (const Millis level : levels) text += (text.empty() ? "" : " ") + print_amount(level.count(), kTimeUnits);
  return text;
}

bool is_word(std::string_view text, std::size_t max_size) {
  const auto allowed = [](char c) {
    return (ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z') || (c >= '0' && c <= '9') || c == '-' || c == '_' ||
           c == '.';
  };
  return !text.empty() && text.size() <= max_size && std::ranges::all_of(text, allowed);
}

bool is_reachable_host(std::string_view text) {
  // A wildcard address can be listened on, but tells a client nothing.
  if (const std::optional<Endpoint> numeric = Endpoint::parse(text, 0)) return numeric->bytes != Endpoint().bytes;
  const bool is_mistyped_address = text.find_first_not_of("0123456789.") == std::string_view::npos;
  return is_word(text, kMaxHostSize) && !is_mistyped_address;
}

bool is_quoted(std::string_view text) { return text.starts_with('"') || text.starts_with('\''); }

SettingValue text_value(std::string Settings::* member, std::string allowed, bool (*accepts)(std::string_view)) {
  const auto parse = [=](std::string_view text) {
    return accepts(text) ? std::optional<std::string>(text) : std::nullopt;
  };
  return member_value(member, std::move(allowed), parse, std::identity());
}

SettingValue path_value(std::string Settings::* member, std::string allowed, bool (*accepts)(std::string_view)) {
  SettingValue value = text_value(member, std::move(allowed), accepts);
  value.is_path = true;
  return value;
}

}  // namespace

SettingValue either(bool Settings::* member, std::string_view yes, std::string_view no) {
  const auto parse = [=](std::string_view text) -> std::optional<bool> {
    if (equal_ignoring_case(text, yes)) return true;
    if (equal_ignoring_case(text, no)) return false;
    return {};
  };
  return member_value(member, fmt::format("{} or {}", yes, no), parse, [=](bool value) { return value ? yes : no; });
}

SettingValue bytes(std::uint64_t Settings::* member, std::uint64_t least, std::uint64_t most) {
  const auto print = [](std::uint64_t value) { return print_amount(value, kByteUnits); };
  return member_value(
      member, fmt::format("a number of bytes from {} to {}", print(least), print(most)),
      [=](std::string_view text) { return parse_amount(text, kByteUnits, least, most); }, print);
}

SettingValue milliseconds(Millis Settings::* member, std::int64_t least) {
  return whole_duration(member, "milliseconds", Millis(1), least);
}

SettingValue seconds(Millis Settings::* member, std::int64_t least) {
  return whole_duration(member, "seconds", std::chrono::seconds(1), least);
}

SettingValue hours(Millis Settings::* member) {
  using Hours = std::chrono::duration<double, std::ratio<3600>>;
  const auto parse = [](std::string_view text) -> std::optional<Millis> {
    const std::optional<double> count = parse_decimal(text);
    if (!count || *count < 0 || Hours(*count) > kLongest) return {};
    // Zero can mean "off", so a tiny time must not round to it.
    return std::max(std::chrono::round<Millis>(Hours(*count)), Millis(*count > 0 ? 1 : 0));
  };
  return member_value(member, "a number of hours such as 72 or 0.5, from 0 to ten years", parse,
                      [](Millis value) { return fmt::format("{}", Hours(value).count()); });
}

SettingValue delays(std::vector<Millis> Settings::* member) {
  return member_value(
      member, fmt::format("1 to {} delays between spaces, each 1 or more whole ms, s, m, h or d", kMaxDelayLevels),
      parse_delays, print_delays);
}

SettingValue path(std::string Settings::* member) {
  return path_value(member, "the path of a folder, without quotes",
                    [](std::string_view text) { return !text.empty() && !is_quoted(text); });
}

SettingValue file(std::string Settings::* member) {
  return path_value(member, "the path of a file, without quotes",
                    [](std::string_view text) { return !is_quoted(text); });
}

SettingValue tls_mode(net::TlsMode Settings::* member) {
  static constexpr std::array<std::string_view, 3> kNames{"disabled", "permissive", "enforcing"};
  const auto parse = [](std::string_view text) -> std::optional<net::TlsMode> {
    const auto* name = std::ranges::find_if(kNames, [&](auto known) { return equal_ignoring_case(text, known); });
    if (name == kNames.end()) return {};
    return static_cast<net::TlsMode>(name - kNames.begin());
  };
  return member_value(member, "disabled, permissive or enforcing", parse,
                      [](net::TlsMode mode) { return kNames.at(static_cast<std::size_t>(mode)); });
}

SettingValue name(std::string Settings::* member) {
  return text_value(member, fmt::format("1 to {} letters, digits, dots, hyphens and underscores", kMaxNameSize),
                    [](std::string_view text) { return is_word(text, kMaxNameSize); });
}

SettingValue optional_name(std::string Settings::* member) {
  SettingValue value = name(member);
  value.read = [=, read = value.read](std::string_view text, Settings& settings) {
    return text.empty() || read(text, settings);
  };
  return value;
}

SettingValue any_text(std::string Settings::* member) {
  return text_value(member, "any text", [](std::string_view /*text*/) { return true; });
}

SettingValue secret(std::string Settings::* member) {
  SettingValue value = any_text(member);
  value.secret = true;
  return value;
}

SettingValue urls(std::vector<std::string> Settings::* member) {
  const auto parse = [](std::string_view text) -> std::optional<std::vector<std::string>> {
    if (is_quoted(text)) return {};
    std::vector<std::string> parts = absl::StrSplit(std::string(text), absl::ByAnyChar(",; \t"), absl::SkipEmpty());
    return parts;
  };
  return member_value(member, "URLs between commas, without quotes", parse,
                      [](const std::vector<std::string>& value) { return absl::StrJoin(value, ","); });
}

SettingValue host(std::string Settings::* member) {
  return text_value(member, "an IP address or host name that clients can reach, without a port",
                    [](std::string_view text) { return text.empty() || is_reachable_host(text); });
}

SettingValue address(Endpoint Settings::* member) {
  return member_value(
      member, "a numeric IPv4 or IPv6 address", [](std::string_view text) { return Endpoint::parse(text, 0); },
      [](const Endpoint& value) { return value.host(); });
}

SettingValue only(std::string_view value, std::string_view because) {
  return {.allowed = fmt::format("{}, because {}", value, because),
          .read = [=](std::string_view text, Settings& /*settings*/) { return equal_ignoring_case(text, value); },
          .show = [=](const Settings& /*settings*/) { return std::string(value); }};
}

}  // namespace escrow::app::values
