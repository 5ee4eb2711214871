#include "store/sealed_file.h"

#include "base/buffer.h"
#include "base/hash.h"
#include "base/whole_file.h"

namespace escrow::store {

Status write_sealed(Folder& folder, const std::string& name, std::string_view bytes) {
  const std::uint64_t checksum = hash64(bytes);
  return replace_file(folder, name, {{reinterpret_cast<const char*>(&checksum), sizeof checksum}, bytes});
}

Result<std::string> read_sealed(Folder& folder, const std::string& name) {
  constexpr std::size_t kSealSize = sizeof(std::uint64_t);
  auto bytes = read_whole_file(folder, name);
  ESCROW_TRY(bytes);
  if (bytes->size() < kSealSize ||
      load<std::uint64_t>(bytes->data()) != hash64(std::string_view(*bytes).substr(kSealSize))) {
    return fail(Fault::kCorrupt, "{} fails its checksum", folder.path_of(name));
  }
  bytes->erase(0, kSealSize);
  return bytes;
}

}  // namespace escrow::store
