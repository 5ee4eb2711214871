#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/buffer.h"
#include "base/folder.h"

namespace escrow::testing {

// What a power cut leaves of the changes that were not synced.
enum class Unsynced : std::uint8_t { kRandom, kDropAll, kKeepAll };

// A disk in memory that keeps the promises of base/folder.h and no more. Any thread may use it.
// A file takes its size in space, rounded up to pages, for as long as it has a name or an open handle.
class SimDisk {
 public:
  explicit SimDisk(std::uint64_t capacity = 64 * kGiB);

  // Created on first use, and valid for as long as the disk, through power cuts too.
  Folder& folder(const std::string& name);

  // Each unsynced sector, size change, creation, removal and rename is kept or dropped by itself, and the same seed
  // gives the same outcome. Files that were open fail from now on, and planned failures are forgotten.
  void lose_power(std::uint64_t seed, Unsynced unsynced = Unsynced::kRandom);

  void set_capacity(std::uint64_t bytes);
  [[nodiscard]] std::uint64_t used() const;
  // While cold, `read_cached` always misses.
  void set_cache_cold(bool cold);

  // The `nth` write from now, where 1 is the next, fails and writes nothing.
  void fail_write(std::uint64_t nth = 1, Fault fault = Fault::kIo);
  // The `nth` sync of a file or folder from now fails and makes nothing durable.
  void fail_sync(std::uint64_t nth = 1);
  // After `count` more changes and syncs, all further ones fail. With `lose_power`, this crashes a task at any step.
  void halt_after(std::uint64_t count);
  [[nodiscard]] bool halted() const;  // Whether that has refused anything yet.
  // Cancels those three, and leaves what is unsynced at risk: with `halt_after`, a kill -9 at any step.
  void forget_failures();

  // Of what succeeded, since the disk was made.
  [[nodiscard]] std::uint64_t syncs() const;
  [[nodiscard]] std::uint64_t bytes_written() const;

  // These go behind the back of the code under test: they are durable at once, never fail and are not counted.
  // All but `write_file` abort if the file is missing.
  [[nodiscard]] std::string read_file(const std::string& folder, const std::string& name) const;
  void write_file(const std::string& folder, const std::string& name, std::string_view bytes);
  void flip_bit(const std::string& folder, const std::string& name, std::uint64_t offset, int bit = 0);
  void truncate_file(const std::string& folder, const std::string& name, std::uint64_t size);
  void delete_file(const std::string& folder, const std::string& name);

 private:
  struct State;
  class SimFile;
  class SimFolder;

  std::shared_ptr<State> state_;  // Shared with open files, which may outlive the disk.
};

}  // namespace escrow::testing
