#include "log/log.h"

#include <algorithm>

#include "base/logging.h"
#include "log/reader.h"
#include "log/writer.h"

namespace escrow::log {
namespace {

// Oldest first, each durably, and including any that an earlier call failed to remove: a gap would stop the next start.
Status remove_segments_before(Folder& folder, LogPosition position) {
  const auto names = folder.list();
  ESCROW_TRY(names);
  for (const std::string& name : *names) {
    if (const auto base = parse_segment_name(name); !base || *base >= position) continue;
    ESCROW_TRY(folder.remove(name));
    ESCROW_TRY(folder.sync());
  }
  return {};
}

}  // namespace

Log::Log(Folder& folder, Executors executors, Options options, Recovered recovered)
    : folder_(folder),
      executors_(executors),
      options_(options),
      salt_(recovered.survey.salt),
      segments_(std::move(recovered.survey.segments)),
      tail_(options.block_size, options.tail_budget, recovered.end, recovered.last_page),
      writer_(std::make_unique<Writer>(folder, salt_, options.segment_size,
                                       options.sync_before_settling ? OpenMode::kDirect : OpenMode::kWrite,
                                       recovered.end)),
      reader_(std::make_unique<Reader>(folder, salt_)),
      cut_(recovered.end),
      written_(recovered.end),
      durable_(recovered.end),
      replicated_(options.replicated ? 0 : UINT64_MAX),
      last_user_end_(recovered.end),
      witnessed_(recovered.end),
      following_(options.replicated) {
  if (appended() == segments_.back()) write(kSegmentHeader, {segment_header_payload(salt_)});
}

Log::~Log() = default;

Record Log::append(RecordType type, Pieces pieces) {
  const std::size_t size = record_size(pieces);
  ESCROW_CHECK(!following_ && type >= kFirstUserType && type <= kLastUserType && size <= kMaxRecordSize);
  const std::uint64_t used = appended().value - segments_.back().value;
  constexpr std::size_t kClosing = 2 * kMarkSize + kRecordHeaderSize;
  if (used > kSegmentHeaderSize && used + size + kClosing > options_.segment_size) start_segment();
  const Record record = write(type, pieces);
  last_user_end_ = appended();
  return record;
}

Status Log::copy(std::string_view records, const Replay& replay) {
  ESCROW_CHECK(following_);
  while (!records.empty()) {
    const auto record = verified_record(records, salt_, appended());
    if (!record) return fail(Fault::kInvalid, "the leader's record at {} fails its checksum", appended().value);
    if (record->type == kSegmentEnd) {
      start_segment();
      break;
    }
    records.copy(extend(record->size()), record->size());
    records.remove_prefix(record->size());
    for (const LogPosition next = position_after(*record); appended() < next;) {  // The zeros of a gap.
      const std::size_t size = std::min(next.value - appended().value, options_.block_size / 2);
      std::memset(extend(size), 0, size);
    }
    if (record->type < kFirstUserType) continue;
    last_user_end_ = appended();
    ESCROW_TRY(replay(*record));
  }
  return {};
}

Record Log::write(RecordType type, Pieces pieces) {
  const LogPosition position = appended();
  return write_record(extend(record_size(pieces)), salt_, position, type, pieces);
}

char* Log::extend(std::size_t size) {
  if (!tail_.has_room(size)) {
    cut_slice(false);
    tail_.add_block(size, written_);
  }
  return tail_.extend(size);
}

void Log::start_segment() {
  write(kSegmentEnd, {});
  cut_slice(true);
  // Segments start on page boundaries, so that a position has the same alignment in memory and in its file.
  const std::size_t gap = page_ceiling(appended().value) - appended().value;
  std::memset(tail_.extend(gap), 0, gap);
  cut_ = appended();
  segments_.push_back(appended());
  write(kSegmentHeader, {segment_header_payload(salt_)});
}

void Log::cut_slice(bool closes_segment) {
  if (cut_ == appended()) return;
  const LogPosition start(page_floor(cut_.value));
  slices_.push_back({segments_.back(), start, appended(), tail_.address(start), closes_segment});
  cut_ = appended();
}

void Log::flush() {
  if (cut_ != appended()) submit(options_.sync_before_settling);
}

void Log::flush_and_sync() {
  if (durable_ != appended()) submit(true);
}

void Log::tend() {
  if (durable_ != appended() || (!following_ && marked_ < last_user_end_)) submit(true);
  if (witnessed_ >= std::min(durable_, last_user_end_)) return;
  witnessed_ = durable_;
  executors_.background.post([writer = writer_.get()] { writer->sync_witness(); });
}

void Log::submit(bool sync) {
  // Replicas hold the same marks, so a mark claims only what all in sync have synced.
  if (!following_ && marked_ < std::min(secured(), last_user_end_)) {
    marked_ = secured();
    write(kMark, {Mark{salt_, marked_}.payload()});
  }
  cut_slice(false);
  if (!writer_->submit(slices_, sync)) return;
  executors_.offload(
      executors_.writer, [writer = writer_.get()] { return writer->write_gathered(); },
      [this](const Result<Progress>& progress) { on_progress(progress); });
}

void Log::on_progress(const Result<Progress>& progress) {
  if (progress) {
    written_ = progress->written;
    durable_ = progress->synced;
    if (std::exchange(out_of_space_, false)) say::info("the log has space again");
  } else if (progress.error().fault != Fault::kNoSpace) {
    failure_ = progress.error();
  } else if (!std::exchange(out_of_space_, true)) {
    say::error("{}; nothing is acknowledged until space is freed", progress.error().message);
  }
}

void Log::read(std::span<const RecordRef> refs, std::function<void(Result<Records>)> done) {
  auto batch = std::make_shared<ReadBatch>();
  batch->items.reserve(refs.size());
  std::size_t total = 0;
  for (const RecordRef& ref : refs) total += ref.size;
  static_cast<void>(batch->bytes.prepare(total));

  bool needs_disk = false;
  for (const RecordRef& ref : refs) {
    const std::string_view bytes = tail_.from(ref.position);
    const auto record = verified_record(bytes, salt_, ref.position);
    if (ref.position < start() || ref.position >= appended() || (!bytes.empty() && !record)) {
      return executors_.core.post([done = std::move(done), position = ref.position] {
        done(fail(Fault::kNotFound, "no record starts at {}", position.value));
      });
    }
    ReadBatch::Item& item = batch->items.emplace_back();
    item.ref = ref;
    if (record) {
      item.offset = batch->bytes.size();
      batch->bytes.append(bytes.substr(0, record->size()));
    } else {
      item.segment = std::ranges::upper_bound(segments_, ref.position)[-1];
      needs_disk = true;
    }
  }

  executors_.offload(
      needs_disk ? executors_.readers : executors_.core,
      [reader = reader_.get(), batch] { return reader->read(*batch); },
      [this, batch, done = std::move(done)](const Status& read) {
        if (!read) {
          const auto deleted = [&](const ReadBatch::Item& item) { return !item.offset && item.segment < start(); };
          if (std::ranges::any_of(batch->items, deleted)) return done(fail(Fault::kNotFound, "the record has expired"));
          if (read.error().fault != Fault::kNotFound) {
            say::error("{}", read.error().message);
            damaged_ = std::ranges::find_if(batch->items, [](const auto& item) { return !item.offset; })->segment;
          }
          return done(read.error());
        }
        std::vector<Record> records;
        records.reserve(batch->items.size());
        for (const auto& item : batch->items) {
          records.push_back(trusted_record(batch->bytes.data() + *item.offset, item.ref.position));
        }
        done(Records(records));
      });
}

void Log::delete_before(LogPosition position) {
  const auto kept = std::ranges::lower_bound(segments_, position);
  ESCROW_CHECK(kept != segments_.end() && *kept == position);
  executors_.background.post([this, position] {
    if (const Status removed = remove_segments_before(folder_, position); !removed) {
      say::error("cannot delete an expired segment: {}", removed.error().message);
    }
    reader_->close_before(position);
  });
  segments_.erase(segments_.begin(), kept);
}

}  // namespace escrow::log
