#include "log/recovery.h"

#include <algorithm>
#include <cstring>

#include "base/logging.h"

namespace escrow::log {
namespace {

constexpr std::size_t kReadSize = 2 * kMiB;

// Reads one segment forwards, past the page cache, which the writer will bypass too.
class Scanner {
 public:
  static Result<Scanner> open(Folder& folder, LogPosition base) {
    auto file = folder.open(segment_name(base), OpenMode::kDirect);
    ESCROW_TRY(file);
    const auto size = (*file)->size();
    ESCROW_TRY(size);
    return Scanner(*file, base, *size);
  }

  // The bytes from `position` on: at least `wanted` of them, unless the file ends first.
  Result<std::string_view> at(LogPosition position, std::size_t wanted) {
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
    return std::string_view(window_.get(), filled_).substr(offset - start_);
  }

  Result<std::optional<Record>> record_at(LogPosition position, Salt salt) {
    auto bytes = at(position, kRecordHeaderSize);
    ESCROW_TRY(bytes);
    if (bytes->size() >= kRecordHeaderSize) bytes = at(position, claimed_size(bytes->data()));
    ESCROW_TRY(bytes);
    return verified_record(*bytes, salt, position);
  }

  [[nodiscard]] File& file() const { return *file_; }
  [[nodiscard]] LogPosition base() const { return base_; }
  [[nodiscard]] LogPosition end() const { return LogPosition(base_.value + size_); }

 private:
  Scanner(std::shared_ptr<File> file, LogPosition base, std::uint64_t size)
      : file_(std::move(file)), base_(base), size_(size) {}

  std::shared_ptr<File> file_;
  LogPosition base_;
  std::uint64_t size_;
  Pages window_;
  std::size_t capacity_ = 0;
  std::size_t read_ahead_ = kPageSize;
  std::uint64_t start_ = 0;
  std::size_t filled_ = 0;
};

bool all_zero(std::string_view bytes) {
  return bytes.empty() || (bytes[0] == 0 && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

// What follows the last whole record of a segment.
struct Remains {
  LogPosition end;     // One past the last byte that is not zero.
  LogPosition synced;  // The furthest that any mark among them says the log was synced.
};

Result<Remains> examine_remains(Scanner& segment, LogPosition from, Salt salt) {
  Remains remains{.end = from};
  const std::string_view needle(reinterpret_cast<const char*>(&salt), sizeof salt);
  for (std::uint64_t position = from.value; position < segment.end().value;) {
    const auto read = segment.at(LogPosition(position), kReadSize / 2);
    ESCROW_TRY(read);
    const std::string_view bytes = *read;
    if (!all_zero(bytes)) {
      remains.end = LogPosition(position + bytes.find_last_not_of('\0') + 1);
      for (auto at = bytes.find(needle, kRecordHeaderSize); at != std::string_view::npos;
           at = bytes.find(needle, at + 1)) {
        const std::size_t start = at - kRecordHeaderSize;
        const auto mark = verified_record(bytes.substr(start), salt, LogPosition(position + start));
        if (mark && mark->type == kMark) remains.synced = load<Mark>(mark->payload.data()).synced;
      }
    }
    if (position + bytes.size() >= segment.end().value) break;
    position += bytes.size() - kMarkSize;  // A mark may straddle two reads.
  }
  return remains;
}

Status keep_aside(Folder& folder, const std::string& name, std::string_view bytes) {
  auto aside = folder.open(name, OpenMode::kWrite);
  ESCROW_TRY(aside);
  const auto kept = (*aside)->size();  // An earlier crash may have torn the log at this very position.
  ESCROW_TRY(kept);
  ESCROW_TRY((*aside)->write(*kept, bytes));
  ESCROW_TRY((*aside)->sync());
  return folder.sync();
}

Status cut_tail(Folder& folder, Scanner& segment, LogPosition from, LogPosition to) {
  const std::string name = fmt::format("{:020}.cut", from.value);
  const std::size_t size = to.value - from.value;
  const auto bytes = segment.at(from, size);
  ESCROW_TRY(bytes);
  Status kept = keep_aside(folder, name, bytes->substr(0, size));
  // A full disk must not stop the start that lets consumers free it.
  if (!kept && kept.error().fault != Fault::kNoSpace) return kept;
  say::warning("cut {} bytes of an unfinished write from the end of the log, and {} {}", size,
               kept ? "kept them in" : "had no space to keep them in", folder.path_of(name));
  ESCROW_TRY(segment.file().truncate(from.value - segment.base().value));
  return segment.file().sync();
}

Result<Salt> read_header(Folder& folder, Scanner& segment) {
  const auto bytes = segment.at(segment.base(), kSegmentHeaderSize);
  ESCROW_TRY(bytes);
  auto salt = parse_segment_header(*bytes, segment.base());
  if (salt) return salt;
  if (salt.error().fault == Fault::kCorrupt)
    return damage(folder, segment.base(), segment.base(), salt.error().message);
  return fail(Fault::kUnsupported, "{} needs a newer Escrow: {}", folder.path_of(segment_name(segment.base())),
              salt.error().message);
}

// By renaming, so that the first segment of a log always has a whole header to take the salt from.
Status create_log(Folder& folder, Salt salt) {
  const std::string draft = "first.new";
  auto file = folder.open(draft, OpenMode::kWrite);
  ESCROW_TRY(file);
  std::string header(kSegmentHeaderSize, '\0');
  write_record(header.data(), salt, LogPosition(0), kSegmentHeader, {segment_header_payload(salt)});
  ESCROW_TRY((*file)->write(0, header));
  ESCROW_TRY((*file)->sync());
  ESCROW_TRY(folder.rename(draft, segment_name(LogPosition(0))));
  return folder.sync();
}

// The writer creates a segment before it closes the one before, so a crash can leave one that was never begun.
Status drop_unused_successor(Folder& folder, Survey& survey, LogPosition base, LogPosition end) {
  const LogPosition last = survey.segments.back();
  if (last == base) return {};
  if (survey.segments.end()[-2] == base) {
    auto successor = Scanner::open(folder, last);
    ESCROW_TRY(successor);
    const auto remains = examine_remains(*successor, last, survey.salt);
    ESCROW_TRY(remains);
    if (remains->end == last) {
      survey.segments.pop_back();
      return folder.remove(segment_name(last));
    }
  }
  return damage(folder, base, end, "no valid record, although later segments exist");
}

Result<Recovered> finish(Folder& folder, Survey survey, Scanner& segment, LogPosition end) {
  const auto remains = examine_remains(segment, end, survey.salt);
  ESCROW_TRY(remains);
  if (remains->synced > end) return damage(folder, segment.base(), end, "no valid record, although it had been synced");
  ESCROW_TRY(drop_unused_successor(folder, survey, segment.base(), end));

  const auto page = segment.at(LogPosition(page_floor(end.value)), kPageSize);
  ESCROW_TRY(page);
  std::string last_page(page->substr(0, end.value % kPageSize));
  if (remains->end > end) ESCROW_TRY(cut_tail(folder, segment, end, remains->end));
  ESCROW_TRY(folder.sync());
  return Recovered{std::move(survey), end, std::move(last_page)};
}

// Replays one segment and advances `position`. True if the segment was closed.
Result<bool> replay_segment(Folder& folder, Scanner& segment, Salt salt, LogPosition& position, const Replay& replay) {
  if (const auto header = read_header(folder, segment); header) {
    if (*header != salt) return damage(folder, segment.base(), segment.base(), "the segment belongs to another log");
  } else if (header.error().fault != Fault::kCorrupt || position != segment.base()) {
    return header.error();
  }
  if (position > segment.end()) return damage(folder, segment.base(), segment.end(), "the file ends too early");
  for (;;) {
    const auto record = segment.record_at(position, salt);
    ESCROW_TRY(record);
    if (!*record) return false;
    if ((*record)->type >= kFirstUserType) {
      if (const Status applied = replay(**record); !applied) {
        return damage(folder, segment.base(), position, applied.error().message);
      }
    }
    position = (*record)->end();
    if ((*record)->type == kSegmentEnd) return true;
  }
}

}  // namespace

Result<Survey> survey(Folder& folder, Salt new_salt) {
  const auto names = folder.list();
  ESCROW_TRY(names);
  Survey found;
  for (const std::string& name : *names) {
    if (const auto base = parse_segment_name(name)) found.segments.push_back(*base);
  }
  if (found.segments.empty()) {
    ESCROW_TRY(create_log(folder, new_salt));
    return Survey{new_salt, {LogPosition(0)}};
  }
  for (std::size_t i = 0; i < found.segments.size(); ++i) {
    auto segment = Scanner::open(folder, found.segments[i]);
    ESCROW_TRY(segment);
    if (i == 0) {
      const auto salt = read_header(folder, *segment);
      ESCROW_TRY(salt);
      found.salt = *salt;
    }
    // The last two are left to `recover`, since a crash may have come between them.
    if (i + 2 < found.segments.size() && segment->end() < found.segments[i + 1]) {
      return damage(folder, segment->base(), segment->end(), "the file ends too early, or the next one is missing");
    }
  }
  return found;
}

Result<Recovered> recover(Folder& folder, Survey survey, LogPosition from, const Replay& replay) {
  ESCROW_CHECK(from >= survey.segments.front());
  LogPosition position = from;
  for (auto base = std::ranges::upper_bound(survey.segments, from) - 1;; ++base) {
    auto segment = Scanner::open(folder, *base);
    ESCROW_TRY(segment);
    // After kill -9 the last write can be readable and still not on the disk.
    if (survey.segments.end() - base <= 2) ESCROW_TRY(segment->file().sync());
    const auto closed = replay_segment(folder, *segment, survey.salt, position, replay);
    ESCROW_TRY(closed);
    if (!*closed) return finish(folder, std::move(survey), *segment, position);

    position = LogPosition(page_ceiling(position.value));
    if (base + 1 == survey.segments.end() || base[1] != position) {
      return damage(folder, position, position, "the file is missing");
    }
  }
}

}  // namespace escrow::log
