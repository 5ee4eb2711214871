#include "support/sim_contents.h"

#include <algorithm>
#include <cstring>

namespace escrow::testing {

const SimContents::Page& SimContents::bytes_of(const std::unique_ptr<Page>& page) {
  static constexpr Page kZeros{};
  return page ? *page : kZeros;
}

const SimContents::Page& SimContents::newest(std::uint64_t index) const {
  const auto found = pages_.find(index);
  return found == pages_.end() ? bytes_of(nullptr) : bytes_of(found->second.back());
}

SimContents::Versions& SimContents::versions_of(std::uint64_t index) {
  Versions& versions = pages_[index];
  if (versions.empty()) versions.emplace_back();
  return versions;
}

SimContents::Versions& SimContents::about_to_change(std::uint64_t index) {
  Versions& versions = versions_of(index);
  if (versions.size() == 1) unsynced_.push_back(index);
  return versions;
}

std::size_t SimContents::read(std::uint64_t offset, std::span<char> into) const {
  const std::size_t total = std::min<std::uint64_t>(into.size(), size() - std::min(offset, size()));
  for (std::size_t done = 0; done < total;) {
    const std::size_t within = (offset + done) % kPageSize;
    const std::size_t count = std::min(total - done, kPageSize - within);
    std::memcpy(into.data() + done, newest((offset + done) / kPageSize).data() + within, count);
    done += count;
  }
  return total;
}

void SimContents::write(std::uint64_t offset, std::string_view bytes) {
  if (!bytes.empty() && offset + bytes.size() > size()) resize(offset + bytes.size());
  while (!bytes.empty()) {
    const std::size_t within = offset % kPageSize;
    const std::size_t count = std::min(bytes.size(), kPageSize - within);
    const Page& old = newest(offset / kPageSize);
    if (std::memcmp(old.data() + within, bytes.data(), count) != 0) {
      Page& page = *about_to_change(offset / kPageSize).emplace_back(std::make_unique<Page>(old));
      std::memcpy(page.data() + within, bytes.data(), count);
    }
    offset += count;
    bytes.remove_prefix(count);
  }
}

void SimContents::resize(std::uint64_t size) {
  if (size < this->size()) zero_from(size);
  sizes_.push_back(size);
}

// Everything past the end is kept zero, so that growing the file brings nothing old back.
void SimContents::zero_from(std::uint64_t offset) {
  for (auto entry = pages_.lower_bound(offset / kPageSize); entry != pages_.end(); ++entry) {
    const auto& [index, versions] = *entry;
    if (!versions.back()) continue;
    std::unique_ptr<Page> page;
    if (index * kPageSize < offset) {
      page = std::make_unique<Page>();
      std::memcpy(page->data(), versions.back()->data(), offset % kPageSize);
    }
    about_to_change(index).push_back(std::move(page));
  }
}

void SimContents::sync() {
  for (const std::uint64_t index : unsynced_) {
    Versions& versions = pages_[index];
    versions.erase(versions.begin(), versions.end() - 1);
  }
  unsynced_.clear();
  sizes_ = {size()};
}

void SimContents::lose_power(const PickVersion& pick) {
  for (const std::uint64_t index : unsynced_) {
    Versions& versions = pages_[index];
    auto torn = std::make_unique<Page>();
    for (std::size_t at = 0; at < kPageSize; at += kSectorSize) {
      std::memcpy(torn->data() + at, bytes_of(versions[pick(versions.size())]).data() + at, kSectorSize);
    }
    versions.push_back(std::move(torn));
  }
  sizes_ = {sizes_[pick(sizes_.size())]};
  zero_from(size());
  sync();
}

void SimContents::flip_bit(std::uint64_t offset, int bit) {
  for (std::unique_ptr<Page>& page : versions_of(offset / kPageSize)) {
    if (!page) page = std::make_unique<Page>();
    char& byte = (*page)[offset % kPageSize];
    byte = static_cast<char>(byte ^ (1 << bit));
  }
}

}  // namespace escrow::testing
