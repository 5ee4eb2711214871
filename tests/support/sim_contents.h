#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/folder.h"

namespace escrow::testing {

constexpr std::size_t kSectorSize = 512;

// Picks which of `count` versions of something outlives a power cut: 0 is the synced one, and the last is the newest.
using PickVersion = std::function<std::size_t(std::size_t count)>;

// The bytes of one simulated file, with every version of them since the last sync. Zeros take no memory.
class SimContents {
 public:
  [[nodiscard]] std::uint64_t size() const { return sizes_.back(); }
  [[nodiscard]] std::size_t read(std::uint64_t offset, std::span<char> into) const;

  void write(std::uint64_t offset, std::string_view bytes);
  void resize(std::uint64_t size);
  void sync();

  // Settles the size, and each changed sector by itself, on one of their versions.
  void lose_power(const PickVersion& pick);

  // Changes every version, as damage to the medium does.
  void flip_bit(std::uint64_t offset, int bit);

 private:
  using Page = std::array<char, kPageSize>;
  // Oldest first, and never empty. Null is a page of zeros.
  using Versions = std::vector<std::unique_ptr<Page>>;

  static const Page& bytes_of(const std::unique_ptr<Page>& page);
  [[nodiscard]] const Page& newest(std::uint64_t index) const;
  Versions& versions_of(std::uint64_t index);
  Versions& about_to_change(std::uint64_t index);
  void zero_from(std::uint64_t offset);

  std::map<std::uint64_t, Versions> pages_;
  std::vector<std::uint64_t> unsynced_;  // The pages with more than one version.
  std::vector<std::uint64_t> sizes_{0};  // Oldest first.
};

}  // namespace escrow::testing
