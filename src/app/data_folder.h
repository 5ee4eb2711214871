#pragma once

#include <memory>
#include <string>

#include "store/store.h"

namespace escrow::app {

// A data folder's two folders, on the real disk.
struct DataFolder {
  // Fails if a newer Escrow has written there.
  static Result<DataFolder> open(const std::string& path);

  [[nodiscard]] store::Folders folders() const { return {*log, *index}; }

  std::unique_ptr<Folder> log;
  std::unique_ptr<Folder> index;
  std::uint64_t capacity = 0;  // Of the file system.
};

}  // namespace escrow::app
