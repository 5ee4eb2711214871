#pragma once

#include "app/security.h"
#include "app/settings.h"

namespace escrow::app {

// What is allowed, but seldom meant.
std::vector<std::string> doubts_about(const Settings& settings);

// Logs those doubts, and prints where the broker listens. The last line is `Ready`, which scripts wait for.
void announce(const Settings& settings, const Security& security, std::string_view about_data,
              std::string_view durability);

}  // namespace escrow::app
