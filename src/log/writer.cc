#include "log/writer.h"

#include <algorithm>
#include <utility>

namespace escrow::log {

Writer::Writer(Folder& folder, Salt salt, std::uint64_t segment_size, OpenMode mode, LogPosition end)
    : folder_(folder),
      segment_size_(page_ceiling(segment_size)),
      mode_(mode),
      witness_(folder, salt),
      progress_{end, end} {}

bool Writer::submit(std::vector<Slice>& slices, bool sync) {
  const std::lock_guard lock(mutex_);
  gathered_.insert(gathered_.end(), slices.begin(), slices.end());
  slices.clear();
  sync_wanted_ |= sync;
  return !std::exchange(run_pending_, true);
}

Result<Progress> Writer::write_gathered() {
  bool sync = false;
  {
    const std::lock_guard lock(mutex_);
    slices_.insert(slices_.end(), gathered_.begin(), gathered_.end());
    gathered_.clear();
    sync = std::exchange(sync_wanted_, false);
    run_pending_ = false;
  }
  if (failure_) return *failure_;
  if (const Status written = write_all(sync); !written) {
    if (written.error().fault != Fault::kNoSpace) failure_ = written.error();
    return written.error();
  }
  return progress_;
}

Status Writer::write_all(bool sync) {
  while (!slices_.empty()) {
    auto end = std::ranges::find_if(slices_, &Slice::closes_segment);
    if (end != slices_.end()) ++end;
    ESCROW_TRY(write_to_segment({slices_.begin(), end}));
    slices_.erase(slices_.begin(), end);
  }
  if (sync && progress_.synced < progress_.written) {
    if (const Status synced = file_->sync(); !synced) return Error{Fault::kIo, synced.error().message};
    progress_.synced = progress_.written;
    static_cast<void>(witness_.note(progress_.synced));
  }
  return {};
}

Status Writer::write_to_segment(std::span<const Slice> slices) {
  const Slice& last = slices.back();
  const LogPosition page_end(page_ceiling(last.end.value));
  if (!file_) {
    auto file = open_segment(last.segment, allocated_);
    ESCROW_TRY(file);
    file_ = *file;
  }
  ESCROW_TRY(make_room(*file_, page_end.value - last.segment.value, allocated_));

  // The next segment exists before this one is closed, so recovery can tell a deleted file from a crash.
  std::shared_ptr<File> next;
  std::uint64_t next_allocated = 0;
  if (last.closes_segment) {
    auto file = open_segment(page_end, next_allocated);
    ESCROW_TRY(file);
    next = *file;
  }

  pieces_.clear();
  for (const Slice& slice : slices) {
    const std::size_t size = page_floor(slice.end.value) - slice.start.value;
    if (!pieces_.empty() && pieces_.back().data() + pieces_.back().size() == slice.bytes) {
      pieces_.back() = {pieces_.back().data(), pieces_.back().size() + size};
    } else if (size != 0) {
      pieces_.emplace_back(slice.bytes, size);
    }
  }
  // The core thread is still appending to the last page, so the disk gets a copy of it.
  if (const std::size_t used = last.end.value % kPageSize; used != 0) {
    std::memcpy(last_page_.get(), last.bytes + (page_floor(last.end.value) - last.start.value), used);
    std::memset(last_page_.get() + used, 0, kPageSize - used);
    pieces_.emplace_back(last_page_.get(), kPageSize);
  }
  ESCROW_TRY(file_->write(slices.front().start.value - last.segment.value, pieces_));
  progress_.written = last.end;
  if (!last.closes_segment) return {};

  ESCROW_TRY(file_->truncate(page_end.value - last.segment.value));
  if (const Status synced = file_->sync(); !synced) return Error{Fault::kIo, synced.error().message};
  progress_.synced = last.end;
  file_ = std::move(next);
  allocated_ = next_allocated;
  return {};
}

Result<std::shared_ptr<File>> Writer::open_segment(LogPosition base, std::uint64_t& allocated) {
  auto file = folder_.open(segment_name(base), mode_);
  ESCROW_TRY(file);
  allocated = 0;
  ESCROW_TRY(make_room(**file, kPageSize, allocated));
  if (!has_reserve_) set_reserve_aside();
  if (const Status synced = folder_.sync(); !synced) return Error{Fault::kIo, synced.error().message};
  return file;
}

// Takes a whole segment where it can, because a write into allocated space syncs faster and cannot run out.
Status Writer::make_room(File& file, std::uint64_t needed, std::uint64_t& allocated) {
  if (needed <= allocated) return {};
  const auto take = [&](std::uint64_t size) {
    Status taken = file.allocate(size);
    if (taken) allocated = size;
    return taken;
  };
  const std::uint64_t whole = std::max(needed, segment_size_);
  if (Status taken = take(whole); taken || taken.error().fault != Fault::kNoSpace) return taken;
  has_reserve_ = false;
  ESCROW_TRY(folder_.remove(kReserveFile));
  return take(whole) ? Status() : take(needed);
}

void Writer::set_reserve_aside() {
  const auto space = folder_.space();
  if (!space || space->available < 2 * segment_size_) return;
  const auto file = folder_.open(kReserveFile, OpenMode::kWrite);
  has_reserve_ = file && (*file)->allocate(segment_size_);
}

}  // namespace escrow::log
