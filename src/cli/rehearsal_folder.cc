#include "cli/rehearsal_folder.h"

#include "base/posix_folder.h"

namespace escrow::cli {
namespace {

// Without a real file it stands for one that would have been created, and is empty.
class RehearsalFile final : public File {
 public:
  RehearsalFile(std::shared_ptr<File> real, std::uint64_t& bytes_written)
      : real_(std::move(real)), bytes_written_(bytes_written) {}

  Result<std::size_t> read(std::uint64_t offset, std::span<char> into) override {
    return real_ ? real_->read(offset, into) : 0;
  }
  Result<std::uint64_t> size() override { return real_ ? real_->size() : 0; }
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
  std::shared_ptr<File> real_;
  std::uint64_t& bytes_written_;
};

}  // namespace

Result<std::shared_ptr<File>> RehearsalFolder::open(const std::string& name, OpenMode mode) {
  auto real = open_posix_file_to_read(path_of(name));
  if (!real && (real.error().fault != Fault::kNotFound || mode == OpenMode::kRead)) return real;
  return {std::make_shared<RehearsalFile>(real ? *real : nullptr, bytes_written_)};
}

Result<std::vector<std::string>> RehearsalFolder::list() { return list_posix_folder(path_); }

}  // namespace escrow::cli
