#pragma once

#include <fmt/core.h>

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "app/settings.h"
#include "base/text.h"

// The kinds of value that a setting can take. Each function ties one kind to a member of Settings.
namespace escrow::app {

struct SettingValue {
  std::string allowed;                                    // Completes "must be ...".
  std::function<bool(std::string_view, Settings&)> read;  // False if the text is not allowed.
  std::function<std::string(const Settings&)> show;       // Text that `read` takes.
  bool secret = false;                                    // Its value is never printed.
  bool is_path = false;
};

namespace values {

// `parse` gives the member's value or nothing, and `print` is its inverse.
template <class T, class Parse, class Print>
SettingValue member_value(T Settings::* member, std::string allowed, Parse parse, Print print) {
  return {.allowed = std::move(allowed),
          .read =
              [=](std::string_view text, Settings& settings) {
                const std::optional<T> value = parse(text);
                if (value) settings.*member = *value;
                return value.has_value();
              },
          .show = [=](const Settings& settings) { return std::string(print(settings.*member)); }};
}

template <std::integral T>
std::optional<T> integer_within(std::string_view text, T least, T most) {
  const std::optional<T> value = parse_integer<T>(text);
  return value && *value >= least && *value <= most ? value : std::nullopt;
}

template <std::integral T>
SettingValue number(T Settings::* member, std::type_identity_t<T> least, std::type_identity_t<T> most) {
  return member_value(
      member, fmt::format("a whole number from {} to {}", least, most),
      [=](std::string_view text) { return integer_within(text, least, most); },
      [](T value) { return std::to_string(value); });
}

SettingValue either(bool Settings::* member, std::string_view yes = "true", std::string_view no = "false");
SettingValue bytes(std::uint64_t Settings::* member, std::uint64_t least, std::uint64_t most);
SettingValue milliseconds(Millis Settings::* member, std::int64_t least);
SettingValue seconds(Millis Settings::* member, std::int64_t least);
SettingValue hours(Millis Settings::* member);
SettingValue delays(std::vector<Millis> Settings::* member);
SettingValue path(std::string Settings::* member);
SettingValue file(std::string Settings::* member);
SettingValue tls_mode(net::TlsMode Settings::* member);
SettingValue name(std::string Settings::* member);
SettingValue optional_name(std::string Settings::* member);
SettingValue any_text(std::string Settings::* member);
SettingValue secret(std::string Settings::* member);
SettingValue urls(std::vector<std::string> Settings::* member);
SettingValue host(std::string Settings::* member);
SettingValue address(Endpoint Settings::* member);

// For a RocketMQ feature that Escrow lacks: only the value that turns it off is allowed.
SettingValue only(std::string_view value, std::string_view because);

}  // namespace values
}  // namespace escrow::app
