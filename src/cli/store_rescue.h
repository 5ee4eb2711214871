#pragma once

#include "cli/command.h"

// `escrow store repair` and `escrow store backup`.
namespace escrow::cli {

Status repair_folder(const Arguments& arguments);
Status back_up_folder(const Arguments& arguments);

}  // namespace escrow::cli
