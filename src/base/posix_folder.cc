#include "base/posix_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <filesystem>
#include <system_error>
#include <thread>

#include "base/logging.h"
#include "base/text.h"

namespace escrow {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kFolderMode = 0700;
constexpr mode_t kFileMode = 0600;

Error system_failure(std::string_view action, std::string_view path, int code = errno) {
  Fault fault = Fault::kIo;
  if (code == ENOSPC || code == EDQUOT) fault = Fault::kNoSpace;
  if (code == ENOENT) fault = Fault::kNotFound;
  return fail(fault, "cannot {} {}: {}", action, path, std::generic_category().message(code));
}

template <class Call>
auto uninterrupted(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

// Pauses, and is true, if the cause of a failure is that there are no descriptors. To the broker that is a slow disk,
// where an error would be a broken one.
bool await_descriptor(int code, std::string_view name, bool is_first) {
  if (code != EMFILE && code != ENFILE) return false;
  if (is_first) say::warning("{}; waiting for a descriptor", system_failure("open", name, code).message);
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  return true;
}

Descriptor open_at(int folder, const char* name, int flags) {
  for (bool is_first = true;; is_first = false) {
    Descriptor file(uninterrupted([&] { return ::openat(folder, name, flags | O_CLOEXEC, kFileMode); }));
    if (file || !await_descriptor(errno, name, is_first)) return file;
  }
}

Result<std::vector<std::string>> sorted_names(const fs::path& path, std::error_code& error) {
  std::vector<std::string> names;
  for (fs::directory_iterator entry(path, error); entry != fs::directory_iterator(); entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) return system_failure("list", path.native(), error.value());
  std::ranges::sort(names);
  return names;
}

// What is left of `pieces` once their first `count` bytes are written.
std::span<iovec> unwritten(std::span<iovec> pieces, std::size_t count) {
  while (!pieces.empty() && pieces.front().iov_len <= count) {
    count -= pieces.front().iov_len;
    pieces = pieces.subspan(1);
  }
  if (count != 0)
    pieces.front() = {static_cast<char*>(pieces.front().iov_base) + count, pieces.front().iov_len - count};
  return pieces;
}

class PosixFile final : public File {
 public:
  PosixFile(Descriptor file, std::string path, bool direct)
      : file_(std::move(file)), path_(std::move(path)), direct_(direct) {}

  Result<std::size_t> read(std::uint64_t offset, std::span<char> into) override {
    std::size_t done = 0;
    while (done < into.size()) {
      const ssize_t count = uninterrupted([&] {
        return ::pread(file_.get(), into.data() + done, into.size() - done, static_cast<off_t>(offset + done));
      });
      if (count < 0) return system_failure("read", path_);
      done += count;
      // A direct read that stops inside a page has met the end, and could not go on from there.
      if (count == 0 || (direct_ && done % kPageSize != 0)) break;
    }
    return done;
  }

  bool read_cached(std::uint64_t offset, std::span<char> into) override {
    if (direct_) return false;
    const iovec target{into.data(), into.size()};
    return ::preadv2(file_.get(), &target, 1, static_cast<off_t>(offset), RWF_NOWAIT) == std::ssize(into);
  }

  void will_read(std::uint64_t offset, std::uint64_t size) override {
    // The kernel's own guesses, of up to several megabytes, would queue ahead of the log's syncs.
    if (!hinted_.exchange(true)) ::posix_fadvise(file_.get(), 0, 0, POSIX_FADV_RANDOM);
    // To the kernel a size of 0 means the rest of the file.
    if (size != 0)
      ::posix_fadvise(file_.get(), static_cast<off_t>(offset), static_cast<off_t>(size), POSIX_FADV_WILLNEED);
  }

  Status write(std::uint64_t offset, std::span<const std::string_view> pieces) override {
    thread_local std::vector<iovec> vectors;  // Kept, so that a write allocates nothing.
    vectors.clear();
    for (const std::string_view piece : pieces) {
      if (!piece.empty()) vectors.push_back({const_cast<char*>(piece.data()), piece.size()});
    }
    std::span<iovec> left = vectors;
    while (!left.empty()) {
      const int batch = static_cast<int>(std::min<std::size_t>(left.size(), IOV_MAX));
      const ssize_t count =
          uninterrupted([&] { return ::pwritev(file_.get(), left.data(), batch, static_cast<off_t>(offset)); });
      if (count <= 0) return system_failure("write", path_, count == 0 ? EIO : errno);
      offset += count;
      left = unwritten(left, count);
    }
    return {};
  }

  Status sync() override {
    if (uninterrupted([&] { return ::fdatasync(file_.get()); }) != 0) return system_failure("sync", path_);
    return {};
  }

  Status allocate(std::uint64_t size) override {
    if (size == 0) return {};
    int code = EINTR;
    while (code == EINTR) code = ::posix_fallocate(file_.get(), 0, static_cast<off_t>(size));
    if (code != 0) return system_failure("reserve space for", path_, code);
    return {};
  }

  Status truncate(std::uint64_t size) override {
    if (uninterrupted([&] { return ::ftruncate(file_.get(), static_cast<off_t>(size)); }) != 0) {
      return system_failure("truncate", path_);
    }
    return {};
  }

  Result<std::uint64_t> size() override {
    struct stat status{};
    if (::fstat(file_.get(), &status) != 0) return system_failure("measure", path_);
    return static_cast<std::uint64_t>(status.st_size);
  }

 private:
  Descriptor file_;
  std::string path_;
  bool direct_;
  std::atomic<bool> hinted_ = false;
};

class PosixFolder final : public Folder {
 public:
  PosixFolder(Descriptor folder, fs::path path) : folder_(std::move(folder)), path_(std::move(path)) {}

  Result<std::shared_ptr<File>> open(const std::string& name, OpenMode mode) override {
    std::string path = path_of(name);
    Descriptor file = open_at(folder_.get(), name.c_str(), mode == OpenMode::kRead ? O_RDONLY : O_RDWR | O_CREAT);
    if (!file) return system_failure("open", path);
    // A file system that refuses O_DIRECT gets buffered writes, which `sync` makes just as durable.
    const bool direct = mode == OpenMode::kDirect && ::fcntl(file.get(), F_SETFL, O_DIRECT) == 0;
    return {std::make_shared<PosixFile>(std::move(file), std::move(path), direct)};
  }

  Result<std::vector<std::string>> list() override {
    for (bool is_first = true;; is_first = false) {
      std::error_code error;
      auto names = sorted_names(path_, error);
      if (!await_descriptor(error.value(), path_.native(), is_first)) return names;
    }
  }

  Status remove(const std::string& name) override {
    const std::string path = path_of(name);
    if (::unlinkat(folder_.get(), name.c_str(), 0) != 0 && errno != ENOENT) return system_failure("remove", path);
    return {};
  }

  Status rename(const std::string& from, const std::string& to) override {
    const std::string path = path_of(from);
    if (::renameat(folder_.get(), from.c_str(), folder_.get(), to.c_str()) != 0) return system_failure("rename", path);
    return {};
  }

  Status sync() override {
    if (uninterrupted([&] { return ::fsync(folder_.get()); }) != 0) return system_failure("sync", path_.native());
    return {};
  }

  Result<DiskSpace> space() override {
    struct statvfs status{};
    if (::fstatvfs(folder_.get(), &status) != 0) return system_failure("measure the disk of", path_.native());
    return DiskSpace{.total = status.f_blocks * status.f_frsize, .available = status.f_bavail * status.f_frsize};
  }

  [[nodiscard]] std::string path_of(const std::string& name) const override { return path_ / name; }

 private:
  Descriptor folder_;
  fs::path path_;
};

Result<Descriptor> open_folder(const fs::path& path) {
  Descriptor folder = open_at(AT_FDCWD, path.c_str(), O_RDONLY | O_DIRECTORY);
  if (!folder) return system_failure("open the folder", path.native());
  return folder;
}

// A new folder's name is durable only once its parent is synced.
Status create_folders(const fs::path& path) {
  fs::path reached;
  for (const fs::path& part : path) {
    const fs::path parent = reached.empty() ? "." : reached;
    reached /= part;
    if (::access(reached.c_str(), F_OK) == 0) continue;
    if (::mkdir(reached.c_str(), kFolderMode) != 0 && errno != EEXIST) {
      return system_failure("create the folder", path.native());
    }
    Result<Descriptor> opened = open_folder(parent);
    ESCROW_TRY(opened);
    ESCROW_TRY(PosixFolder(std::move(*opened), parent).sync());
  }
  return {};
}

Result<Descriptor> open_writable_folder(const fs::path& path) {
  ESCROW_TRY(create_folders(path));
  Result<Descriptor> folder = open_folder(path);
  if (folder && ::access(path.c_str(), W_OK | X_OK) != 0) return system_failure("write to the folder", path.native());
  return folder;
}

std::string holder_of(const Descriptor& lock) {
  std::array<char, 16> text{};
  const ssize_t count = std::max<ssize_t>(::pread(lock.get(), text.data(), text.size(), 0), 0);
  // The holder writes its pid just after it takes the lock, so the file can still be empty.
  const std::optional<int> pid = parse_integer<int>({text.data(), static_cast<std::size_t>(count)});
  return pid ? fmt::format("another process (pid {})", *pid) : "another process";
}

}  // namespace

Result<std::unique_ptr<Folder>> open_posix_folder(const std::string& path) {
  Result<Descriptor> folder = open_writable_folder(path);
  ESCROW_TRY(folder);
  return {std::make_unique<PosixFolder>(std::move(*folder), path)};
}

Result<std::shared_ptr<File>> open_posix_file_to_read(const std::string& path) {
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return system_failure("read", path);
  return {std::make_shared<PosixFile>(std::move(file), path, false)};
}

Result<std::vector<std::string>> list_posix_folder(const std::string& path) {
  std::error_code error;
  return sorted_names(path, error);
}

Result<FolderLock> FolderLock::take(const std::string& path) {
  const Result<Descriptor> folder = open_writable_folder(path);
  ESCROW_TRY(folder);
  const std::string lock_path = fs::path(path) / "lock";
  Descriptor lock = open_at(folder->get(), "lock", O_RDWR | O_CREAT);
  if (!lock) return system_failure("open", lock_path);
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return system_failure("lock", lock_path);
    return fail(Fault::kConflict, "the folder {} is in use by {}", path, holder_of(lock));
  }
  // The pid only improves a message, so a full disk must not stop the start that would free it.
  const std::string pid = std::to_string(::getpid());
  if (::ftruncate(lock.get(), 0) != 0 || (::pwrite(lock.get(), pid.data(), pid.size(), 0) < 0)) {
    if (Error error = system_failure("write", lock_path); error.fault != Fault::kNoSpace) return error;
  }
  return FolderLock(std::move(lock));
}

}  // namespace escrow
