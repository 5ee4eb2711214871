#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "base/result.h"

namespace escrow::testing {

// A new folder on the real disk, removed with its contents at the end of the test.
class TempFolder {
 public:
  TempFolder() { ESCROW_CHECK(::mkdtemp(path_.data()) != nullptr); }
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string path_of(std::string_view name) const { return std::filesystem::path(path_) / name; }

  void write(std::string_view name, std::string_view bytes) const {
    std::ofstream(path_of(name), std::ios::binary) << bytes;
  }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "escrow-test-XXXXXX";
};

}  // namespace escrow::testing
