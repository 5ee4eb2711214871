#pragma once

#include <span>
#include <string>
#include <string_view>

#include "app/setting_values.h"

// The one list of settings. Loading, error messages and docs/settings.md all come from it.
namespace escrow::app {

constexpr std::string_view kDataDirKey = "storePathRootDir";
constexpr std::string_view kTlsModeKey = "tlsMode";

struct Setting {
  std::string_view key;
  SettingValue value;
  std::string_view meaning;
  std::string_view alias;  // Another key for the same setting, or empty.
};

std::span<const Setting> settings_table();

// By key or alias, in any letter case. Null if there is none.
const Setting* find_setting(std::string_view key);

// The key that `unknown` is probably a slip for, or empty.
std::string_view nearest_key(std::string_view unknown);

}  // namespace escrow::app
