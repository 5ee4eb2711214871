#include "log/format.h"

#include <sys/mman.h>

#include <cstdlib>

#include "base/hash.h"
#include "base/text.h"

namespace escrow::log {
namespace {

constexpr std::string_view kMagic = "ESCROWLG";
constexpr std::string_view kSuffix = ".log";
constexpr std::size_t kNameDigits = 20;

std::uint32_t checksum(const char* record, std::size_t size, Salt salt, LogPosition position) {
  const std::uint64_t mixed = (salt.value ^ position.value) * 0x9E3779B97F4A7C15U;
  return crc32c({record + 4, size - 4}, static_cast<std::uint32_t>(mixed >> 32U));
}

}  // namespace

Record write_record(char* to, Salt salt, LogPosition position, RecordType type, Pieces pieces) {
  std::size_t size = kRecordHeaderSize;
  for (const std::string_view piece : pieces) size += piece.copy(to + size, piece.size());
  store_at(to + 4, static_cast<std::uint32_t>(size) | static_cast<std::uint32_t>(type) << 24U);
  store_at(to, checksum(to, size, salt, position));
  return trusted_record(to, position);
}

std::optional<Record> verified_record(std::string_view bytes, Salt salt, LogPosition position) {
  if (bytes.size() < kRecordHeaderSize) return {};
  const std::size_t size = claimed_size(bytes.data());
  if (size < kRecordHeaderSize || size > bytes.size()) return {};
  if (load<std::uint32_t>(bytes.data()) != checksum(bytes.data(), size, salt, position)) return {};
  return trusted_record(bytes.data(), position);
}

std::string segment_header_payload(Salt salt) {
  std::string payload(kMagic);
  payload.resize(kSegmentHeaderSize - kRecordHeaderSize);
  store_at(payload.data() + 8, kFormatVersion);
  store_at(payload.data() + 12, salt);
  return payload;
}

Result<Salt> parse_segment_header(std::string_view bytes, LogPosition base) {
  if (bytes.size() < kSegmentHeaderSize || !bytes.substr(kRecordHeaderSize).starts_with(kMagic)) {
    return fail(Fault::kCorrupt, "no segment header");
  }
  const auto salt = load<Salt>(bytes.data() + kRecordHeaderSize + 12);
  if (!verified_record(bytes, salt, base)) return fail(Fault::kCorrupt, "the segment header fails its checksum");
  if (const auto version = load<std::uint32_t>(bytes.data() + kRecordHeaderSize + 8); version != kFormatVersion) {
    return fail(Fault::kUnsupported, "it has format version {}, and this build reads {}", version, kFormatVersion);
  }
  return salt;
}

std::string segment_name(LogPosition base) { return fmt::format("{:0{}}{}", base.value, kNameDigits, kSuffix); }

std::optional<LogPosition> parse_segment_name(std::string_view name) {
  if (name.size() != kNameDigits + kSuffix.size() || !name.ends_with(kSuffix)) return {};
  const auto base = parse_integer<std::uint64_t>(name.substr(0, kNameDigits));
  if (!base) return {};
  return LogPosition(*base);
}

Error damage(const Folder& folder, LogPosition base, LogPosition at, std::string_view what) {
  Error error =
      fail(Fault::kCorrupt, "the log is damaged in {} at byte {}: {}; `escrow store repair` salvages the rest",
           folder.path_of(segment_name(base)), at.value - base.value, what);
  error.segment = base;
  return error;
}

void FreePages::operator()(char* pages) const { std::free(pages); }

Pages allocate_pages(std::size_t size) {
  // Huge pages make a direct write pin one page and queue one disk segment, where it would take hundreds.
  constexpr std::size_t kHugePage = 2 * kMiB;
  const std::size_t alignment = size % kHugePage == 0 ? kHugePage : kPageSize;
  Pages pages(static_cast<char*>(std::aligned_alloc(alignment, page_ceiling(size))));
  ESCROW_CHECK(pages != nullptr);
  if (alignment == kHugePage) madvise(pages.get(), size, MADV_HUGEPAGE);
  return pages;
}

}  // namespace escrow::log
