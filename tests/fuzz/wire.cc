// Frames with either header, batches, message records and properties.

#include <algorithm>
#include <map>

#include "base/properties.h"
#include "fuzz/target.h"
#include "wire/batch.h"
#include "wire/frame.h"
#include "wire/message_record.h"

namespace escrow::fuzz {
namespace {

using wire::Encoding;

constexpr std::string_view kSomeProperties = "TAGS\1paid\2KEYS\1a b\2TRAN_MSG\1true\2城市\1杭州";

// With no more readable bytes after it than the parser is promised, so that reading further is caught.
Result<wire::Frame> parse_tightly(wire::FrameParser& parser, std::string_view bytes, std::vector<char>& storage) {
  storage = std::vector<char>(bytes.size() + Buffer::kSlack, 'x');
  bytes.copy(storage.data(), bytes.size());
  return parser.parse({storage.data(), bytes.size()});
}

std::string written(const wire::Frame& frame) {
  Buffer out;
  wire::FrameWriter writer(out, frame, frame.remark);
  for (const auto& [name, value] : frame.fields) writer.field(name, value);
  writer.finish(frame.body);
  return std::string(out.view());
}

// A frame that parses can be written again and reads back the same. As JSON, it is at least always readable.
void check_frame(std::string_view bytes) {
  static wire::FrameParser first;
  static wire::FrameParser second;
  std::vector<char> storage;
  std::vector<char> more_storage;
  auto frame = parse_tightly(first, bytes, storage);
  if (!frame) return;
  const auto size = wire::frame_size(bytes);
  ESCROW_CHECK(size && *size == bytes.size() && frame->fields.size() <= wire::kMaxFields);

  const auto again = parse_tightly(second, written(*frame), more_storage);
  ESCROW_CHECK(again && wire::Header(*again) == wire::Header(*frame));
  ESCROW_CHECK(again->remark == frame->remark && again->body == frame->body);
  ESCROW_CHECK(std::ranges::equal(again->fields, frame->fields, [](const wire::Field& a, const wire::Field& b) {
    return a.name == b.name && a.value == b.value;
  }));

  frame->encoding = Encoding::kJson;
  const auto as_json = parse_tightly(second, written(*frame), more_storage);
  ESCROW_CHECK(as_json && as_json->code == frame->code && as_json->fields.size() == frame->fields.size());
}

// The input is tried as a whole frame, and as the header of one whose lengths are right.
template <Encoding Kind>
void run_frame(std::string_view input) {
  check_frame(input);
  Buffer frame;
  frame.append_big_endian(static_cast<std::uint32_t>(sizeof(std::uint32_t) + input.size()));
  frame.append_big_endian(static_cast<std::uint32_t>(Kind) << 24U | static_cast<std::uint32_t>(input.size()));
  frame.append(input);
  check_frame(frame.view());
}

template <Encoding Kind>
std::vector<std::string> frame_seeds() {
  Buffer out;
  wire::FrameWriter(out, wire::request_header(wire::RequestCode::kPopMessage, 7, Kind), "a \"remark\"")
      .field("topic", "orders")
      .field("queueId", -3)
      .field("i", kSomeProperties)
      .finish();
  std::vector<std::string> seeds{std::string(out.view()), std::string(out.view().substr(wire::kFramePrefixSize))};
  if (Kind == Encoding::kJson) {
    seeds.emplace_back(R"({"code":10, "language":9,"x":[{}],"extFields":{"a":1.5e3,"b":null,"\u0063":true}})");
  }
  return seeds;
}

// A batch and a message record have one spelling each, but for the bytes that readers ignore.
void run_batch(std::string_view input) {
  std::vector<wire::BatchEntry> entries;
  if (wire::parse_batch(input, entries)) {
    Buffer out;
    for (const wire::BatchEntry& entry : entries) wire::append_batch_entry(out, entry);
    std::vector<wire::BatchEntry> again;
    ESCROW_CHECK(out.size() == input.size() && wire::parse_batch(out.view(), again) && again == entries);
  } else {
    ESCROW_CHECK(entries.empty());
  }

  std::string_view rest = input;
  if (const auto record = wire::parse_record(rest)) {
    Buffer out;
    wire::append_record(out, *record);
    std::string_view bytes = out.view();
    const auto again = wire::parse_record(bytes);
    if (record->topic.size() > wire::kMaxRecordTopicSize) return;
    ESCROW_CHECK(again && bytes.empty() && again->body_crc == wire::body_crc(record->body));
    ESCROW_CHECK(again->topic == record->topic && again->body == record->body);
    ESCROW_CHECK(again->properties == record->properties && again->born_host == record->born_host);
  }

  if (const auto id = wire::parse_offset_id(input)) {
    const auto again = wire::parse_offset_id(wire::OffsetIdText(id->store_host, id->commit_log_offset).view());
    ESCROW_CHECK(again && again->store_host == id->store_host && again->commit_log_offset == id->commit_log_offset);
  }
}

std::vector<std::string> batch_seeds() {
  Buffer batch;
  wire::append_batch_entry(batch, {.flag = 1, .body = "first", .properties = kSomeProperties});
  wire::append_batch_entry(batch, {.body = "second"});
  Buffer record;
  wire::append_record(record, {.topic = "orders", .body = "paid", .properties = kSomeProperties});
  return {std::string(batch.view()), std::string(record.view()), std::string(wire::OffsetIdText({}, 4096).view())};
}

// Packing the pairs again loses none, and `find` agrees with a map in which the last of a name wins.
void run_properties(std::string_view input) {
  std::map<std::string_view, std::string_view> pairs;
  std::string packed;
  properties::for_each(input, [&](std::string_view name, std::string_view value) {
    pairs[name] = value;
    properties::append(packed, name, value);
  });
  ESCROW_CHECK(packed.size() <= input.size() + 1);
  for (const auto& [name, value] : pairs) {
    ESCROW_CHECK(properties::find(input, name) == value && properties::find(packed, name) == value);
  }

  // Whatever the sender wrote, a property that the broker adds reaches the consumer.
  Buffer out;
  wire::append_record(out, {.properties = input.substr(0, 1024), .added_properties = "ADDED\1yes\2"});
  std::string_view bytes = out.view();
  const auto record = wire::parse_record(bytes);
  ESCROW_CHECK(record && properties::find(record->properties, "ADDED") == "yes");
}

const bool kJsonFrames =
    add({"frame_json",
         run_frame<Encoding::kJson>,
         frame_seeds<Encoding::kJson>,
         {R"("code":)", R"("extFields":{)", R"("remark":)", R"("language":)", R"("flag":)", R"("opaque":)",
          R"("version":)", "null", "true", "false", R"(\u0000)", R"(\ud83d\ude00)", "2147483648", "-1e999", "[", "}"}});
const bool kBinaryFrames = add({"frame_binary",
                                run_frame<Encoding::kBinary>,
                                frame_seeds<Encoding::kBinary>,
                                {std::string(4, '\0'), "\xff\xff\xff\xff", "\x7f\xff", "\xf0\x9f\x98\x80", "\""}});
const bool kBatches =
    add({"batch", run_batch, batch_seeds, {std::string(4, '\0'), "\xff\xff\xff\xff", "\x7f\xff", "\xda\xa3\x20\xab"}});
const bool kProperties = add({"properties",
                              run_properties,
                              [] { return std::vector<std::string>{std::string(kSomeProperties), "\1\2\2a\1\1"}; },
                              {"\1", "\2", "TAGS\1", "ADDED"}});

}  // namespace
}  // namespace escrow::fuzz
