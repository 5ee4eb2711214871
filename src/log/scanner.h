#pragma once

#include "log/format.h"

namespace escrow::log {

// What follows the last whole record of a segment.
struct Remains {
  LogPosition end;     // One past the last byte that is not zero.
  LogPosition synced;  // The furthest that any mark among them says the log was synced.
};

// Reads one segment forwards. What it returns is valid until the next call.
class Scanner {
 public:
  static Result<Scanner> open(Folder& folder, LogPosition base, OpenMode mode);

  // The bytes from `position` on: at least `wanted` of them, unless the file ends first.
  Result<std::string_view> at(LogPosition position, std::size_t wanted);
  // Fails with kUnsupported for a newer format, and with kCorrupt for anything else that is wrong.
  Result<Salt> header();
  Result<std::optional<Record>> record_at(LogPosition position, Salt salt);
  // The first record at or after `position`, whatever lies between.
  Result<std::optional<Record>> search(LogPosition position, Salt salt);
  Result<Remains> remains(LogPosition from, Salt salt);
  // Whether it holds only zeros, as a segment does that was created and never begun.
  Result<bool> is_blank();
  // Forgets what it has read, for a file that is being written.
  Status refresh();

  [[nodiscard]] File& file() const { return *file_; }
  [[nodiscard]] LogPosition base() const { return base_; }
  [[nodiscard]] LogPosition end() const { return LogPosition(base_.value + size_); }

 private:
  Scanner(const Folder& folder, std::shared_ptr<File> file, LogPosition base, std::uint64_t size)
      : folder_(&folder), file_(std::move(file)), base_(base), size_(size) {}

  const Folder* folder_;
  std::shared_ptr<File> file_;
  LogPosition base_;
  std::uint64_t size_;
  Pages window_;
  std::size_t capacity_ = 0;
  std::size_t read_ahead_ = kPageSize;
  std::uint64_t start_ = 0;
  std::size_t filled_ = 0;
};

}  // namespace escrow::log
