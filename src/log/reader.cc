#include "log/reader.h"

#include <algorithm>
#include <array>

namespace escrow::log {
namespace {

constexpr std::size_t kOpenFiles = 64;
constexpr std::uint64_t kNear = 64 * kKiB;
// Enough to stream a backlog, and little enough that a sync queued behind it is hardly delayed.
constexpr std::uint64_t kReadAhead = 512 * kKiB;

// Records that lie close together mean a consumer working through a backlog, whose next pull will want what follows.
bool starts_dense_run(const ReadBatch& batch, std::size_t index) {
  if (index + 1 == batch.items.size() && index == 0) return false;
  const std::size_t later = std::max<std::size_t>(index, 1);
  const RecordRef& before = batch.items[later - 1].ref;
  return batch.items[later].ref.position.value - (before.position.value + before.size) < kNear;
}

}  // namespace

Status Reader::read(ReadBatch& batch) {
  std::shared_ptr<File> file;
  LogPosition segment;
  for (std::size_t i = 0; i < batch.items.size(); ++i) {
    if (batch.items[i].offset) continue;
    if (!file || segment != batch.items[i].segment) {
      segment = batch.items[i].segment;
      auto opened = file_of(segment);
      ESCROW_TRY(opened);
      file = std::move(*opened);
    }
    ESCROW_TRY(read_item(*file, batch, i));
  }
  return {};
}

Status Reader::read_item(File& file, ReadBatch& batch, std::size_t index) {
  ReadBatch::Item& item = batch.items[index];
  const std::uint64_t offset = item.ref.position.value - item.segment.value;
  std::size_t size = item.ref.size;
  if (size == 0) {
    std::array<char, kRecordHeaderSize> header{};
    ESCROW_TRY(file.read(offset, header));
    size = claimed_size(header.data());
  }
  const std::span into(batch.bytes.prepare(size), size);
  if (!file.read_cached(offset, into)) {
    // Timers and retries want their bodies in any order, and a disk reads kNear bytes nearly as fast as one page.
    file.will_read(offset / kNear * kNear, starts_dense_run(batch, index) ? size + kReadAhead : kNear);
    const auto count = file.read(offset, into);
    ESCROW_TRY(count);
    size = *count;
  }
  const auto record = verified_record({into.data(), size}, salt_, item.ref.position);
  if (!record && (item.ref.size != 0 || item.ref.indexed)) {
    return damage(folder_, item.segment, item.ref.position, "the record fails its checksum");
  }
  if (!record || record->type == kGap) return fail(Fault::kNotFound, "no record starts at {}", item.ref.position.value);
  item.offset = batch.bytes.size();
  batch.bytes.commit(size);
  return {};
}

Result<std::shared_ptr<File>> Reader::file_of(LogPosition segment) {
  const std::lock_guard lock(mutex_);
  if (const auto found = files_.find(segment); found != files_.end()) return found->second;
  auto file = folder_.open(segment_name(segment), OpenMode::kRead);
  if (!file && file.error().fault == Fault::kNotFound) return damage(folder_, segment, segment, "the file is missing");
  ESCROW_TRY(file);
  if (files_.size() == kOpenFiles) files_.erase(files_.begin());
  files_.emplace(segment, *file);
  return file;
}

void Reader::close_before(LogPosition position) {
  const std::lock_guard lock(mutex_);
  files_.erase(files_.begin(), files_.lower_bound(position));
}

}  // namespace escrow::log
