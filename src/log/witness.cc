#include "log/witness.h"

#include <array>

namespace escrow::log {
namespace {

constexpr const char* kWitnessName = "synced";

}  // namespace

Witness::Witness(Folder& folder, Salt salt) : file_(folder.open(kWitnessName, OpenMode::kWrite)), salt_(salt) {}

Status Witness::note(LogPosition synced) const {
  ESCROW_TRY(file_);
  std::array<char, kMarkSize> bytes{};
  write_record(bytes.data(), salt_, LogPosition(0), kMark, {Mark{salt_, synced}.payload()});
  return (*file_)->write(0, std::string_view(bytes.data(), bytes.size()));
}

Status Witness::sync() const {
  ESCROW_TRY(file_);
  return (*file_)->sync();
}

bool Witness::exists(Folder& folder) { return static_cast<bool>(folder.open(kWitnessName, OpenMode::kRead)); }

Status Witness::remove(Folder& folder) { return folder.remove(kWitnessName); }

LogPosition Witness::read(Folder& folder, Salt salt) {
  const auto file = folder.open(kWitnessName, OpenMode::kRead);
  std::array<char, kMarkSize> bytes{};
  if (!file || !(*file)->read(0, bytes)) return {};
  const auto mark = verified_record({bytes.data(), bytes.size()}, salt, LogPosition(0));
  return mark && mark->size() == kMarkSize ? load<Mark>(mark->payload.data()).synced : LogPosition();
}

}  // namespace escrow::log
