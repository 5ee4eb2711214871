#pragma once

#include "cli/output.h"
#include "log/format.h"

namespace escrow::cli {

// Both fail with kCorrupt for a record that the store could not replay.
Status check_decodes(const log::Record& record);
// What a record says, field by field.
Result<Json> summarise(const log::Record& record, bool with_body);

}  // namespace escrow::cli
