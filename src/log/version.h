#pragma once

#include "base/folder.h"

namespace escrow::log {

// Fails with kUnsupported if a newer build has written to this log. It changes nothing, so call it before any change.
Status check_version(Folder& folder);

}  // namespace escrow::log
