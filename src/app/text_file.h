#pragma once

#include <string>

#include "base/result.h"

namespace escrow::app {

// All of a file of settings, which may be up to 1 MiB.
Result<std::string> read_text_file(const std::string& path);

}  // namespace escrow::app
