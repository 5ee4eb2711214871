// The settings file, and the value of each setting.
//
// Sources: app/properties_file.cc app/setting*.cc app/text_file.cc

#include "app/properties_file.h"
#include "app/settings_table.h"
#include "fuzz/target.h"

namespace escrow::fuzz {
namespace {

// What a setting shows must read back as the value that it has.
void check_value(const app::Setting& setting, std::string_view text) {
  app::Settings settings;
  if (!setting.value.read(text, settings)) return;
  app::Settings again;
  ESCROW_CHECK(setting.value.read(setting.value.show(settings), again) && again == settings);
}

void run_settings(std::string_view input) {
  const auto properties = app::parse_properties(input, "broker.conf");
  if (!properties) {
    ESCROW_CHECK(properties.error().message.starts_with("broker.conf"));
    return;
  }
  std::size_t last_line = 0;
  std::vector<std::string> overrides;
  for (const auto& [key, value, line] : *properties) {
    ESCROW_CHECK(std::exchange(last_line, line) < line && value == trim(value));
    if (const app::Setting* setting = app::find_setting(key)) {
      check_value(*setting, value);
      overrides.push_back(fmt::format("{}={}", key, value));
    }
  }
  if (!properties->empty()) {
    const std::string_view nearest = app::nearest_key(properties->front().key.substr(0, 32));
    ESCROW_CHECK(nearest.empty() || app::find_setting(nearest) != nullptr);
  }
  // Whatever else it says, the broker is never open to other machines by accident.
  if (const auto settings = app::load_settings({}, overrides, {})) {
    ESCROW_CHECK(settings->bind_address.is_loopback() || settings->acl_enabled || settings->allow_anonymous);
  }
}

std::vector<std::string> settings_seeds() {
  std::vector<std::string> seeds{"# note\r\nbrokerName : a\\\n  b\nbindAddress ::1\nlistenPrt=\\u0031\\ud83d\\ude00"};
  for (const app::Setting& setting : app::settings_table()) {
    seeds.push_back(fmt::format("{}={}\n", setting.key, setting.value.show({})));
  }
  return seeds;
}

const bool kSettings = add({"settings",
                            run_settings,
                            settings_seeds,
                            {"\\\n", "\\u", "\xEF\xBB\xBF", "true", "0.0.0.0", "9223372036854775807", "-1", "d "}});

}  // namespace
}  // namespace escrow::fuzz
