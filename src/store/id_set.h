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

  [[nodiscard]] bool contains(T id) const { return (word_at(id.value / 64) & bit(id)) != 0; }

  void set(T id, bool is_member) { is_member ? insert(id) : erase(id); }

  // The lowest member above `id` that is in none of `others`, or the zero id.
  template <class... Others>
  [[nodiscard]] T next_after(T id, const Others&... others) const {
    const std::uint64_t from = id.value + 1;
    for (auto word = words_.lower_bound(from / 64); word != words_.end(); ++word) {
      std::uint64_t bits = (word->second & ... & ~others.word_at(word->first));
      if (word->first == from / 64) bits &= ~(bit(T(from)) - 1);
      if (bits != 0) return T(word->first * 64 + static_cast<std::uint64_t>(std::countr_zero(bits)));
    }
    return T();
  }

  // The highest member below `id`, or the zero id.
  [[nodiscard]] T previous_before(T id) const {
    for (auto word = words_.upper_bound(id.value / 64); word != words_.begin();) {
      --word;
      const std::uint64_t bits = word->first == id.value / 64 ? word->second & (bit(id) - 1) : word->second;
      if (bits != 0) return T(word->first * 64 + static_cast<std::uint64_t>(std::bit_width(bits)) - 1);
    }
    return T();
  }

  [[nodiscard]] std::uint64_t size() const { return size_; }

  static void fields(auto& self, auto& io) { io(self.words_, self.size_); }

 private:
  static std::uint64_t bit(T id) { return std::uint64_t{1} << (id.value % 64); }

  [[nodiscard]] std::uint64_t word_at(std::uint64_t index) const {
    const auto found = words_.find(index);
    return found == words_.end() ? 0 : found->second;
  }

  absl::btree_map<std::uint64_t, std::uint64_t> words_;
  std::uint64_t size_ = 0;
};

}  // namespace escrow::store
