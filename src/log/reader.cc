#include "log/reader.h"

#include <algorithm>
#include <array>

namespace escrow::log {
namespace {

constexpr std::size_t kOpenFiles = 64;
constexpr std::uint64_t kNear = 64 * kKiB;
// Copying this much that nobody wants is cheaper than another system call, and adds little to a batch's memory.
constexpr std::uint64_t kSkippable = 128;
// Enough to stream a backlog, and little enough that a sync queued behind it is hardly delayed.
constexpr std::uint64_t kReadAhead = 512 * kKiB;

using Items = std::span<ReadBatch::Item>;

std::uint64_t start_of(const ReadBatch::Item& item) { return item.ref.position.value - item.segment.value; }
std::uint64_t end_of(const ReadBatch::Item& item) { return start_of(item) + item.ref.size; }

// The first items, for as long as each is still to be read and begins at most `gap` after the one before it.
Items run_of(Items items, std::uint64_t gap) {
  const auto last = std::ranges::adjacent_find(items, [gap](const auto& before, const auto& item) {
    return item.offset || item.segment != before.segment || before.ref.size == 0 || item.ref.size == 0 ||
           start_of(item) - end_of(before) > gap;
  });
  return last == items.end() ? items : Items(items.begin(), last + 1);
}

}  // namespace

Status Reader::read(ReadBatch& batch) {
  std::shared_ptr<File> file;
  LogPosition segment;
  for (Items left = batch.items; !left.empty();) {
    if (left.front().offset) {
      left = left.subspan(1);
      continue;
    }
    if (!file || segment != left.front().segment) {
      segment = left.front().segment;
      auto opened = file_of(segment);
      ESCROW_TRY(opened);
      file = std::move(*opened);
    }
    const Items near = run_of(left, kNear);
    ESCROW_TRY(read_near(*file, near, batch.bytes));
    left = left.subspan(near.size());
  }
  return {};
}

Status Reader::read_near(File& file, Items items, Buffer& bytes) {
  // Records that lie close together mean a consumer working through a backlog, whose next pull will want what follows.
  const bool streaming = items.size() > 1;
  for (Items left = items; !left.empty();) {
    const Items adjacent = run_of(left, kSkippable);
    ESCROW_TRY(read_adjacent(file, adjacent, streaming, bytes));
    left = left.subspan(adjacent.size());
  }
  // For each step of the file that it has entered, the disk fetches a later one while these records are delivered.
  const std::uint64_t first_step = start_of(items.front()) / kReadAhead;
  const std::uint64_t steps = (end_of(items.back()) / kReadAhead) - first_step;
  if (streaming) file.will_read((first_step + 2) * kReadAhead, steps * kReadAhead);
  return {};
}

Status Reader::read_adjacent(File& file, Items items, bool streaming, Buffer& bytes) {
  const std::uint64_t start = start_of(items.front());
  std::size_t size = end_of(items.back()) - start;
  if (size == 0) {
    std::array<char, kRecordHeaderSize> header{};
    ESCROW_TRY(file.read(start, header));
    size = claimed_size(header.data());
  }
  const std::span into(bytes.prepare(size), size);
  if (!file.read_cached(start, into)) {
    // Timers and retries want their bodies in any order, and a disk reads kNear bytes nearly as fast as one page.
    file.will_read(start / kNear * kNear, streaming ? size + kReadAhead : kNear);
    const auto count = file.read(start, into);
    ESCROW_TRY(count);
    size = *count;
  }
  const std::string_view read(into.data(), size);
  for (ReadBatch::Item& item : items) {
    const RecordRef& ref = item.ref;
    const std::size_t within = std::min(start_of(item) - start, size);
    const auto record = verified_record(read.substr(within, ref.size == 0 ? size : ref.size), salt_, ref.position);
    if (!record && (ref.size != 0 || ref.indexed)) {
      return damage(folder_, item.segment, ref.position, "the record fails its checksum");
    }
    if (!record || record->type == kGap) return fail(Fault::kNotFound, "no record starts at {}", ref.position.value);
    item.offset = bytes.size() + within;
  }
  bytes.commit(size);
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
