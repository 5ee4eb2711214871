#include "store/sealed_file.h"

#include <array>

#include "base/buffer.h"
#include "base/hash.h"

namespace escrow::store {

Status write_sealed(Folder& folder, const std::string& name, std::string_view bytes) {
  const std::uint64_t checksum = hash64(bytes);
  const std::array<std::string_view, 2> pieces{{{reinterpret_cast<const char*>(&checksum), sizeof checksum}, bytes}};
  const std::string draft = name + ".new";
  const auto file = folder.open(draft, OpenMode::kWrite);
  ESCROW_TRY(file);
  ESCROW_TRY((*file)->truncate(0));
  ESCROW_TRY((*file)->write(0, pieces));
  ESCROW_TRY((*file)->sync());
  ESCROW_TRY(folder.rename(draft, name));
  return folder.sync();
}

Result<std::string> read_sealed(Folder& folder, const std::string& name) {
  const auto file = folder.open(name, OpenMode::kRead);
  ESCROW_TRY(file);
  const auto size = (*file)->size();
  ESCROW_TRY(size);
  std::string bytes(std::max(*size, sizeof(std::uint64_t)), '\0');
  ESCROW_TRY((*file)->read(0, bytes));
  const auto checksum = load<std::uint64_t>(bytes.data());
  bytes.erase(0, sizeof checksum);
  if (checksum != hash64(bytes)) return fail(Fault::kCorrupt, "{} fails its checksum", folder.path_of(name));
  return bytes;
}

}  // namespace escrow::store
