#include "log/scanner.h"

#include <algorithm>
#include <cstring>

namespace escrow::log {
namespace {

constexpr std::size_t kReadSize = 2 * kMiB;
constexpr std::size_t kSearchStep = 64 * kMiB;
constexpr std::size_t kCheapToVerify = 64 * kKiB;
constexpr int kHeadersToConvince = 3;

bool all_zero(std::string_view bytes) {
  return bytes.empty() || (bytes[0] == 0 && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

// A gap that leads backwards or out of its file is no record.
std::optional<Record> within(LogPosition end, const std::optional<Record>& record) {
  return record && position_after(*record) >= record->end() && position_after(*record) <= end ? record : std::nullopt;
}

bool looks_like_header(std::string_view bytes) {
  const auto type = static_cast<RecordType>(bytes[kRecordHeaderSize - 1]);
  const bool known = (type >= kSegmentHeader && type <= kGap) || (type >= kFirstUserType && type <= kLastUserType);
  return known && claimed_size(bytes.data()) >= kRecordHeaderSize && claimed_size(bytes.data()) <= bytes.size();
}

// In a binary body every twelfth byte passes for the header of a record of megabytes. To verify them all would take
// hours, so a large one must be followed by more headers, or end about where the data does: the last `zeros` of `bytes`
// are zero, and a record may end with some of them.
bool worth_verifying(std::string_view bytes, std::size_t zeros) {
  if (!looks_like_header(bytes)) return false;
  if (claimed_size(bytes.data()) <= kCheapToVerify) return true;
  for (int count = 1; count < kHeadersToConvince; ++count) {
    bytes.remove_prefix(claimed_size(bytes.data()));
    if (bytes.size() < kRecordHeaderSize) return true;
    if (all_zero(bytes.substr(0, kRecordHeaderSize))) {
      return count > 1 || (bytes.size() <= zeros && zeros < bytes.size() + kPageSize);
    }
    if (!looks_like_header(bytes)) return false;
  }
  return true;
}

std::size_t trailing_zeros(std::string_view bytes) {
  std::string_view data = bytes;
  while (data.size() >= kPageSize && all_zero(data.substr(data.size() - kPageSize))) data.remove_suffix(kPageSize);
  return bytes.size() - (data.find_last_not_of('\0') + 1);
}

}  // namespace

Result<Scanner> Scanner::open(Folder& folder, LogPosition base, OpenMode mode) {
  auto file = folder.open(segment_name(base), mode);
  ESCROW_TRY(file);
  const auto size = (*file)->size();
  ESCROW_TRY(size);
  return Scanner(folder, *file, base, *size);
}

Result<std::string_view> Scanner::at(LogPosition position, std::size_t wanted) {
  const std::uint64_t offset = position.value - base_.value;
  if (offset >= size_) return std::string_view();
  wanted = std::min(wanted, size_ - offset);
  if (offset < start_ || offset + wanted > start_ + filled_) {
    start_ = page_floor(offset);
    const std::size_t size = page_ceiling(std::min(size_ - start_, std::max(offset + wanted - start_, read_ahead_)));
    read_ahead_ = std::min(8 * read_ahead_, kReadSize);
    if (size > capacity_) window_ = allocate_pages(capacity_ = size);
    const auto count = file_->read(start_, {window_.get(), size});
    ESCROW_TRY(count);
    filled_ = *count;
  }
  // Under a backup, the writer shortens a file as it closes it.
  return std::string_view(window_.get(), filled_).substr(std::min(offset - start_, filled_));
}

Result<Salt> Scanner::header() {
  const auto bytes = at(base_, kSegmentHeaderSize);
  ESCROW_TRY(bytes);
  auto salt = parse_segment_header(*bytes, base_);
  if (salt) return salt;
  if (salt.error().fault == Fault::kCorrupt) return damage(*folder_, base_, base_, salt.error().message);
  return fail(Fault::kUnsupported, "{} needs a newer Escrow: {}", folder_->path_of(segment_name(base_)),
              salt.error().message);
}

Result<std::optional<Record>> Scanner::record_at(LogPosition position, Salt salt) {
  auto bytes = at(position, kRecordHeaderSize);
  ESCROW_TRY(bytes);
  if (bytes->size() >= kRecordHeaderSize) bytes = at(position, claimed_size(bytes->data()));
  ESCROW_TRY(bytes);
  return within(end(), verified_record(*bytes, salt, position));
}

Result<std::optional<Record>> Scanner::search(LogPosition position, Salt salt) {
  if (auto record = record_at(position, salt); !record || *record) return record;
  const auto header = at(position, kRecordHeaderSize);
  ESCROW_TRY(header);
  // Only a hint, since the size may be what is damaged: the search does not leap there.
  const std::uint64_t hint = position.value + (header->size() >= kRecordHeaderSize ? claimed_size(header->data()) : 0);
  for (; position < end(); position.value += kSearchStep) {
    const auto read = at(position, kSearchStep + kHeadersToConvince * kMaxRecordSize);
    ESCROW_TRY(read);
    const std::string_view bytes = *read;
    const std::size_t zeros = trailing_zeros(bytes);
    for (std::size_t skip = 0; skip < kSearchStep && skip + kRecordHeaderSize <= bytes.size(); ++skip) {
      if (bytes[skip + kRecordHeaderSize - 1] == 0) {
        // No type is zero.
        const std::size_t type = bytes.find_first_not_of('\0', skip + kRecordHeaderSize);
        if (type == std::string_view::npos) break;
        skip = type - kRecordHeaderSize;
      } else if (position.value + skip == hint || worth_verifying(bytes.substr(skip), zeros)) {
        const auto record = verified_record(bytes.substr(skip), salt, LogPosition(position.value + skip));
        if (within(end(), record)) return record;
      }
    }
  }
  return std::optional<Record>();
}

Result<Remains> Scanner::remains(LogPosition from, Salt salt) {
  Remains remains{.end = from};
  const std::string_view needle(reinterpret_cast<const char*>(&salt), sizeof salt);
  for (std::uint64_t position = from.value; position < end().value;) {
    const auto read = at(LogPosition(position), kReadSize / 2);
    ESCROW_TRY(read);
    const std::string_view bytes = *read;
    if (!all_zero(bytes)) {
      remains.end = LogPosition(position + bytes.find_last_not_of('\0') + 1);
      for (auto found = bytes.find(needle, kRecordHeaderSize); found != std::string_view::npos;
           found = bytes.find(needle, found + 1)) {
        const std::size_t start = found - kRecordHeaderSize;
        const auto mark = verified_record(bytes.substr(start), salt, LogPosition(position + start));
        if (mark && mark->type == kMark) remains.synced = load<Mark>(mark->payload.data()).synced;
      }
    }
    // Under a backup, the file may have become shorter than it was.
    if (position + bytes.size() >= end().value || bytes.size() <= kMarkSize) break;
    position += bytes.size() - kMarkSize;  // A mark may straddle two reads.
  }
  return remains;
}

Result<bool> Scanner::is_blank() {
  const auto found = remains(base_, Salt(1));
  ESCROW_TRY(found);
  return found->end == base_;
}

Status Scanner::refresh() {
  const auto size = file_->size();
  ESCROW_TRY(size);
  size_ = *size;
  filled_ = 0;
  return {};
}

}  // namespace escrow::log
