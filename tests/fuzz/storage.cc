// The scan of a segment, and the decoding of its records. Records get the right checksum, or none would be looked at.
//
// Sources: ../tests/support/sim_disk.cc ../tests/support/sim_contents.cc

#include "fuzz/target.h"
#include "log/recovery.h"
#include "store/record_codec.h"
#include "support/sim_disk.h"

namespace escrow::fuzz {
namespace {

constexpr log::Salt kSalt(0x5A17'5A17'5A17'5A17);

// What a step of the input does. Each is followed by a type, a length and that many bytes.
enum class Step : std::uint8_t { kRecord, kLargeRecord, kMark, kGarbage, kNextSegment, kCount };

// Lays out the segments that an input describes.
class Segments {
 public:
  explicit Segments(testing::SimDisk& disk) : disk_(disk) { begin(); }

  void follow(Step step, log::RecordType type, std::string_view bytes) {
    // Nothing after the end of a segment is read, so no record goes there.
    if (step <= Step::kLargeRecord && type == log::kSegmentEnd) step = Step::kNextSegment;
    // A longer gap could lead past records that were written.
    if (type == log::kGap) bytes = bytes.substr(0, sizeof(LogPosition) - 1);
    if (step == Step::kRecord) {
      append(type, bytes);
    } else if (step == Step::kLargeRecord) {
      append(type, std::string(bytes.size() * 37, 'x'));
    } else if (step == Step::kMark) {
      const log::Mark mark{kSalt, LogPosition(end().value - std::min<std::uint64_t>(end().value, type))};
      append(log::kMark, {reinterpret_cast<const char*>(&mark), sizeof mark});
    } else if (step == Step::kGarbage) {
      file_.append(bytes);
      is_whole = is_whole && bytes.empty();
    } else {
      append(log::kSegmentEnd, {});
      file_.resize(log::page_ceiling(file_.size()));
      save();
      base_ = end();
      file_.clear();
      begin();
    }
    // A record of the log's own, in a place where the writer would not put it.
    if (step <= Step::kLargeRecord && type < log::kFirstUserType) is_whole = false;
  }
  void save() { disk_.write_file("log", log::segment_name(base_), file_); }

  std::vector<std::string> payloads;  // Of the user's records.
  bool is_whole = true;

 private:
  [[nodiscard]] LogPosition end() const { return LogPosition(base_.value + file_.size()); }
  void begin() { append(log::kSegmentHeader, log::segment_header_payload(kSalt)); }
  void append(log::RecordType type, std::string_view payload) {
    std::string record(log::record_size({payload}), '\0');
    log::write_record(record.data(), kSalt, end(), type, {payload});
    file_ += record;
    if (type >= log::kFirstUserType) payloads.emplace_back(payload);
  }

  testing::SimDisk& disk_;
  LogPosition base_;
  std::string file_;
};

Result<std::vector<std::string>> replayed(Folder& folder) {
  const auto survey = log::survey(folder, kSalt);
  ESCROW_TRY(survey);
  std::vector<std::string> payloads;
  ESCROW_TRY(log::recover(folder, *survey, LogPosition(0), [&](const log::Record& record) -> Status {
    payloads.emplace_back(record.payload);
    return {};
  }));
  return payloads;
}

// Recovery gives back the first records that were written, or all if nothing is wrong, or else reports damage.
// A second recovery agrees with the first.
void run_segments(std::string_view input) {
  testing::SimDisk disk;
  Folder& folder = disk.folder("log");
  Segments segments(disk);
  for (int steps = 0; steps < 64 && !input.empty(); ++steps) {
    const auto step = static_cast<Step>(take_byte(input) % static_cast<std::uint8_t>(Step::kCount));
    const log::RecordType type = take_byte(input);
    const std::size_t length = take_byte(input);
    segments.follow(step, type, take(input, length));
  }
  segments.save();

  const auto first = replayed(folder);
  const auto second = replayed(folder);
  if (!first) {
    ESCROW_CHECK(!segments.is_whole && first.error().fault == Fault::kCorrupt && !second);
    return;
  }
  ESCROW_CHECK(second && *second == *first);
  if (!segments.is_whole && first->size() < segments.payloads.size()) segments.payloads.resize(first->size());
  ESCROW_CHECK(*first == segments.payloads);
}

std::vector<std::string> segment_seeds() {
  const auto step = [](Step kind, std::string_view bytes = {}) {
    return std::string{static_cast<char>(kind), log::kFirstUserType, static_cast<char>(bytes.size())}.append(bytes);
  };
  const std::string records = step(Step::kRecord, "one") + step(Step::kLargeRecord, std::string(120, ' '));
  const std::string torn = records + step(Step::kGarbage, "torn");
  return {records + step(Step::kMark) + step(Step::kNextSegment) + records, torn, torn + records + step(Step::kMark)};
}

template <class Fact>
std::string encoded(const Fact& fact, const store::Content* content = nullptr) {
  Buffer out;
  out.append(static_cast<char>(Fact::kType));
  store::encode_head(out, fact, content);
  if (content != nullptr) {
    out.append(content->properties);
    out.append(content->body);
  }
  return std::string(out.view());
}

log::Record record_of(std::string_view input) {
  const log::RecordType type = take_byte(input);
  return {LogPosition(kPageSize), type, input};
}

// Numbers have longer spellings, so it is the second encoding that must equal the first.
template <class Fact>
void check_fact(const log::Record& record) {
  if (record.type != static_cast<log::RecordType>(Fact::kType)) return;
  const auto first = store::decode<Fact>(record);
  if (!first) return;
  const std::string bytes = encoded(first->fact, first->content ? &*first->content : nullptr);
  const auto second = store::decode<Fact>(record_of(bytes));
  ESCROW_CHECK(second && encoded(second->fact, second->content ? &*second->content : nullptr) == bytes);
}

template <class... Facts>
struct Records {
  // An input is a record's type and its payload.
  static void run(std::string_view input) {
    const log::Record record = record_of(input);
    (check_fact<Facts>(record), ...);
    if (const auto message = store::parse_message(record); message && message->content) {
      ESCROW_CHECK(message->id && input.ends_with(store::content_of(record).body));
    }
    if (const auto step = store::parse_txn_step(record)) ESCROW_CHECK(step->type == store::Type{record.type});
  }

  static std::vector<std::string> seeds() {
    const store::Content content{.topic = "orders", .born_address = "\x7f..\1", .properties = "a\1b", .body = "paid"};
    return {encoded(Facts{})..., encoded(store::Published{.keys = {1, 300}}, &content),
            encoded(store::Prepared{}, &content), encoded(store::Scheduled{}, &content),
            encoded(store::OffsetsSet{.group = "billing", .offsets = {{{}, 70'000}}})};
  }
};
using AllRecords =
    Records<store::Published, store::Prepared, store::Scheduled, store::TxnChanged, store::TimerCancelled,
            store::Discarded, store::TopicConfig, store::GroupConfig, store::Subscription, store::MembersSet,
            store::OffsetsSet, store::LocksSet, store::LeasesSet, store::Trimmed>;

const bool kSegments =
    add({"log_segment", run_segments, segment_seeds, {"ESCROWLG", "\x17\x5A\x17\x5A\x17\x5A\x17\x5A", "\2\x10"}});
const bool kRecords =
    add({"log_record", AllRecords::run, AllRecords::seeds, {"\x80", "\xff\xff\xff\xff\xff\xff\xff\xff\xff\1", "\x7f"}});

}  // namespace
}  // namespace escrow::fuzz
