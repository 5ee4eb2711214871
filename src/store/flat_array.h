#pragma once

#include <absl/container/btree_map.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "store/page_file.h"

namespace escrow::store {

// Pages that must be read from the disk before some work can run without waiting.
using ColdPages = std::vector<PageNumber>;

// A sparse array of fixed-size elements in the page file. Memory holds about 32 bytes per 64 KiB of it.
// An element that was never set is all zeros.
template <class T>
class FlatArray {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  static constexpr std::uint64_t kPerPage = kPagePayload / sizeof(T);
  static constexpr std::uint64_t kPerExtent = kPerPage * kExtentPages;

  void get(PageFile& pages, std::uint64_t index, std::span<T> into) const {
    while (!into.empty()) {
      const std::span<T> part = into.first(std::min(into.size(), kPerPage - index % kPerPage));
      if (const auto page = page_of(index)) {
        std::memcpy(part.data(), pages.read(*page) + offset_of(index), part.size_bytes());
      } else {
        std::ranges::fill(part, T{});
      }
      index += part.size();
      into = into.subspan(part.size());
    }
  }
  [[nodiscard]] T get(PageFile& pages, std::uint64_t index) const {
    T value;
    get(pages, index, {&value, 1});
    return value;
  }

  // `refers_to` is the oldest log position that the elements depend on.
  void set(PageFile& pages, std::uint64_t index, std::span<const T> values, LogPosition refers_to) {
    while (!values.empty()) {
      const std::span<const T> part = values.first(std::min(values.size(), kPerPage - index % kPerPage));
      const auto [found, added] = extents_.try_emplace(index / kPerExtent);
      Extent& extent = found->second;
      if (added) extent.slot = pages.allocate_extent();
      extent.oldest = std::min(extent.oldest, refers_to);
      const std::uint16_t bit = page_bit(index);
      const bool is_new = (std::exchange(extent.pages, extent.pages | bit) & bit) == 0;
      std::memcpy(pages.change(page_in(extent, index), is_new) + offset_of(index), part.data(), part.size_bytes());
      index += part.size();
      values = values.subspan(part.size());
    }
  }
  void set(PageFile& pages, std::uint64_t index, const T& value, LogPosition refers_to) {
    set(pages, index, std::span(&value, 1), refers_to);
  }

  // The first index from `index` on for which `is_set(element)` holds. It passes over unwritten extents quickly.
  template <class IsSet>
  [[nodiscard]] std::optional<std::uint64_t> find_set(PageFile& pages, std::uint64_t index, IsSet is_set) const {
    for (auto it = extents_.lower_bound(index / kPerExtent); it != extents_.end(); ++it) {
      for (index = std::max(index, it->first * kPerExtent); index < (it->first + 1) * kPerExtent; ++index) {
        if (is_set(get(pages, index))) return index;
      }
    }
    return {};
  }

  // Adds the pages of the elements from `begin` up to `end` that `get` would have to wait for.
  void find_cold(PageFile& pages, std::uint64_t begin, std::uint64_t end, ColdPages& cold) const {
    for (std::uint64_t index = begin; index < end; index += kPerPage - index % kPerPage) {
      if (const auto page = page_of(index); page && !pages.is_warm(*page)) cold.push_back(*page);
    }
  }

  // Calls `visit(index, element)` for at least each element from `begin` up to `end` that refers to the log before
  // `position`. It returns what the element still refers to, which lets later calls skip more. `visit` may return
  // `kNothing` only for an element that cannot matter until it is set again.
  static constexpr LogPosition kNothing{~std::uint64_t{0}};
  template <class Visit>
  void visit_older(PageFile& pages, std::uint64_t begin, std::uint64_t end, LogPosition position, Visit visit) {
    for (auto it = extents_.lower_bound(begin / kPerExtent); it != extents_.end(); ++it) {
      if (it->second.oldest >= position) continue;
      const std::uint64_t first = it->first * kPerExtent;
      LogPosition oldest = first < begin ? it->second.oldest : kNothing;
      for (std::uint64_t index = std::max(begin, first); index < std::min(end, first + kPerExtent); ++index) {
        oldest = std::min(oldest, visit(index, get(pages, index)));
      }
      it->second.oldest = oldest;
    }
  }

  // Frees each extent below `end` unless `keep(its first index)` says otherwise.
  template <class Keep>
  void free_below(PageFile& pages, std::uint64_t end, Keep keep) {
    for (auto it = extents_.begin(); it != extents_.end() && it->first < end / kPerExtent;) {
      if (keep(it->first * kPerExtent)) {
        ++it;
      } else {
        pages.free_extent(it->second.slot);
        it = extents_.erase(it);
      }
    }
  }
  void free_below(PageFile& pages, std::uint64_t end) {
    free_below(pages, end, [](std::uint64_t) { return false; });
  }
  void clear(PageFile& pages) { free_below(pages, ~std::uint64_t{0}); }

  static void fields(auto& self, auto& io) { io(self.extents_); }

 private:
  struct Extent {
    LogPosition oldest = kNothing;
    ExtentSlot slot = 0;
    std::uint16_t pages = 0;  // A bit for each page that has been written.

    static void fields(auto& self, auto& io) { io(self.oldest, self.slot, self.pages); }
  };

  static std::size_t offset_of(std::uint64_t index) { return index % kPerPage * sizeof(T); }
  static std::uint16_t page_bit(std::uint64_t index) {
    return static_cast<std::uint16_t>(1U << (index / kPerPage % kExtentPages));
  }
  static PageNumber page_in(const Extent& extent, std::uint64_t index) {
    return extent.slot * kExtentPages + index / kPerPage % kExtentPages;
  }

  [[nodiscard]] std::optional<PageNumber> page_of(std::uint64_t index) const {
    const auto found = extents_.find(index / kPerExtent);
    if (found == extents_.end() || (found->second.pages & page_bit(index)) == 0) return {};
    return page_in(found->second, index);
  }

  absl::btree_map<std::uint64_t, Extent> extents_;
};

// The first index from `begin` up to `end` for which `is_before(index)` is false.
template <class Index, class IsBefore>
Index first_not(Index begin, Index end, IsBefore is_before) {
  while (begin < end) {
    const Index middle = begin + (end - begin) / 2;
    if (is_before(middle)) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return begin;
}

}  // namespace escrow::store
