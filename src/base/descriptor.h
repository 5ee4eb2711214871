#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <cstddef>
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

// Lets this process open as many as the system allows, and returns that number. The usual soft limit is 1,024.
inline std::size_t raise_descriptor_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  return ::setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

}  // namespace escrow
