#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

namespace escrow {

static_assert(std::endian::native == std::endian::little, "Stored formats are little-endian");

constexpr std::size_t kKiB = 1024;
constexpr std::size_t kMiB = 1024 * kKiB;
constexpr std::size_t kGiB = 1024 * kMiB;

template <class T>
T load(const char* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store_at(char* to, const T& value) {
  std::memcpy(to, &value, sizeof value);
}

// Converts between this machine's byte order and the network's, in either direction.
template <std::integral T>
constexpr T big_endian(T value) {
  if constexpr (sizeof(T) == 2) return static_cast<T>(__builtin_bswap16(static_cast<std::uint16_t>(value)));
  if constexpr (sizeof(T) == 4) return static_cast<T>(__builtin_bswap32(static_cast<std::uint32_t>(value)));
  if constexpr (sizeof(T) == 8) return static_cast<T>(__builtin_bswap64(static_cast<std::uint64_t>(value)));
  return value;
}

// Bytes written at the back and consumed from the front. Unlike std::string it never zeroes what it hands out.
class Buffer {
 public:
  // This many bytes past the contents are always readable, as SIMD parsers need.
  static constexpr std::size_t kSlack = 64;

  [[nodiscard]] char* data() { return bytes_.get() + begin_; }
  [[nodiscard]] std::size_t size() const { return end_ - begin_; }
  [[nodiscard]] bool empty() const { return begin_ == end_; }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  [[nodiscard]] std::string_view view() const { return {bytes_.get() + begin_, size()}; }

  // Room for `count` more bytes, of which `commit` then keeps some. Earlier pointers and views become invalid.
  [[nodiscard]] char* prepare(std::size_t count) {
    if (capacity_ - end_ < count) grow(count);
    return bytes_.get() + end_;
  }
  void commit(std::size_t count) { end_ += count; }

  void append(std::string_view text) {
    if (text.empty()) return;
    std::memcpy(prepare(text.size()), text.data(), text.size());
    commit(text.size());
  }
  void append(char c) {
    *prepare(1) = c;
    commit(1);
  }
  template <std::integral T>
  void append_big_endian(T value) {
    store_at(prepare(sizeof value), big_endian(value));
    commit(sizeof value);
  }

  void consume(std::size_t count) {
    begin_ += count;
    if (begin_ == end_) clear();
  }
  void truncate(std::size_t size) { end_ = begin_ + size; }
  void clear() { begin_ = end_ = 0; }

  void swap(Buffer& other) noexcept;

  Buffer() = default;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer(std::move(other)).swap(*this);
    return *this;
  }

 private:
  void grow(std::size_t count);

  std::unique_ptr<char[]> bytes_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace escrow
