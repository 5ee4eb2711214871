#pragma once

#include <unistd.h>

#include <utility>

namespace escrow {

// Owns a file descriptor. A negative one, as a failed system call returns, is empty.
class Descriptor {
 public:
  explicit Descriptor(int raw) : raw_(raw) {}
  Descriptor(Descriptor&& other) noexcept : raw_(std::exchange(other.raw_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(raw_, other.raw_);
    return *this;
  }
  ~Descriptor() {
    if (raw_ >= 0) ::close(raw_);
  }

  explicit operator bool() const { return raw_ >= 0; }
  [[nodiscard]] int get() const { return raw_; }

 private:
  int raw_;
};

}  // namespace escrow
