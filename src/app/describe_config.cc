#include "app/describe_config.h"

#include <cstdio>

#include "app/banner.h"
#include "app/security.h"
#include "app/settings_table.h"
#include "app/wiring.h"
#include "etcd/registry.h"

namespace escrow::app {

Status describe_config(const Settings& settings) {
  const Settings defaults;
  const auto or_unset = [](const std::string& value) { return value.empty() ? "(unset)" : value; };
  for (const Setting& setting : settings_table()) {
    std::string value = setting.value.show(settings);
    if (setting.value.secret && !value.empty()) value = "(hidden)";
    const std::string usual = setting.value.show(defaults);
    std::string meaning(setting.meaning);
    std::erase(meaning, '`');
    fmt::print("{} = {}  [{}]\n    {}\n", setting.key, or_unset(value),
               value == usual ? "default" : "default: " + or_unset(usual), meaning);
  }
  for (const std::string& doubt : doubts_about(settings)) fmt::print("\n{}\n", doubt);
  std::fflush(stdout);

  const auto security = Security::read(settings);
  ESCROW_TRY(security);
  if (settings.clustered()) ESCROW_TRY(etcd::check_options(etcd_options(settings)));
  fmt::print("\nAccess  {}\nTLS     {}\nThe settings are valid.\n", describe_access(settings, *security),
             describe_tls(settings, *security));
  return {};
}

}  // namespace escrow::app
