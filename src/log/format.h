#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "base/folder.h"
#include "base/ids.h"
#include "base/result.h"

// The bytes of a segment, as docs/format.md describes them.
namespace escrow::log {

constexpr std::uint32_t kFormatVersion = 1;

// A record is a CRC32C, then its whole size in 24 bits and its type in 8, then the payload.
constexpr std::size_t kRecordHeaderSize = 8;
constexpr std::size_t kMaxRecordSize = 16 * kMiB - 1;

using RecordType = std::uint8_t;
constexpr RecordType kSegmentHeader = 1;  // Opens every segment.
constexpr RecordType kMark = 2;           // Says how far the log had been synced when this was written.
constexpr RecordType kSegmentEnd = 3;     // Closes a segment, and proves that the next one exists.
constexpr RecordType kGap = 4;            // Stands where a repair found damage.
constexpr RecordType kFirstUserType = 16;
constexpr RecordType kLastUserType = 31;

// A secret random number for each log. It is mixed, with the position, into every checksum, so no message body,
// stale block or foreign file can pass for a record.
using Salt = Id<struct SaltTag>;

struct RecordRef {
  LogPosition position;
  std::uint32_t size = 0;  // With the header. Zero when only the position is known.
  bool indexed = false;    // The position comes from an index, so even without a size it is more than a client's claim.
};

struct Record {
  LogPosition position;
  RecordType type = 0;
  std::string_view payload;

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(kRecordHeaderSize + payload.size()); }
  [[nodiscard]] RecordRef ref() const { return {position, size()}; }
  [[nodiscard]] LogPosition end() const { return LogPosition(position.value + size()); }
};

using Pieces = std::initializer_list<std::string_view>;

constexpr std::size_t record_size(Pieces pieces) {
  std::size_t size = kRecordHeaderSize;
  for (const std::string_view piece : pieces) size += piece.size();
  return size;
}

// Writes `record_size(pieces)` bytes at `to`.
Record write_record(char* to, Salt salt, LogPosition position, RecordType type, Pieces pieces);

// The size that a record header claims.
inline std::uint32_t claimed_size(const char* header) { return load<std::uint32_t>(header + 4) & 0xFFFFFFU; }

// The record at `bytes`, which this process wrote there.
inline Record trusted_record(const char* bytes, LogPosition position) {
  return {position,
          static_cast<RecordType>(bytes[7]),
          {bytes + kRecordHeaderSize, claimed_size(bytes) - kRecordHeaderSize}};
}

// The record that `bytes` start with, if it is whole and belongs at `position`.
std::optional<Record> verified_record(std::string_view bytes, Salt salt, LogPosition position);

// Where the next record of the segment starts. A gap that has room for it holds that position.
inline LogPosition position_after(const Record& record) {
  const bool leaps = record.type == kGap && record.payload.size() == sizeof(LogPosition);
  return leaps ? load<LogPosition>(record.payload.data()) : record.end();
}

std::string segment_header_payload(Salt salt);
constexpr std::size_t kSegmentHeaderSize = kRecordHeaderSize + 20;
// Fails with kUnsupported for a newer format, and with kCorrupt for anything else that is wrong.
Result<Salt> parse_segment_header(std::string_view bytes, LogPosition base);

struct Mark {
  Salt salt;  // First, so that a search for it finds marks beyond damage.
  LogPosition synced;

  [[nodiscard]] std::string_view payload() const { return {reinterpret_cast<const char*>(this), sizeof *this}; }
};
constexpr std::size_t kMarkSize = kRecordHeaderSize + sizeof(Mark);

std::string segment_name(LogPosition base);
std::optional<LogPosition> parse_segment_name(std::string_view name);

// While one of these files is in the folder, its log is not to be used.
constexpr const char* kUnfinishedRepair = "repair.unfinished";
constexpr const char* kUnfinishedBackup = "backup.unfinished";
// This one makes the log a replica, whose bytes only its shard's leader may choose.
constexpr const char* kReplicaFile = "replica";

// Space that the log holds back for itself. If another program fills the disk, verdicts, offsets and epochs still fit.
constexpr const char* kReserveFile = "reserve";

// The error for bytes that are not what was written.
Error damage(const Folder& folder, LogPosition base, LogPosition at, std::string_view what);

constexpr std::uint64_t page_floor(std::uint64_t value) { return value / kPageSize * kPageSize; }
constexpr std::uint64_t page_ceiling(std::uint64_t value) { return page_floor(value + kPageSize - 1); }

// Where the record after this one starts. For the end of a segment, that is past the header of the next.
inline LogPosition position_of_next(const Record& record) {
  return record.type == kSegmentEnd ? LogPosition(page_ceiling(record.end().value) + kSegmentHeaderSize)
                                    : position_after(record);
}

// Memory that direct I/O can use.
struct FreePages {
  void operator()(char* pages) const;
};
using Pages = std::unique_ptr<char, FreePages>;
Pages allocate_pages(std::size_t size);

}  // namespace escrow::log
