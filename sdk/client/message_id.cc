#include <escrow/message.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <random>

#include "wire/hex.h"

namespace escrow::client {
namespace {

// 128 random bits, of which the lower half counts up. A forked child draws its own.
class IdSource {
 public:
  static IdSource& instance() {
    static IdSource source;
    return source;
  }

  std::array<std::uint64_t, 2> next() { return {prefix_, big_endian(count_.fetch_add(1, std::memory_order_relaxed))}; }

 private:
  IdSource() {
    draw();
    pthread_atfork(nullptr, nullptr, [] { instance().draw(); });
  }

  void draw() {
    std::random_device device;
    std::uniform_int_distribution<std::uint64_t> any;
    prefix_ = any(device);
    count_ = any(device);
  }

  std::uint64_t prefix_ = 0;
  std::atomic<std::uint64_t> count_;
};

}  // namespace

std::string make_message_id() {
  const auto words = IdSource::instance().next();
  std::string id(2 * sizeof words, '0');
  wire::write_hex({reinterpret_cast<const char*>(words.data()), sizeof words}, id.data());
  return id;
}

}  // namespace escrow::client
