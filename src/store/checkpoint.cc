#include "store/checkpoint.h"

#include "base/hash.h"
#include "store/codec.h"
#include "store/state.h"

namespace escrow::store {
namespace {

constexpr const char* kName = "checkpoint";
constexpr const char* kDraft = "checkpoint.new";
// Covers the layout of index pages too. They are derived, so after a change they are simply rebuilt.
constexpr std::uint32_t kIndexVersion = 1;

}  // namespace

Buffer encode_checkpoint(const State& state, log::Salt salt, LogPosition position) {
  Buffer bytes;
  Encoder{bytes}(kIndexVersion, salt, position, state);
  return bytes;
}

Status write_checkpoint(Folder& folder, std::string_view bytes) {
  const std::uint64_t checksum = hash64(bytes);
  const std::array<std::string_view, 2> pieces{{{reinterpret_cast<const char*>(&checksum), sizeof checksum}, bytes}};
  const auto file = folder.open(kDraft, OpenMode::kWrite);
  ESCROW_TRY(file);
  ESCROW_TRY((*file)->truncate(0));
  ESCROW_TRY((*file)->write(0, pieces));
  ESCROW_TRY((*file)->sync());
  ESCROW_TRY(folder.rename(kDraft, kName));
  return folder.sync();
}

Result<LogPosition> read_checkpoint(Folder& folder, log::Salt salt, State& state) {
  const auto file = folder.open(kName, OpenMode::kRead);
  ESCROW_TRY(file);
  const auto size = (*file)->size();
  ESCROW_TRY(size);
  std::string bytes(std::max(*size, sizeof(std::uint64_t)), '\0');
  ESCROW_TRY((*file)->read(0, bytes));
  const std::string_view body = std::string_view(bytes).substr(sizeof(std::uint64_t));
  const std::string path = folder.path_of(kName);
  if (load<std::uint64_t>(bytes.data()) != hash64(body)) return fail(Fault::kCorrupt, "{} fails its checksum", path);

  Decoder in(body);
  std::uint32_t version = 0;
  log::Salt owner;
  LogPosition position;
  in(version, owner, position);
  if (version != kIndexVersion) return fail(Fault::kCorrupt, "{} is from another version of Escrow", path);
  if (owner != salt) return fail(Fault::kConflict, "{} belongs to another log", path);
  in(state);
  if (!in.ok()) return fail(Fault::kCorrupt, "{} cannot be decoded", path);
  state.pages.finish_checkpoint();
  return position;
}

Status remove_checkpoint(Folder& folder) {
  ESCROW_TRY(folder.remove(kName));
  return folder.sync();
}

}  // namespace escrow::store
