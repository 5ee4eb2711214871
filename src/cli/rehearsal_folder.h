#pragma once

#include "base/folder.h"

namespace escrow::cli {

// A real folder that is only ever opened for reading, and in which every change seems to succeed. So the broker's own
// recovery can run on it, and reach the verdict that a start would reach.
class RehearsalFolder final : public Folder {
 public:
  explicit RehearsalFolder(std::string path) : path_(std::move(path)) {}

  // What would have been written. Recovery writes nothing but the torn tail that it sets aside.
  [[nodiscard]] std::uint64_t bytes_written() const { return bytes_written_; }

  Result<std::shared_ptr<File>> open(const std::string& name, OpenMode mode) override;
  Result<std::vector<std::string>> list() override;
  Status remove(const std::string&) override { return {}; }
  Status rename(const std::string&, const std::string&) override { return {}; }
  Status sync() override { return {}; }
  Result<DiskSpace> space() override { return DiskSpace{}; }
  [[nodiscard]] std::string path_of(const std::string& name) const override { return path_ + '/' + name; }

 private:
  std::string path_;
  std::uint64_t bytes_written_ = 0;
};

}  // namespace escrow::cli
