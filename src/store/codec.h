#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "base/buffer.h"
#include "base/ids.h"

// The encoding of records and checkpoints: numbers as LEB128, text and lists after their length, structs field by
// field. A struct lists its fields once, for both directions:
//
//   static void fields(auto& self, auto& io) { io(self.id, self.name); }
namespace escrow::store {

template <class T>
concept Text = std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view>;

// The buffer has what was encoded once the encoder is gone.
class Encoder {
 public:
  explicit Encoder(Buffer& out) : out_(out) { make_room(0); }
  Encoder(const Encoder&) = delete;
  Encoder& operator=(const Encoder&) = delete;
  ~Encoder() { out_.commit(static_cast<std::size_t>(at_ - start_)); }

  template <class... T>
  void operator()(const T&... values) {
    (put(values), ...);
  }

 private:
  static constexpr std::size_t kLongestNumber = 10;
  static constexpr std::size_t kRoom = 384;

  void make_room(std::size_t size) {
    out_.commit(static_cast<std::size_t>(at_ - start_));
    at_ = start_ = out_.prepare(size + kRoom);
    limit_ = start_ + size + kRoom;
  }

  void put_number(std::uint64_t value) {
    if (at_ + kLongestNumber > limit_) [[unlikely]]
      make_room(0);
    for (; value >= 0x80; value >>= 7U) *at_++ = static_cast<char>(value | 0x80U);
    *at_++ = static_cast<char>(value);
  }

  void put_text(std::string_view text) {
    put_number(text.size());
    if (text.size() > static_cast<std::size_t>(limit_ - at_)) make_room(text.size());
    at_ += text.copy(at_, text.size());
  }

  template <class T>
  void put(const T& value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      put_number(static_cast<std::uint64_t>(value));
    } else if constexpr (requires { T::fields(value, *this); }) {
      T::fields(value, *this);
    } else if constexpr (requires { value.time_since_epoch(); }) {
      put(value.time_since_epoch().count());
    } else if constexpr (requires { typename T::period; }) {
      put(value.count());
    } else if constexpr (requires { value.value; }) {
      put(value.value);
    } else if constexpr (requires { value.first; }) {
      (*this)(value.first, value.second);
    } else if constexpr (Text<T>) {
      put_text(value);
    } else {
      put_number(value.size());
      for (const auto& element : value) put(element);
    }
  }

  Buffer& out_;
  char* start_ = nullptr;
  char* at_ = nullptr;
  char* limit_ = nullptr;
};

// Past the end of its input it yields zeros and is no longer `ok`.
class Decoder {
 public:
  explicit Decoder(std::string_view input) : rest_(input) {}

  template <class... T>
  void operator()(T&... values) {
    (get(values), ...);
  }

  [[nodiscard]] bool ok() const { return ok_; }
  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  std::uint64_t number() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<std::uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      value |= static_cast<std::uint64_t>(byte & 0x7FU) << shift;
      if (byte < 0x80) return value;
    }
    ok_ = false;
    return 0;
  }

  std::size_t length() {
    const std::uint64_t count = number();
    ok_ = ok_ && count <= rest_.size();
    return ok_ ? count : 0;
  }

  template <class T>
  void get(T& value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      value = static_cast<T>(number());
    } else if constexpr (requires { T::fields(value, *this); }) {
      T::fields(value, *this);
    } else if constexpr (requires { value.time_since_epoch(); }) {
      value = T(typename T::duration(static_cast<std::int64_t>(number())));
    } else if constexpr (requires { typename T::period; }) {
      value = T(static_cast<std::int64_t>(number()));
    } else if constexpr (requires { value.value; }) {
      get(value.value);
    } else if constexpr (requires { value.first; }) {
      (*this)(value.first, value.second);
    } else if constexpr (Text<T>) {
      const std::size_t size = length();
      value = rest_.substr(0, size);
      rest_.remove_prefix(size);
    } else if constexpr (requires { typename T::mapped_type; }) {
      for (std::size_t count = length(); count > 0; --count) {
        typename T::key_type key{};
        get(key);
        get(value[key]);
      }
    } else {
      for (std::size_t count = length(); count > 0; --count) get(value.emplace_back());
    }
  }

  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace escrow::store
