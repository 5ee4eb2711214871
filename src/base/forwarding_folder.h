#pragma once

#include "base/folder.h"

namespace escrow {

// Passes every call to another file. Derive from it to change a few of them.
class ForwardingFile : public File {
 public:
  explicit ForwardingFile(std::shared_ptr<File> inner) : inner_(std::move(inner)) {}

  Result<std::size_t> read(std::uint64_t offset, std::span<char> into) override { return inner_->read(offset, into); }
  bool read_cached(std::uint64_t offset, std::span<char> into) override { return inner_->read_cached(offset, into); }
  void will_read(std::uint64_t offset, std::uint64_t size) override { inner_->will_read(offset, size); }
  Status write(std::uint64_t offset, std::span<const std::string_view> pieces) override {
    return inner_->write(offset, pieces);
  }
  Status sync() override { return inner_->sync(); }
  Status allocate(std::uint64_t size) override { return inner_->allocate(size); }
  Status truncate(std::uint64_t size) override { return inner_->truncate(size); }
  Result<std::uint64_t> size() override { return inner_->size(); }

 private:
  std::shared_ptr<File> inner_;
};

// The same for a folder.
class ForwardingFolder : public Folder {
 public:
  explicit ForwardingFolder(Folder& inner) : inner_(inner) {}

  Result<std::shared_ptr<File>> open(const std::string& name, OpenMode mode) override {
    return inner_.open(name, mode);
  }
  Result<std::vector<std::string>> list() override { return inner_.list(); }
  Status remove(const std::string& name) override { return inner_.remove(name); }
  Status rename(const std::string& from, const std::string& to) override { return inner_.rename(from, to); }
  Status sync() override { return inner_.sync(); }
  Result<DiskSpace> space() override { return inner_.space(); }
  [[nodiscard]] std::string path_of(const std::string& name) const override { return inner_.path_of(name); }

 private:
  Folder& inner_;
};

}  // namespace escrow
