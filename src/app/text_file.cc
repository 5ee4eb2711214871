#include "app/text_file.h"

#include <cerrno>
#include <fstream>
#include <system_error>

#include "base/buffer.h"

namespace escrow::app {

Result<std::string> read_text_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text(kMiB + 1, '\0');
  file.read(text.data(), std::ssize(text));
  if (file.good()) return fail(Fault::kInvalid, "{} is over 1 MiB, too large for a settings file", path);
  if (!file.eof()) return fail(Fault::kInvalid, "cannot read {}: {}", path, std::generic_category().message(errno));
  return text.substr(0, file.gcount());
}

}  // namespace escrow::app
