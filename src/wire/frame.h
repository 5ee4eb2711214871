#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/result.h"
#include "base/text.h"
#include "wire/codes.h"

// A frame is: i32 count of what follows, u8 header encoding, u24 header length, header, body.
namespace escrow::wire {

constexpr std::size_t kFramePrefixSize = 8;
constexpr std::size_t kMaxFrameSize = 16 * kMiB;  // With the prefix, as Java counts it.
constexpr std::size_t kMaxFields = 256;

// The size of the frame that `bytes` starts with, which may be more than has arrived; 0 while that is unknown.
Result<std::size_t> frame_size(std::string_view bytes);

struct Header {
  std::int32_t code = 0;  // A RequestCode, or in a response a ResultCode.
  Language language = Language::kJava;
  std::int32_t version = kProtocolVersion;
  std::int32_t opaque = 0;
  std::int32_t flag = 0;
  Encoding encoding = Encoding::kJson;

  [[nodiscard]] bool is_response() const { return (flag & kResponseFlag) != 0; }
  [[nodiscard]] bool is_one_way() const { return (flag & kOneWayFlag) != 0; }
  [[nodiscard]] RequestCode request() const { return static_cast<RequestCode>(code); }
  [[nodiscard]] ResultCode result() const { return static_cast<ResultCode>(code); }

  bool operator==(const Header&) const = default;
};

constexpr Header request_header(RequestCode code, std::int32_t opaque, Encoding encoding = Encoding::kJson) {
  return {.code = static_cast<std::int32_t>(code), .opaque = opaque, .encoding = encoding};
}
constexpr Header one_way_header(RequestCode code, std::int32_t opaque, Encoding encoding = Encoding::kJson) {
  return {.code = static_cast<std::int32_t>(code), .opaque = opaque, .flag = kOneWayFlag, .encoding = encoding};
}
constexpr Header response_header(ResultCode code, std::int32_t opaque, Encoding encoding = Encoding::kJson) {
  return {.code = static_cast<std::int32_t>(code), .opaque = opaque, .flag = kResponseFlag, .encoding = encoding};
}

struct Field {
  std::string_view name;
  std::string_view value;
};

// A view of a header's `extFields`, in the order they came. Of two with one name, look-ups give the first.
class Fields {
 public:
  Fields() = default;
  explicit Fields(std::span<const Field> fields) : fields_(fields) {}

  // Inline, so that comparing with a literal name takes a few instructions.
  [[nodiscard, gnu::always_inline]] std::optional<std::string_view> find(std::string_view name) const {
    for (const Field& field : fields_) {
      if (field.name.size() == name.size() && std::memcmp(field.name.data(), name.data(), name.size()) == 0) {
        return field.value;
      }
    }
    return {};
  }
  // Empty if absent. Go sends an empty value where Java leaves a field out, so the two mean the same.
  [[nodiscard, gnu::always_inline]] std::string_view text(std::string_view name) const {
    return find(name).value_or(std::string_view());
  }
  // Nothing if absent, not a number or out of range.
  template <std::integral T>
  [[nodiscard, gnu::always_inline]] std::optional<T> integer(std::string_view name) const {
    return parse_integer<T>(text(name));
  }
  [[nodiscard]] bool is_true(std::string_view name) const { return text(name) == "true"; }

  [[nodiscard]] auto begin() const { return fields_.begin(); }
  [[nodiscard]] auto end() const { return fields_.end(); }
  [[nodiscard]] std::size_t size() const { return fields_.size(); }

 private:
  std::span<const Field> fields_;
};

struct Frame : Header {
  std::string_view remark;
  Fields fields;
  std::string_view body;
};

// Reads both header encodings. It keeps its memory between frames, so use one per thread, not one per connection.
class FrameParser {
 public:
  FrameParser();
  ~FrameParser();
  FrameParser(const FrameParser&) = delete;
  FrameParser& operator=(const FrameParser&) = delete;

  // `bytes` is exactly one frame, with Buffer::kSlack readable bytes after it. The body points into `bytes`; the
  // other views may point into the parser, and last until the next call.
  Result<Frame> parse(std::string_view bytes);

 private:
  class Json;

  std::unique_ptr<Json> json_;
  std::vector<Field> fields_;
};

// Appends one frame to a buffer: construct, add fields, append to `body()` if there is one, and `finish`.
// Nothing may be consumed from the buffer in between.
class FrameWriter {
 public:
  FrameWriter(Buffer& out, const Header& header, std::string_view remark = {});

  // In JSON, bytes that are not UTF-8 become U+FFFD.
  FrameWriter& field(std::string_view name, std::string_view text);
  template <std::integral T>
  FrameWriter& field(std::string_view name, T value) {
    if constexpr (std::same_as<T, bool>) {
      return field(name, std::string_view(value ? "true" : "false"));
    } else {
      return integer_field(name, static_cast<std::int64_t>(value));
    }
  }

  // Ends the header. What is appended to the buffer from now on is the body.
  Buffer& body();
  // Appends `rest` to the body and fills in the lengths.
  void finish(std::string_view rest = {});

 private:
  FrameWriter& integer_field(std::string_view name, std::int64_t value);
  void end_json_header();

  Buffer& out_;
  Header header_;
  std::size_t start_;  // Positions count from the front of `out_`, which may move as it grows.
  std::size_t fields_start_ = 0;
  bool in_body_ = false;
};

}  // namespace escrow::wire
