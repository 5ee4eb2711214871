#pragma once

#include "app/settings.h"

namespace escrow::app {

// `escrow serve`: runs the broker until SIGTERM or SIGINT.
Status serve(const Settings& wanted);

}  // namespace escrow::app
