#include "app/data_folder.h"

#include "base/posix_folder.h"
#include "log/version.h"

namespace escrow::app {

Result<DataFolder> DataFolder::open(const std::string& path) {
  auto log = open_posix_folder(path + "/log");
  ESCROW_TRY(log);
  ESCROW_TRY(log::check_version(**log));
  auto index = open_posix_folder(path + "/index");
  ESCROW_TRY(index);
  const auto space = (*log)->space();
  ESCROW_TRY(space);
  return DataFolder{std::move(*log), std::move(*index), space->total};
}

}  // namespace escrow::app
