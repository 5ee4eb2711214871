#pragma once

#include "app/security.h"
#include "app/settings.h"

namespace escrow::app {

// Warns of weak settings, and prints where the broker listens. The last line is `Ready`, which scripts wait for.
void announce(const Settings& settings, const Security& security, std::string_view about_data,
              std::string_view durability);

}  // namespace escrow::app
