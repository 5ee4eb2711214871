#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <deque>
#include <memory>
#include <stdexcept>
#include <vector>

#include "base/folder.h"
#include "base/ids.h"

namespace escrow::store {

// An index page is not what was written. Whoever owns the store must open it again with `Options::rebuild`.
// It is an exception because it can surface under any look-up, and none can go on without the page.
class IndexDamaged : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

using PageNumber = std::uint64_t;
using ExtentSlot = std::uint32_t;

constexpr std::size_t kPagePayload = kPageSize - sizeof(std::uint32_t);  // The rest is a CRC32C.
constexpr std::size_t kExtentPages = 16;

// Pages on their way to the disk. The core thread copies such a page before it changes it again.
struct PageBatch {
  using Bytes = std::array<char, kPageSize>;
  std::vector<std::pair<PageNumber, std::shared_ptr<Bytes>>> pages;
};

// The one file that holds every index, and its cache. One file means one descriptor and one sync per checkpoint,
// however many queues there are.
//
// Owned by the core thread, except for `write` and `warm`.
class PageFile {
 public:
  PageFile(std::shared_ptr<File> file, std::string path, std::uint32_t seed, std::size_t cache_pages)
      : file_(std::move(file)), path_(std::move(path)), seed_(seed), cache_pages_(cache_pages) {}

  [[nodiscard]] ExtentSlot allocate_extent();
  void free_extent(ExtentSlot slot);

  // These two wait for the disk unless the page `is_warm`. The pointer is valid until the next call.
  const char* read(PageNumber number) { return fetch(number).bytes->data(); }
  char* change(PageNumber number, bool is_new);

  [[nodiscard]] bool is_warm(PageNumber number);
  // Brings pages into the kernel's cache.
  void warm(const std::vector<PageNumber>& numbers) const;

  [[nodiscard]] bool wants_write() const;
  [[nodiscard]] std::size_t dirty_pages() const { return dirty_.size(); }
  // One batch at a time: take it, write it once the log is durable up to now, and report back.
  PageBatch take_dirty();
  Status write(PageBatch& batch) const;
  void finish_write(const PageBatch& batch, bool succeeded);

  // The last checkpoint may still use a freed extent. So one is reused only after the next has been written.
  void begin_checkpoint();
  void finish_checkpoint();

  [[nodiscard]] std::uint64_t size() const { return std::uint64_t{slots_} * kExtentPages * kPageSize; }

  static void fields(auto& self, auto& io) { io(self.slots_, self.free_, self.freeing_); }

 private:
  struct Page {
    std::shared_ptr<PageBatch::Bytes> bytes;
    bool dirty = false;
    bool writing = false;
    bool shared = false;  // With the batch being written.
    bool used = true;
  };

  Page& fetch(PageNumber number);
  Page& install(PageNumber number, std::shared_ptr<PageBatch::Bytes> bytes);
  std::shared_ptr<PageBatch::Bytes> recycle();
  void verify(PageNumber number, const PageBatch::Bytes& bytes) const;
  [[nodiscard]] std::uint32_t checksum(PageNumber number, const PageBatch::Bytes& bytes) const;

  const std::shared_ptr<File> file_;
  const std::string path_;
  const std::uint32_t seed_;
  const std::size_t cache_pages_;

  ExtentSlot slots_ = 0;
  std::vector<ExtentSlot> free_;
  std::vector<ExtentSlot> freeing_;  // Free as of the checkpoint being written.
  std::vector<ExtentSlot> freed_;    // Since then.

  absl::flat_hash_map<PageNumber, Page> cache_;
  std::deque<PageNumber> clock_;  // Candidates for eviction, oldest first.
  std::vector<PageNumber> dirty_;
  std::size_t new_pages_ = 0;
};

}  // namespace escrow::store
