#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

// The seam for the disk. Every call may come from any thread, and errors name the file.
namespace escrow {

// The unit of direct writes, and of index pages.
constexpr std::size_t kPageSize = 4096;

class File {
 public:
  virtual ~File() = default;

  // Fills `into`, or as much of it as the file has, and returns that count.
  virtual Result<std::size_t> read(std::uint64_t offset, std::span<char> into) = 0;
  // Fills all of `into` if that needs no wait for the disk.
  virtual bool read_cached(std::uint64_t offset, std::span<char> into) = 0;
  // A hint that this range is about to be read.
  virtual void will_read(std::uint64_t offset, std::uint64_t size) = 0;

  // Writes the pieces back to back. Until `sync` returns, a power cut may keep any part of them, or none.
  virtual Status write(std::uint64_t offset, std::span<const std::string_view> pieces) = 0;
  // Makes the contents and size durable, but not the file's name: that takes Folder::sync.
  virtual Status sync() = 0;
  // Grows the file to at least `size` with zeros whose space is reserved. Fails with kNoSpace.
  virtual Status allocate(std::uint64_t size) = 0;
  virtual Status truncate(std::uint64_t size) = 0;
  virtual Result<std::uint64_t> size() = 0;

  Status write(std::uint64_t offset, std::string_view bytes) { return write(offset, {&bytes, 1}); }
};

enum class OpenMode : std::uint8_t {
  kRead,    // Fails with kNotFound if the file is missing.
  kWrite,   // Reads and writes. Creates a missing file, and keeps the contents of an existing one.
  kDirect,  // As kWrite, past the page cache. Offsets, sizes and addresses must be multiples of kPageSize.
};

struct DiskSpace {
  std::uint64_t total = 0;
  std::uint64_t available = 0;
};

// One directory of files. An open file stays readable after it is removed or renamed.
class Folder {
 public:
  virtual ~Folder() = default;

  virtual Result<std::shared_ptr<File>> open(const std::string& name, OpenMode mode) = 0;
  virtual Result<std::vector<std::string>> list() = 0;  // Sorted.
  virtual Status remove(const std::string& name) = 0;   // A missing file is no error.
  virtual Status rename(const std::string& from, const std::string& to) = 0;
  // Makes earlier creations, removals and renames durable.
  virtual Status sync() = 0;
  virtual Result<DiskSpace> space() = 0;
  // How to name a file to the operator.
  [[nodiscard]] virtual std::string path_of(const std::string& name) const = 0;
};

}  // namespace escrow
