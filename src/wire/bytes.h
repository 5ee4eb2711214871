#pragma once

#include <concepts>
#include <cstring>
#include <string_view>

#include "base/buffer.h"

// Cursors over the big-endian layouts of this folder.
namespace escrow::wire {

// Reads past the end give zeros and empty text and make `ok` false, so a parser checks once, after its last read.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view bytes(std::size_t count) {
    if (count > rest_.size()) {
      ok_ = false;
      rest_ = {};
      return {};
    }
    const std::string_view taken(rest_.data(), count);
    rest_.remove_prefix(count);
    return taken;
  }
  template <std::integral T>
  T number() {
    const std::string_view taken = bytes(sizeof(T));
    return taken.empty() ? T{} : big_endian(load<T>(taken.data()));
  }
  // Bytes that follow their own count.
  template <std::unsigned_integral Count>
  std::string_view counted() {
    return bytes(number<Count>());
  }

  [[nodiscard]] bool ok() const { return ok_; }
  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

// Fills room that the caller has reserved.
class ByteWriter {
 public:
  explicit ByteWriter(char* room) : start_(room), at_(room) {}

  void bytes(std::string_view text) {
    if (!text.empty()) std::memcpy(at_, text.data(), text.size());
    at_ += text.size();
  }
  template <std::integral T>
  void number(T value) {
    store_at(at_, big_endian(value));
    at_ += sizeof value;
  }
  template <std::unsigned_integral Count>
  void counted(std::string_view text) {
    number(static_cast<Count>(text.size()));
    bytes(text);
  }

  [[nodiscard]] std::size_t written() const { return static_cast<std::size_t>(at_ - start_); }

 private:
  char* start_;
  char* at_;
};

}  // namespace escrow::wire
