#include <simdjson.h>

#include <array>
#include <bit>
#include <charconv>
#include <limits>

#include "wire/bytes.h"
#include "wire/frame.h"
#include "wire/hex.h"
#include "wire/words.h"

namespace escrow::wire {
namespace {

constexpr std::size_t kMaxDigits = 20;   // Of an i64, with its sign.
constexpr std::size_t kMaxEscape = 6;    // `\u0001` for one byte.
constexpr std::size_t kFixedRoom = 192;  // Enough for everything in a header but its remark and fields.

char* put(char* at, std::string_view text) {
  std::memcpy(at, text.data(), text.size());
  return at + text.size();
}

char* put_integer(char* at, std::int64_t value) { return std::to_chars(at, at + kMaxDigits, value).ptr; }

constexpr std::uint64_t special_bytes(std::uint64_t word) {
  return (word & kTopBits) | bytes_below(word, ' ') | bytes_equal(word, '"') | bytes_equal(word, '\\');
}

constexpr auto kIsSpecial = [] {
  std::array<bool, 256> table{};
  for (std::size_t byte = 0; byte < table.size(); ++byte) table[byte] = (special_bytes(byte) & 0x80) != 0;
  return table;
}();

// Writes the first character of `text`, which JSON cannot take as it is or is not ASCII, and removes it.
char* put_special(char* at, std::string_view& text) {
  const auto byte = static_cast<std::uint8_t>(text.front());
  std::size_t size = 1;
  if (byte < ' ') {
    at = put(at, "\\u00");
    *at++ = static_cast<char>('0' + (byte >> 4));
    *at++ = kHexDigits[byte & 0xF];
  } else if (byte < 0x80) {
    *at++ = '\\';
    *at++ = text.front();
  } else if (const std::string_view character = text.substr(0, std::countl_one(byte));
             simdjson::validate_utf8(character)) {
    at = put(at, character);
    size = character.size();
  } else {
    at = put(at, "\\ufffd");
  }
  text.remove_prefix(size);
  return at;
}

[[gnu::noinline, gnu::flatten]] char* put_with_specials(char* at, std::string_view text) {
  while (text.size() >= sizeof(std::uint64_t)) {
    const auto word = load<std::uint64_t>(text.data());
    store_at(at, word);
    const std::uint64_t special = special_bytes(word);
    if (special == 0) {
      at += sizeof word;
      text.remove_prefix(sizeof word);
    } else {
      text.remove_prefix(first_marked(special));
      at = put_special(at + first_marked(special), text);
    }
  }
  while (!text.empty()) {
    if (kIsSpecial[static_cast<std::uint8_t>(text.front())]) {
      at = put_special(at, text);
    } else {
      *at++ = text.front();
      text.remove_prefix(1);
    }
  }
  return at;
}

// Copies `text` in pieces of one size, of which the last may overlap, and tells whether all of it was plain.
template <class Piece>
bool copy_if_plain(char* to, std::string_view text) {
  // Spaces fill the rest of a word, since zeros would count as special.
  constexpr std::uint64_t kFill = kLowBits * ' ' & ~std::uint64_t{std::numeric_limits<Piece>::max()};
  const auto copy = [&](std::size_t offset) {
    const auto piece = load<Piece>(text.data() + offset);
    store_at(to + offset, piece);
    return special_bytes(piece | kFill) == 0;
  };
  const std::size_t last = text.size() - sizeof(Piece);
  for (std::size_t offset = 0; offset < last; offset += sizeof(Piece)) {
    if (!copy(offset)) return false;
  }
  return copy(last);
}

// Needs room for kMaxEscape times the text.
char* put_escaped(char* at, std::string_view text) {
  if (text.empty()) return at;
  const bool plain = text.size() >= 8   ? copy_if_plain<std::uint64_t>(at, text)
                     : text.size() >= 4 ? copy_if_plain<std::uint32_t>(at, text)
                                        : copy_if_plain<std::uint8_t>(at, text);
  return plain ? at + text.size() : put_with_specials(at, text);
}

// Calls `write(at)`, which returns where it stopped, on at least `room` bytes at the end of `out`.
template <class Write>
void append_with(Buffer& out, std::size_t room, Write write) {
  char* start = out.prepare(room);
  out.commit(static_cast<std::size_t>(write(start) - start));
}

// Each pair ends with a comma. The last one is taken back when the header ends.
template <class PutValue>
void append_json_field(Buffer& out, std::string_view name, std::size_t value_room, PutValue put_value) {
  append_with(out, (kMaxEscape * name.size()) + value_room + sizeof R"("":"",)", [&](char* at) {
    at = put(put_escaped(put(at, "\""), name), R"(":")");
    return put(put_value(at), "\",");
  });
}

void patch_length(Buffer& out, std::size_t position, std::size_t value) {
  store_at(out.data() + position, big_endian(static_cast<std::uint32_t>(value)));
}

}  // namespace

// JSON keys go in alphabetical order where they can, because Java's parser has a fast path for that.
FrameWriter::FrameWriter(Buffer& out, const Header& header, std::string_view remark)
    : out_(out), header_(header), start_(out.size()) {
  append_with(out, kFixedRoom + (kMaxEscape * remark.size()), [&](char* at) {
    at += kFramePrefixSize;
    if (header.encoding == Encoding::kJson) {
      at = put_integer(put(at, R"({"code":)"), header.code);
      if (!remark.empty()) at = put(put_escaped(put(at, R"(,"remark":")"), remark), "\"");
      return put(at, R"(,"extFields":{)");
    }
    ByteWriter binary(at);
    binary.number(static_cast<std::int16_t>(header.code));
    binary.number(static_cast<std::uint8_t>(header.language));
    binary.number(static_cast<std::int16_t>(header.version));
    binary.number(header.opaque);
    binary.number(header.flag);
    binary.counted<std::uint32_t>(remark);
    return at + binary.written() + sizeof(std::uint32_t);
  });
  fields_start_ = out.size();
}

[[gnu::flatten]] FrameWriter& FrameWriter::field(std::string_view name, std::string_view text) {
  if (header_.encoding == Encoding::kJson) {
    append_json_field(out_, name, kMaxEscape * text.size(), [&](char* at) { return put_escaped(at, text); });
    return *this;
  }
  ByteWriter binary(out_.prepare(sizeof(std::uint16_t) + name.size() + sizeof(std::uint32_t) + text.size()));
  binary.counted<std::uint16_t>(name);
  binary.counted<std::uint32_t>(text);
  out_.commit(binary.written());
  return *this;
}

[[gnu::flatten]] FrameWriter& FrameWriter::integer_field(std::string_view name, std::int64_t value) {
  if (header_.encoding == Encoding::kJson) {
    append_json_field(out_, name, kMaxDigits, [&](char* at) { return put_integer(at, value); });
    return *this;
  }
  std::array<char, kMaxDigits> digits{};
  return field(name, std::string_view(digits.data(), put_integer(digits.data(), value)));
}

void FrameWriter::end_json_header() {
  if (out_.size() > fields_start_) out_.truncate(out_.size() - 1);
  append_with(out_, kFixedRoom, [&](char* at) {
    at = put_integer(put(at, R"(},"flag":)"), header_.flag);
    at = put(put(at, R"(,"language":")"), name_of(header_.language));
    at = put_integer(put(at, R"(","opaque":)"), header_.opaque);
    // No reader needs this key. Requests carry it so that a load test costs a broker what Java's requests do.
    if (!header_.is_response()) at = put(at, R"(,"serializeTypeCurrentRPC":"JSON")");
    return put(put_integer(put(at, R"(,"version":)"), header_.version), "}");
  });
}

Buffer& FrameWriter::body() {
  if (in_body_) return out_;
  in_body_ = true;
  if (header_.encoding == Encoding::kJson) {
    end_json_header();
  } else {
    patch_length(out_, fields_start_ - sizeof(std::uint32_t), out_.size() - fields_start_);
  }
  const std::size_t header_size = out_.size() - start_ - kFramePrefixSize;
  patch_length(out_, start_ + sizeof(std::uint32_t), (static_cast<std::size_t>(header_.encoding) << 24) | header_size);
  return out_;
}

void FrameWriter::finish(std::string_view rest) {
  body().append(rest);
  patch_length(out_, start_, out_.size() - start_ - sizeof(std::uint32_t));
}

}  // namespace escrow::wire
