#include "store/page_file.h"

#include <algorithm>

#include "base/buffer.h"
#include "base/hash.h"

namespace escrow::store {

ExtentSlot PageFile::allocate_extent() {
  if (free_.empty()) return slots_++;
  const ExtentSlot slot = free_.back();
  free_.pop_back();
  return slot;
}

void PageFile::free_extent(ExtentSlot slot) {
  for (std::size_t i = 0; i < kExtentPages; ++i) {
    if (const auto found = cache_.find(slot * kExtentPages + i); found != cache_.end()) found->second.dirty = false;
  }
  freed_.push_back(slot);
}

void PageFile::begin_checkpoint() {
  freeing_.insert(freeing_.end(), freed_.begin(), freed_.end());
  freed_.clear();
}

void PageFile::finish_checkpoint() {
  free_.insert(free_.end(), freeing_.begin(), freeing_.end());
  freeing_.clear();
}

char* PageFile::change(PageNumber number, bool is_new) {
  Page& page = is_new && !cache_.contains(number) ? install(number, recycle()) : fetch(number);
  if (page.shared) {
    auto copy = std::make_shared_for_overwrite<PageBatch::Bytes>();
    std::memcpy(copy->data(), page.bytes->data(), kPagePayload);
    page.bytes = std::move(copy);
    page.shared = false;
  }
  if (is_new) {
    page.bytes->fill(0);
    ++new_pages_;
  }
  if (!std::exchange(page.dirty, true)) dirty_.push_back(number);
  return page.bytes->data();
}

PageFile::Page& PageFile::fetch(PageNumber number) {
  if (const auto found = cache_.find(number); found != cache_.end()) {
    found->second.used = true;
    return found->second;
  }
  auto bytes = recycle();
  const auto count = file_->read(number * kPageSize, *bytes);
  if (!count) throw IndexDamaged(count.error().message);
  if (*count != kPageSize) throw IndexDamaged(fmt::format("{} ends before page {}", path_, number));
  verify(number, *bytes);
  return install(number, std::move(bytes));
}

bool PageFile::is_warm(PageNumber number) {
  if (cache_.contains(number)) return true;
  auto bytes = recycle();
  if (!file_->read_cached(number * kPageSize, *bytes)) return false;
  verify(number, *bytes);
  install(number, std::move(bytes));
  return true;
}

void PageFile::warm(const std::vector<PageNumber>& numbers) const {
  // The rest of its extent is likely to be wanted next, whichever way the caller is going.
  for (const PageNumber number : numbers) {
    file_->will_read((number - number % kExtentPages) * kPageSize, kExtentPages * kPageSize);
  }
  PageBatch::Bytes unused;
  // An error is left for the core thread's own read to meet.
  for (const PageNumber number : numbers) static_cast<void>(file_->read(number * kPageSize, unused));
}

PageFile::Page& PageFile::install(PageNumber number, std::shared_ptr<PageBatch::Bytes> bytes) {
  clock_.push_back(number);
  return cache_[number] = Page{std::move(bytes)};
}

// Evicts by the clock algorithm. Pages that are not yet on the disk stay, so the cache may run over for a while.
std::shared_ptr<PageBatch::Bytes> PageFile::recycle() {
  std::shared_ptr<PageBatch::Bytes> bytes;
  for (int steps = 0; steps < 16 && cache_.size() >= cache_pages_; ++steps) {
    const auto oldest = cache_.find(clock_.front());
    clock_.pop_front();
    Page& page = oldest->second;
    if (std::exchange(page.used, false) || page.dirty || page.writing) {
      clock_.push_back(oldest->first);
    } else {
      bytes = std::move(page.bytes);
      cache_.erase(oldest);
    }
  }
  return bytes ? bytes : std::make_shared_for_overwrite<PageBatch::Bytes>();
}

std::uint32_t PageFile::checksum(PageNumber number, const PageBatch::Bytes& bytes) const {
  return crc32c({bytes.data(), kPagePayload}, seed_ ^ static_cast<std::uint32_t>(number));
}

void PageFile::verify(PageNumber number, const PageBatch::Bytes& bytes) const {
  if (load<std::uint32_t>(bytes.data() + kPagePayload) != checksum(number, bytes)) {
    throw IndexDamaged(fmt::format("{} fails its checksum at byte {}", path_, number * kPageSize));
  }
}

// Mostly by new pages: the last page of each busy queue is always dirty, and writing it sooner gains nothing.
bool PageFile::wants_write() const { return new_pages_ > cache_pages_ / 16 || dirty_.size() >= 2 * cache_pages_; }

PageBatch PageFile::take_dirty() {
  PageBatch batch;
  for (const PageNumber number : dirty_) {
    const auto found = cache_.find(number);
    if (found == cache_.end() || !std::exchange(found->second.dirty, false)) continue;
    found->second.writing = found->second.shared = true;
    batch.pages.emplace_back(number, found->second.bytes);
  }
  dirty_.clear();
  new_pages_ = 0;
  return batch;
}

Status PageFile::write(PageBatch& batch) const {
  std::ranges::sort(batch.pages);
  std::vector<std::string_view> run;
  for (std::size_t i = 0; i < batch.pages.size(); ++i) {
    const auto& [number, bytes] = batch.pages[i];
    store_at(bytes->data() + kPagePayload, checksum(number, *bytes));
    run.emplace_back(bytes->data(), kPageSize);
    if (i + 1 < batch.pages.size() && batch.pages[i + 1].first == number + 1) continue;
    ESCROW_TRY(file_->write((number + 1 - run.size()) * kPageSize, run));
    run.clear();
  }
  return file_->sync();
}

void PageFile::finish_write(const PageBatch& batch, bool succeeded) {
  for (const auto& [number, bytes] : batch.pages) {
    Page& page = cache_.at(number);
    page.writing = page.shared = false;
    if (!succeeded && !std::exchange(page.dirty, true)) dirty_.push_back(number);
  }
}

}  // namespace escrow::store
