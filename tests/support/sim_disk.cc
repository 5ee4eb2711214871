#include "support/sim_disk.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <vector>

#include "support/sim_contents.h"

namespace escrow::testing {
namespace {

using Lock = std::lock_guard<std::mutex>;

struct Inode {
  SimContents contents;
  int users = 0;  // Its name and its live handles.
};

using Entries = std::map<std::string, std::shared_ptr<Inode>>;

// A creation has no `from` and a removal no `to`. A rename has both, and is atomic.
struct NameChange {
  std::string from;
  std::string to;
  std::shared_ptr<Inode> inode;

  void apply(Entries& entries) const {
    if (const auto old = entries.find(from); old != entries.end() && old->second == inode) entries.erase(old);
    if (!to.empty()) entries[to] = inode;
  }
};

struct Directory {
  Entries entries;
  Entries durable;
  std::vector<NameChange> unsynced;

  [[nodiscard]] std::shared_ptr<Inode> find(const std::string& name) const {
    const auto found = entries.find(name);
    return found == entries.end() ? nullptr : found->second;
  }

  void change(NameChange change) {
    if (const auto replaced = find(change.to)) --replaced->users;
    change.inode->users += int{change.from.empty()} - int{change.to.empty()};
    change.apply(entries);
    unsynced.push_back(std::move(change));
  }

  void sync() {
    durable = entries;
    unsynced.clear();
  }

  // Makes the changes to one name durable, and no others.
  void sync_name(const std::string& name) {
    durable.erase(name);
    if (const auto inode = find(name)) durable[name] = inode;
    for (NameChange& change : unsynced) {
      if (change.from == name) change.from.clear();
      if (change.to == name) change.to.clear();
    }
  }

  void lose_power(const PickVersion& pick) {
    for (const NameChange& change : unsynced) {
      if (pick(2) == 1) change.apply(durable);
    }
    entries = durable;
    unsynced.clear();
    for (const auto& [name, inode] : entries) {
      inode->contents.lose_power(pick);
      ++inode->users;
    }
  }
};

std::uint64_t whole_pages(std::uint64_t size) { return (size + kPageSize - 1) / kPageSize * kPageSize; }

// True when the call that a countdown was set for has come.
bool strikes(std::uint64_t& countdown) { return countdown != 0 && --countdown == 0; }

}  // namespace

struct SimDisk::State {
  struct Failures {
    std::uint64_t write_in = 0;
    Fault write_fault = Fault::kIo;
    std::uint64_t sync_in = 0;
    std::optional<std::uint64_t> changes_left;
    bool halted = false;
  };

  std::mutex mutex;  // Guards everything here, and all that it leads to.
  std::map<std::string, Directory> directories;
  std::map<std::string, std::unique_ptr<Folder>> folders;
  std::vector<std::weak_ptr<Inode>> inodes;
  std::uint64_t boot = 0;  // Counts power cuts.
  std::uint64_t capacity = 0;
  bool cache_cold = false;
  Failures failures;
  std::uint64_t syncs = 0;
  std::uint64_t bytes_written = 0;

  std::shared_ptr<Inode> create(Directory& directory, const std::string& name) {
    std::erase_if(inodes, [](const auto& inode) { return inode.expired(); });
    auto inode = std::make_shared<Inode>();
    inodes.push_back(inode);
    directory.change({.to = name, .inode = inode});
    return inode;
  }

  std::shared_ptr<Inode> existing(const std::string& folder, const std::string& name) {
    std::shared_ptr<Inode> inode = directories[folder].find(name);
    ESCROW_CHECK(inode != nullptr);
    return inode;
  }

  [[nodiscard]] std::uint64_t used() const {
    std::uint64_t total = 0;
    for (const auto& weak : inodes) {
      if (const auto inode = weak.lock(); inode && inode->users > 0) total += whole_pages(inode->contents.size());
    }
    return total;
  }

  [[nodiscard]] std::uint64_t available() const { return capacity - std::min(capacity, used()); }

  Status begin_change(std::string_view path) {
    if (!failures.changes_left) return {};
    failures.halted = *failures.changes_left == 0;
    if (failures.halted) return fail(Fault::kIo, "cannot change {}: the disk has halted", path);
    --*failures.changes_left;
    return {};
  }

  Status begin_sync(std::string_view path) {
    ESCROW_TRY(begin_change(path));
    if (strikes(failures.sync_in)) return fail(Fault::kIo, "cannot sync {}: injected failure", path);
    ++syncs;
    return {};
  }
};

class SimDisk::SimFile final : public File {
 public:
  // The caller holds the lock.
  SimFile(std::shared_ptr<State> disk, std::shared_ptr<Inode> inode, std::string path, OpenMode mode)
      : disk_(std::move(disk)), inode_(std::move(inode)), path_(std::move(path)), mode_(mode), boot_(disk_->boot) {
    ++inode_->users;
  }

  ~SimFile() override {
    const Lock lock(disk_->mutex);
    if (boot_ == disk_->boot) --inode_->users;
  }

  Result<std::size_t> read(std::uint64_t offset, std::span<char> into) override {
    const Lock lock(disk_->mutex);
    check_alignment(offset, {into.data(), into.size()});
    ESCROW_TRY(alive());
    return inode_->contents.read(offset, into);
  }

  bool read_cached(std::uint64_t offset, std::span<char> into) override {
    const Lock lock(disk_->mutex);
    if (!alive() || disk_->cache_cold || mode_ == OpenMode::kDirect) return false;
    return inode_->contents.read(offset, into) == into.size();
  }

  void will_read(std::uint64_t /*offset*/, std::uint64_t /*size*/) override {}

  Status write(std::uint64_t offset, std::span<const std::string_view> pieces) override {
    const Lock lock(disk_->mutex);
    ESCROW_TRY(begin_change());
    if (strikes(disk_->failures.write_in)) {
      return fail(disk_->failures.write_fault, "cannot write {}: injected failure", path_);
    }
    for (const std::string_view piece : pieces) {
      if (piece.empty()) continue;
      check_alignment(offset, piece);
      // Like a real disk, a full one takes what fits before it fails.
      const std::uint64_t end = reachable(offset + piece.size());
      const std::string_view fitting = piece.substr(0, end - std::min(end, offset));
      inode_->contents.write(offset, fitting);
      disk_->bytes_written += fitting.size();
      if (fitting.size() < piece.size()) return no_space();
      offset = end;
    }
    return {};
  }

  Status sync() override {
    const Lock lock(disk_->mutex);
    ESCROW_TRY(alive());
    ESCROW_TRY(disk_->begin_sync(path_));
    inode_->contents.sync();
    return {};
  }

  Status allocate(std::uint64_t size) override {
    const Lock lock(disk_->mutex);
    return resize(std::max(size, inode_->contents.size()));
  }

  Status truncate(std::uint64_t size) override {
    const Lock lock(disk_->mutex);
    return resize(size);
  }

  Result<std::uint64_t> size() override {
    const Lock lock(disk_->mutex);
    ESCROW_TRY(alive());
    return inode_->contents.size();
  }

 private:
  Status alive() const {
    if (boot_ != disk_->boot) return fail(Fault::kIo, "{} was opened before the power cut", path_);
    return {};
  }

  Status begin_change() {
    ESCROW_TRY(alive());
    if (mode_ == OpenMode::kRead) return fail(Fault::kIo, "{} is open only for reading", path_);
    return disk_->begin_change(path_);
  }

  void check_alignment(std::uint64_t offset, std::string_view bytes) const {
    if (mode_ != OpenMode::kDirect) return;
    ESCROW_CHECK((offset | bytes.size() | reinterpret_cast<std::uintptr_t>(bytes.data())) % kPageSize == 0);
  }

  // How near to `size` the free space lets the file grow.
  [[nodiscard]] std::uint64_t reachable(std::uint64_t size) const {
    const std::uint64_t held = whole_pages(inode_->contents.size());
    return size <= held ? size : std::min(size, held + (disk_->available() / kPageSize * kPageSize));
  }

  Status resize(std::uint64_t size) {
    ESCROW_TRY(begin_change());
    if (reachable(size) < size) return no_space();
    inode_->contents.resize(size);
    return {};
  }

  [[nodiscard]] Error no_space() const {
    return fail(Fault::kNoSpace, "cannot grow {}: No space left on device", path_);
  }

  std::shared_ptr<State> disk_;
  std::shared_ptr<Inode> inode_;
  std::string path_;
  OpenMode mode_;
  std::uint64_t boot_;
};

class SimDisk::SimFolder final : public Folder {
 public:
  // The caller holds the lock.
  SimFolder(const std::shared_ptr<State>& disk, const std::string& name)
      : disk_(*disk), for_files_(disk), directory_(disk->directories[name]), name_(name) {}

  Result<std::shared_ptr<File>> open(const std::string& name, OpenMode mode) override {
    const Lock lock(disk_.mutex);
    std::shared_ptr<Inode> inode = directory_.find(name);
    if (!inode) {
      if (mode == OpenMode::kRead) return missing(name);
      ESCROW_TRY(disk_.begin_change(path_of(name)));
      inode = disk_.create(directory_, name);
    }
    return {std::make_shared<SimFile>(for_files_.lock(), inode, path_of(name), mode)};
  }

  Result<std::vector<std::string>> list() override {
    const Lock lock(disk_.mutex);
    std::vector<std::string> names;
    names.reserve(directory_.entries.size());
    for (const auto& [name, inode] : directory_.entries) names.push_back(name);
    return names;
  }

  Status remove(const std::string& name) override {
    const Lock lock(disk_.mutex);
    ESCROW_TRY(disk_.begin_change(path_of(name)));
    if (const auto inode = directory_.find(name)) directory_.change({.from = name, .inode = inode});
    return {};
  }

  Status rename(const std::string& from, const std::string& to) override {
    const Lock lock(disk_.mutex);
    ESCROW_TRY(disk_.begin_change(path_of(from)));
    const std::shared_ptr<Inode> inode = directory_.find(from);
    if (!inode) return missing(from);
    if (from != to) directory_.change({.from = from, .to = to, .inode = inode});
    return {};
  }

  Status sync() override {
    const Lock lock(disk_.mutex);
    ESCROW_TRY(disk_.begin_sync(name_));
    directory_.sync();
    return {};
  }

  Result<DiskSpace> space() override {
    const Lock lock(disk_.mutex);
    return DiskSpace{.total = disk_.capacity, .available = disk_.available()};
  }

  [[nodiscard]] std::string path_of(const std::string& name) const override { return name_ + "/" + name; }

 private:
  [[nodiscard]] Error missing(const std::string& name) const {
    return fail(Fault::kNotFound, "cannot open {}: No such file or directory", path_of(name));
  }

  State& disk_;  // Owns this folder.
  std::weak_ptr<State> for_files_;
  Directory& directory_;
  std::string name_;
};

SimDisk::SimDisk(std::uint64_t capacity) : state_(std::make_shared<State>()) { state_->capacity = capacity; }

Folder& SimDisk::folder(const std::string& name) {
  const Lock lock(state_->mutex);
  std::unique_ptr<Folder>& folder = state_->folders[name];
  if (!folder) folder = std::make_unique<SimFolder>(state_, name);
  return *folder;
}

void SimDisk::lose_power(std::uint64_t seed, Unsynced unsynced) {
  std::mt19937_64 random(seed);
  const PickVersion pick = [&](std::size_t count) -> std::size_t {
    if (count == 1 || unsynced == Unsynced::kDropAll) return 0;
    // The newest wins half of the time, however many versions came before it.
    return unsynced == Unsynced::kKeepAll || random() % 2 == 0 ? count - 1 : random() % (count - 1);
  };
  const Lock lock(state_->mutex);
  ++state_->boot;
  state_->failures = {};
  for (const auto& weak : state_->inodes) {
    if (const auto inode = weak.lock()) inode->users = 0;
  }
  for (auto& [name, directory] : state_->directories) directory.lose_power(pick);
}

void SimDisk::set_capacity(std::uint64_t bytes) {
  const Lock lock(state_->mutex);
  state_->capacity = bytes;
}

std::uint64_t SimDisk::used() const {
  const Lock lock(state_->mutex);
  return state_->used();
}

void SimDisk::set_cache_cold(bool cold) {
  const Lock lock(state_->mutex);
  state_->cache_cold = cold;
}

void SimDisk::fail_write(std::uint64_t nth, Fault fault) {
  const Lock lock(state_->mutex);
  state_->failures.write_in = nth;
  state_->failures.write_fault = fault;
}

void SimDisk::fail_sync(std::uint64_t nth) {
  const Lock lock(state_->mutex);
  state_->failures.sync_in = nth;
}

void SimDisk::halt_after(std::uint64_t count) {
  const Lock lock(state_->mutex);
  state_->failures.changes_left = count;
}

bool SimDisk::halted() const {
  const Lock lock(state_->mutex);
  return state_->failures.halted;
}

void SimDisk::forget_failures() {
  const Lock lock(state_->mutex);
  state_->failures = {};
}

std::uint64_t SimDisk::syncs() const {
  const Lock lock(state_->mutex);
  return state_->syncs;
}

std::uint64_t SimDisk::bytes_written() const {
  const Lock lock(state_->mutex);
  return state_->bytes_written;
}

std::string SimDisk::read_file(const std::string& folder, const std::string& name) const {
  const Lock lock(state_->mutex);
  const SimContents& contents = state_->existing(folder, name)->contents;
  std::string bytes(contents.size(), '\0');
  bytes.resize(contents.read(0, bytes));
  return bytes;
}

void SimDisk::write_file(const std::string& folder, const std::string& name, std::string_view bytes) {
  const Lock lock(state_->mutex);
  Directory& directory = state_->directories[folder];
  if (!directory.find(name)) state_->create(directory, name);
  SimContents& contents = directory.find(name)->contents;
  contents.resize(bytes.size());
  contents.write(0, bytes);
  contents.sync();
  directory.sync_name(name);
}

void SimDisk::flip_bit(const std::string& folder, const std::string& name, std::uint64_t offset, int bit) {
  const Lock lock(state_->mutex);
  SimContents& contents = state_->existing(folder, name)->contents;
  ESCROW_CHECK(offset < contents.size());
  contents.flip_bit(offset, bit);
}

void SimDisk::truncate_file(const std::string& folder, const std::string& name, std::uint64_t size) {
  const Lock lock(state_->mutex);
  SimContents& contents = state_->existing(folder, name)->contents;
  contents.resize(size);
  contents.sync();
}

void SimDisk::delete_file(const std::string& folder, const std::string& name) {
  const Lock lock(state_->mutex);
  Directory& directory = state_->directories[folder];
  directory.change({.from = name, .inode = state_->existing(folder, name)});
  directory.sync_name(name);
}

}  // namespace escrow::testing
