#pragma once

#include "base/result.h"

// Scripts rely on these: docs/command-line.md lists them.
namespace escrow::cli {

constexpr int kExitFailed = 1;
constexpr int kExitUsage = 2;
constexpr int kExitNotFound = 3;
constexpr int kExitUnreachable = 4;
constexpr int kExitForbidden = 5;

constexpr int exit_code(Fault fault) {
  switch (fault) {
    case Fault::kInvalid:
      return kExitUsage;
    case Fault::kNotFound:
      return kExitNotFound;
    case Fault::kUnavailable:
      return kExitUnreachable;
    case Fault::kForbidden:
      return kExitForbidden;
    default:
      return kExitFailed;
  }
}

}  // namespace escrow::cli
