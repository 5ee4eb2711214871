#include <simdjson.h>

#include "wire/bytes.h"
#include "wire/frame.h"
#include "wire/words.h"

namespace escrow::wire {
namespace {

namespace json = simdjson::ondemand;
using simdjson::error_code;

static_assert(Buffer::kSlack >= simdjson::SIMDJSON_PADDING);

// The JSON parser holds several times the largest header it has seen. Past this size it gives that back.
constexpr std::size_t kKeptCapacity = 256 * kKiB;

Error too_many_fields() { return fail(Fault::kInvalid, "the header has more than {} fields", kMaxFields); }

// The binary header has only 16 bits for a code, which cuts the POP requests short.
std::int32_t widened(std::int16_t code) {
  for (const RequestCode wide : {RequestCode::kPopMessage, RequestCode::kAckMessage,
                                 RequestCode::kChangeMessageInvisibleTime, RequestCode::kBatchAckMessage}) {
    if (code == static_cast<std::int16_t>(wide)) return static_cast<std::int32_t>(wide);
  }
  return code;
}

Status parse_binary(std::string_view header, Frame& frame, std::vector<Field>& fields) {
  ByteReader in(header);
  frame.code = widened(in.number<std::int16_t>());
  frame.language = language_numbered(in.number<std::uint8_t>());
  frame.version = in.number<std::int16_t>();
  frame.opaque = in.number<std::int32_t>();
  frame.flag = in.number<std::int32_t>();
  frame.remark = in.counted<std::uint32_t>();
  ByteReader pairs(in.counted<std::uint32_t>());
  if (!in.ok()) return fail(Fault::kInvalid, "the binary header is cut short at {} bytes", header.size());
  while (!pairs.rest().empty()) {
    const std::string_view name = pairs.counted<std::uint16_t>();
    const std::string_view value = pairs.counted<std::uint32_t>();
    if (!pairs.ok()) return fail(Fault::kInvalid, "field {} of the binary header is cut short", fields.size() + 1);
    if (fields.size() == kMaxFields) return too_many_fields();
    fields.push_back({name, value});
  }
  return {};
}

// Sets `text` to the string that starts at `start` if it has no escapes, which saves nearly every string a copy.
// The first stage of the parser has already seen its closing quote, and the slack makes whole words readable.
bool view_unescaped(const char* start, std::string_view& text) {
  for (const char* at = start;; at += sizeof(std::uint64_t)) {
    const auto word = load<std::uint64_t>(at);
    if (const std::uint64_t stops = bytes_equal(word, '"') | bytes_equal(word, '\\'); stops != 0) {
      at += first_marked(stops);
      text = {start, static_cast<std::size_t>(at - start)};
      return *at == '"';
    }
  }
}

error_code read_key(json::field& field, std::string_view& name) {
  return view_unescaped(field.key().raw(), name) ? simdjson::SUCCESS : field.unescaped_key().get(name);
}

// Any scalar as text, since some clients leave numbers unquoted. A null has no data at all.
error_code read_text(json::value& value, std::string_view& text) {
  const std::string_view token = value.raw_json_token();
  if (token.starts_with('"')) {
    if (!view_unescaped(token.data() + 1, text)) return value.get_string().get(text);
    return value.get_raw_json_string().error();
  }
  text = token.substr(0, token.find_first_of(" \t\r\n"));
  if (text == "null") {
    text = {};
    return simdjson::SUCCESS;
  }
  return text == "true" || text == "false" ? simdjson::SUCCESS : value.get_double().error();
}

error_code read_integer(json::value& value, std::int32_t& into) {
  std::int64_t wide = 0;
  SIMDJSON_TRY(value.get_int64().get(wide));
  into = static_cast<std::int32_t>(wide);
  return into == wide ? simdjson::SUCCESS : simdjson::NUMBER_OUT_OF_RANGE;
}

// Calls `read(name, value)` for each member, until one fails.
template <class Read>
error_code for_each_member(simdjson::simdjson_result<json::object> object, Read read) {
  SIMDJSON_TRY(object.error());
  for (auto member : object.value_unsafe()) {
    SIMDJSON_TRY(member.error());
    json::field& field = member.value_unsafe();
    std::string_view name;
    SIMDJSON_TRY(read_key(field, name));
    SIMDJSON_TRY(read(name, field.value()));
  }
  return simdjson::SUCCESS;
}

error_code read_fields(json::value& object, std::vector<Field>& fields) {
  if (object.raw_json_token().starts_with("null")) return simdjson::SUCCESS;
  return for_each_member(object.get_object(), [&](std::string_view name, json::value& value) {
    std::string_view text;
    SIMDJSON_TRY(read_text(value, text));
    if (fields.size() == kMaxFields) return simdjson::CAPACITY;
    if (text.data() != nullptr) fields.push_back({name, text});
    return simdjson::SUCCESS;
  });
}

error_code read_member(std::string_view name, json::value& value, Frame& frame, std::vector<Field>& fields) {
  if (name == "code") return read_integer(value, frame.code);
  if (name == "extFields") return read_fields(value, fields);
  if (name == "flag") return read_integer(value, frame.flag);
  if (name == "opaque") return read_integer(value, frame.opaque);
  if (name == "version") return read_integer(value, frame.version);
  if (name == "remark") return read_text(value, frame.remark);
  if (name == "language") {
    std::string_view text;
    SIMDJSON_TRY(read_text(value, text));
    const auto number = parse_integer<std::int64_t>(text);
    frame.language = number ? language_numbered(*number) : language_named(text);
  }
  return simdjson::SUCCESS;
}

}  // namespace

class FrameParser::Json {
 public:
  [[gnu::flatten]] Status parse(std::string_view header, Frame& frame, std::vector<Field>& fields) {
    if (parser_.capacity() > kKeptCapacity && header.size() <= kKeptCapacity) parser_ = json::parser();
    bool has_code = false;
    std::string_view last_key;
    json::document document;
    error_code error = parser_.iterate(header.data(), header.size(), header.size() + Buffer::kSlack).get(document);
    if (error == simdjson::SUCCESS) {
      error = for_each_member(document.get_object(), [&](std::string_view name, json::value& value) {
        last_key = name;
        has_code = has_code || name == "code";
        return read_member(name, value, frame, fields);
      });
    }
    if (error == simdjson::CAPACITY) return too_many_fields();
    if (error != simdjson::SUCCESS) {
      return fail(Fault::kInvalid, "the JSON header is malformed{}{}: {}", last_key.empty() ? "" : " at or after ",
                  excerpt(last_key), simdjson::error_message(error));
    }
    if (!has_code) return fail(Fault::kInvalid, "the JSON header has no code");
    return {};
  }

 private:
  json::parser parser_;
};

Result<std::size_t> frame_size(std::string_view bytes) {
  if (bytes.size() < sizeof(std::uint32_t)) return std::size_t{0};
  const std::size_t size = sizeof(std::uint32_t) + big_endian(load<std::uint32_t>(bytes.data()));
  if (size > kMaxFrameSize) {
    return fail(Fault::kInvalid, "a frame of {} bytes is over the limit of {}", size, kMaxFrameSize);
  }
  if (size <= kFramePrefixSize) return fail(Fault::kInvalid, "a frame of {} bytes has no room for a header", size);
  return size;
}

FrameParser::FrameParser() : json_(std::make_unique<Json>()) {}
FrameParser::~FrameParser() = default;

Result<Frame> FrameParser::parse(std::string_view bytes) {
  ByteReader in(bytes);
  const auto length = in.number<std::uint32_t>();
  if (length != in.rest().size()) {
    return fail(Fault::kInvalid, "a frame claims {} bytes but has {}", length, in.rest().size());
  }
  const auto mark = in.number<std::uint32_t>();
  const std::uint32_t encoding = mark >> 24;
  const std::uint32_t header_size = mark & 0xFFFFFF;
  const std::string_view header = in.bytes(header_size);
  if (!in.ok()) {
    return fail(Fault::kInvalid, "a header of {} bytes does not fit its frame of {}", header_size, bytes.size());
  }
  if (encoding > static_cast<std::uint32_t>(Encoding::kBinary)) {
    return fail(Fault::kInvalid, "header encoding {} is neither JSON (0) nor binary (1)", encoding);
  }

  Frame frame;
  frame.language = Language::kOther;
  frame.version = 0;
  frame.encoding = static_cast<Encoding>(encoding);
  frame.body = in.rest();
  fields_.clear();
  ESCROW_TRY(frame.encoding == Encoding::kJson ? json_->parse(header, frame, fields_)
                                               : parse_binary(header, frame, fields_));
  frame.fields = Fields(fields_);
  return frame;
}

}  // namespace escrow::wire
