#pragma once

#include <absl/container/btree_map.h>

#include <bit>
#include <cstdint>

namespace escrow::store {

// An ordered set of ids that were handed out in sequence: about two bits each while they are dense.
template <class T>
class IdSet {
 public:
  void insert(T id) {
    std::uint64_t& word = words_[id.value / 64];
    size_ += (word & bit(id)) == 0 ? 1 : 0;
    word |= bit(id);
  }

  void erase(T id) {
    const auto found = words_.find(id.value / 64);
    if (found == words_.end() || (found->second & bit(id)) == 0) return;
    --size_;
    found->second &= ~bit(id);
    if (found->second == 0) words_.erase(found);
  }

  [[nodiscard]] bool contains(T id) const {
    const auto found = words_.find(id.value / 64);
    return found != words_.end() && (found->second & bit(id)) != 0;
  }

  // The lowest member above `id`, or the zero id.
  [[nodiscard]] T next_after(T id) const {
    const std::uint64_t from = id.value + 1;
    for (auto word = words_.lower_bound(from / 64); word != words_.end(); ++word) {
      const std::uint64_t bits = word->first == from / 64 ? word->second & ~(bit(T(from)) - 1) : word->second;
      if (bits != 0) return T(word->first * 64 + static_cast<std::uint64_t>(std::countr_zero(bits)));
    }
    return T();
  }

  [[nodiscard]] std::uint64_t size() const { return size_; }

  static void fields(auto& self, auto& io) { io(self.words_, self.size_); }

 private:
  static std::uint64_t bit(T id) { return std::uint64_t{1} << (id.value % 64); }

  absl::btree_map<std::uint64_t, std::uint64_t> words_;
  std::uint64_t size_ = 0;
};

}  // namespace escrow::store
