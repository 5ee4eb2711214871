#include "store/checkpoint.h"

#include "store/codec.h"
#include "store/sealed_file.h"
#include "store/state.h"

namespace escrow::store {
namespace {

constexpr const char* kName = "checkpoint";
// Covers the layout of index pages too. They are derived, so after a change they are simply rebuilt.
constexpr std::uint32_t kIndexVersion = 1;

}  // namespace

Buffer encode_checkpoint(const State& state, log::Salt salt, LogPosition position) {
  Buffer bytes;
  Encoder{bytes}(kIndexVersion, salt, position, state);
  return bytes;
}

Status write_checkpoint(Folder& folder, std::string_view bytes) { return write_sealed(folder, kName, bytes); }

Result<LogPosition> read_checkpoint(Folder& folder, log::Salt salt, State& state) {
  const auto bytes = read_sealed(folder, kName);
  ESCROW_TRY(bytes);
  const std::string path = folder.path_of(kName);

  Decoder in(*bytes);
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
