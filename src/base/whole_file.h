#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "base/folder.h"

// Small files that are read and written in one go.
namespace escrow {

// Fails with kNotFound if it is missing.
Result<std::string> read_whole_file(Folder& folder, const std::string& name);

// Durably, and in one step: a crash leaves the old file or the new one, and perhaps a draft that ends in `.new`.
Status replace_file(Folder& folder, const std::string& name, std::initializer_list<std::string_view> pieces);

}  // namespace escrow
