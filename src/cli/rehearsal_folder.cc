#include "cli/rehearsal_folder.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "base/descriptor.h"

namespace escrow::cli {
namespace {

Error unreadable(const std::string& path, int code) {
  return fail(code == ENOENT ? Fault::kNotFound : Fault::kIo, "cannot read {}: {}", path, std::strerror(code));
}

// Without a descriptor it stands for a file that would have been created, and is empty.
class RehearsalFile final : public File {
 public:
  RehearsalFile(Descriptor file, std::string path, std::uint64_t& bytes_written)
      : file_(std::move(file)), path_(std::move(path)), bytes_written_(bytes_written) {}

  Result<std::size_t> read(std::uint64_t offset, std::span<char> into) override {
    std::size_t done = 0;
    for (ssize_t count = 1; file_ && count > 0 && done < into.size(); done += count) {
      count = ::pread(file_.get(), &into[done], into.size() - done, static_cast<off_t>(offset + done));
      if (count < 0) return unreadable(path_, errno);
    }
    return done;
  }
  Result<std::uint64_t> size() override {
    const off_t end = file_ ? ::lseek(file_.get(), 0, SEEK_END) : 0;
    if (end < 0) return unreadable(path_, errno);
    return static_cast<std::uint64_t>(end);
  }
  bool read_cached(std::uint64_t, std::span<char>) override { return false; }
  void will_read(std::uint64_t, std::uint64_t) override {}

  Status write(std::uint64_t, std::span<const std::string_view> pieces) override {
    for (const std::string_view piece : pieces) bytes_written_ += piece.size();
    return {};
  }
  Status sync() override { return {}; }
  Status allocate(std::uint64_t) override { return {}; }
  Status truncate(std::uint64_t) override { return {}; }

 private:
  Descriptor file_;
  std::string path_;
  std::uint64_t& bytes_written_;
};

}  // namespace

Result<std::shared_ptr<File>> RehearsalFolder::open(const std::string& name, OpenMode mode) {
  const std::string path = path_of(name);
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && (errno != ENOENT || mode == OpenMode::kRead)) return unreadable(path, errno);
  return {std::make_shared<RehearsalFile>(std::move(file), path, bytes_written_)};
}

Result<std::vector<std::string>> RehearsalFolder::list() {
  std::vector<std::string> names;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(path_, error)) names.push_back(entry.path().filename());
  if (error) return unreadable(path_, error.value());
  std::ranges::sort(names);
  return names;
}

}  // namespace escrow::cli
