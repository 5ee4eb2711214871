#include "base/whole_file.h"

namespace escrow {

Result<std::string> read_whole_file(Folder& folder, const std::string& name) {
  const auto file = folder.open(name, OpenMode::kRead);
  ESCROW_TRY(file);
  const auto size = (*file)->size();
  ESCROW_TRY(size);
  std::string bytes(*size, '\0');
  ESCROW_TRY((*file)->read(0, bytes));
  return bytes;
}

Status replace_file(Folder& folder, const std::string& name, std::initializer_list<std::string_view> pieces) {
  const std::string draft = name + ".new";
  const auto file = folder.open(draft, OpenMode::kWrite);
  ESCROW_TRY(file);
  ESCROW_TRY((*file)->truncate(0));
  ESCROW_TRY((*file)->write(0, std::span(pieces)));
  ESCROW_TRY((*file)->sync());
  ESCROW_TRY(folder.rename(draft, name));
  return folder.sync();
}

}  // namespace escrow
