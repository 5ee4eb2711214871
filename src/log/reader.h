#pragma once

#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "log/format.h"

namespace escrow::log {

// Records wanted together, and the memory that they are read into.
struct ReadBatch {
  struct Item {
    RecordRef ref;
    LogPosition segment;
    std::optional<std::size_t> offset;  // In `bytes`, once it is there.
  };
  std::vector<Item> items;
  Buffer bytes;
};

// Reads records from the segment files and verifies them. For any thread but the core's, since it waits for the disk.
class Reader {
 public:
  Reader(Folder& folder, Salt salt) : folder_(folder), salt_(salt) {}

  // Reads each item that has no offset yet. If no record starts there, the error is kNotFound for a client's claim
  // and kCorrupt for any other.
  Status read(ReadBatch& batch);

  // Closes the files of deleted segments, which frees their space.
  void close_before(LogPosition position);

 private:
  Result<std::shared_ptr<File>> file_of(LogPosition segment);
  Status read_near(File& file, std::span<ReadBatch::Item> items, Buffer& bytes);
  // With one call.
  Status read_adjacent(File& file, std::span<ReadBatch::Item> items, bool streaming, Buffer& bytes);

  Folder& folder_;
  const Salt salt_;
  std::mutex mutex_;
  std::map<LogPosition, std::shared_ptr<File>> files_;
};

}  // namespace escrow::log
