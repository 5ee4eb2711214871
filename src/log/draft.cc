#include "log/draft.h"

namespace escrow::log {

Draft::Draft(Folder& folder, const std::string& name, Salt salt, LogPosition base)
    : file_(folder.open(name, OpenMode::kWrite)), salt_(salt), base_(base), end_(base) {
  append(kSegmentHeader, segment_header_payload(salt));
}

void Draft::append(RecordType type, std::string_view payload) {
  const std::size_t size = record_size({payload});
  const Record record = write_record(unwritten_.prepare(size), salt_, end_, type, {payload});
  const LogPosition next = position_after(record);
  unwritten_.commit(size);
  end_ = record.end();
  if (next != end_ || unwritten_.size() >= kMiB) flush();
  end_ = next;
}

void Draft::skip_to(LogPosition position) {
  if (position <= end_) return;
  ESCROW_CHECK(position.value >= end_.value + kRecordHeaderSize);  // What is missing was at least one record.
  const std::uint64_t room = position.value - end_.value - kRecordHeaderSize;
  if (room < sizeof position) return append(kGap, std::string(room, '\0'));
  append(kGap, {reinterpret_cast<const char*>(&position), sizeof position});
}

void Draft::copy(const Record& record) {
  if (record.type == kSegmentHeader) return;
  skip_to(record.position);
  append(record.type, record.payload);
}

void Draft::close(LogPosition next) {
  if (page_ceiling(end_.value + kRecordHeaderSize) < next.value) skip_to(LogPosition(next.value - kRecordHeaderSize));
  append(kSegmentEnd, {});
}

void Draft::flush() {
  if (file_ && !unwritten_.empty()) {
    const Status written = (*file_)->write(end_.value - base_.value - unwritten_.size(), unwritten_.view());
    if (!written) file_ = written.error();
  }
  unwritten_.clear();
}

Status Draft::finish() {
  flush();
  ESCROW_TRY(file_);
  ESCROW_TRY((*file_)->truncate(page_ceiling(end_.value) - base_.value));
  return (*file_)->sync();
}

}  // namespace escrow::log
