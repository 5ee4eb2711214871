#pragma once

#include <variant>

#include "cli/command.h"

namespace escrow::cli {

struct Invocation {
  const Command* command = nullptr;
  Arguments arguments;
};

// The command to run, or else the exit code, once help, the version or a usage error has been printed.
std::variant<Invocation, int> parse(const Command& root, int argc, char** argv);

}  // namespace escrow::cli
