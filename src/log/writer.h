#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "log/format.h"
#include "log/witness.h"

namespace escrow::log {

// A stretch of the tail that is ready for the disk.
struct Slice {
  LogPosition segment;
  LogPosition start;  // The page boundary at or before the first new byte.
  LogPosition end;
  const char* bytes = nullptr;  // The memory of `start`.
  bool closes_segment = false;
};

struct Progress {
  LogPosition written;
  LogPosition synced;
};

// Group commit: writes whatever has gathered with one call, and syncs once.
//
// `submit` is for the core thread, `write_gathered` for the writer thread.
class Writer {
 public:
  Writer(Folder& folder, Salt salt, std::uint64_t segment_size, OpenMode mode, LogPosition end);

  // Takes the slices. True if the caller must now have `write_gathered` run.
  [[nodiscard]] bool submit(std::vector<Slice>& slices, bool sync);

  // After kNoSpace nothing is lost, and the next call tries again. After any other error nothing is ever written
  // again: the kernel may have dropped the pages, and a later sync would report success without them.
  Result<Progress> write_gathered();

  // For any thread.
  void sync_witness() const { static_cast<void>(witness_.sync()); }

 private:
  Status write_all(bool sync);
  Status write_to_segment(std::span<const Slice> slices);
  Status make_room(File& file, std::uint64_t needed, std::uint64_t& allocated);
  Result<std::shared_ptr<File>> open_segment(LogPosition base, std::uint64_t& allocated);
  void set_reserve_aside();

  Folder& folder_;
  const std::uint64_t segment_size_;
  const OpenMode mode_;
  const Witness witness_;  // Its errors are ignored: one that lags only notices less.

  std::mutex mutex_;  // Guards the next three.
  std::vector<Slice> gathered_;
  bool sync_wanted_ = false;
  bool run_pending_ = false;

  std::vector<Slice> slices_;
  std::vector<std::string_view> pieces_;
  Pages last_page_ = allocate_pages(kPageSize);
  std::shared_ptr<File> file_;
  std::uint64_t allocated_ = 0;
  bool has_reserve_ = false;
  Progress progress_;
  std::optional<Error> failure_;
};

}  // namespace escrow::log
