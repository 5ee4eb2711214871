#pragma once

#include <string>

#include "base/folder.h"

// A small file that is replaced whole, and begins with a checksum of the rest.
namespace escrow::store {

// Durably, and in one step.
Status write_sealed(Folder& folder, const std::string& name, std::string_view bytes);

// Fails with kNotFound if there is none, and with kCorrupt if it is not as it was written.
Result<std::string> read_sealed(Folder& folder, const std::string& name);

}  // namespace escrow::store
