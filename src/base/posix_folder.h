#pragma once

#include <memory>
#include <string>
#include <utility>

#include "base/descriptor.h"
#include "base/folder.h"
#include "base/result.h"

namespace escrow {

// A folder on the real disk. It and any missing parents are created durably, for this user only.
Result<std::unique_ptr<Folder>> open_posix_folder(const std::string& path);

// For a command that only looks. These create nothing, and fail where a folder would wait for a descriptor.
Result<std::shared_ptr<File>> open_posix_file_to_read(const std::string& path);
Result<std::vector<std::string>> list_posix_folder(const std::string& path);

// Keeps other processes out of a folder until it is destroyed or this process dies.
class FolderLock {
 public:
  // Creates the folder as `open_posix_folder` does. Fails with kConflict if the lock is held.
  static Result<FolderLock> take(const std::string& path);

 private:
  explicit FolderLock(Descriptor file) : file_(std::move(file)) {}

  Descriptor file_;
};

}  // namespace escrow
