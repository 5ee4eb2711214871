#include "cli/data_folder.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <filesystem>

#include "base/posix_folder.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/rehearsal_folder.h"
#include "cluster/papers.h"
#include "log/format.h"

namespace escrow::cli {
namespace {

bool names_shard(std::string_view name) {
  constexpr std::string_view kPrefix = "shard-";
  return name.starts_with(kPrefix) && parse_integer<std::size_t>(name.substr(kPrefix.size()));
}

// Empty if it is missing.
Result<std::vector<std::string>> names_in(const std::string& path) {
  auto names = list_posix_folder(path);
  if (!names && names.error().fault == Fault::kNotFound) return std::vector<std::string>();
  return names;
}

}  // namespace

Result<bool> holds_log(const std::string& path) {
  const auto names = names_in(path + "/log");
  ESCROW_TRY(names);
  // An interrupted repair may have put its only segment aside.
  return std::ranges::any_of(
      *names, [](const std::string& name) { return log::parse_segment_name(name) || name == log::kUnfinishedRepair; });
}

Status check_holds_log(const std::string& path) {
  const auto held = holds_log(path);
  ESCROW_TRY(held);
  if (*held) return {};
  return fail(Fault::kNotFound, "{} holds no log; give the folder that --data-dir named", path);
}

Result<std::vector<std::string>> further_shards(const std::string& path) {
  const auto names = names_in(path);
  ESCROW_TRY(names);
  std::vector<std::string> shards;
  for (const std::string& name : *names) {
    if (!names_shard(name)) continue;
    const auto held = holds_log(fmt::format("{}/{}", path, name));
    ESCROW_TRY(held);
    if (*held) shards.push_back(name);
  }
  return shards;
}

Status mention_further_shards(const std::string& path) {
  const auto shards = further_shards(path);
  ESCROW_TRY(shards);
  for (const std::string& name : *shards) {
    print_note(fmt::format("{}/{} holds another shard's log; run the command on that folder too.", path, name));
  }
  return {};
}

Result<Descriptor> share_lock(const std::string& path) {
  Descriptor lock(::open((path + "/lock").c_str(), O_RDONLY | O_CLOEXEC));
  if (!lock || ::flock(lock.get(), LOCK_SH | LOCK_NB) == 0) return lock;
  return fail(Fault::kConflict, "a broker is using {}; stop it first, or ask it with `escrow doctor`", path);
}

Result<Descriptor> share_nodes_lock(const std::string& path) {
  std::error_code error;
  // Not resolved, since a shard's folder may be a link to another disk.
  const auto folder = (std::filesystem::absolute(path, error) / "").lexically_normal().parent_path();
  if (!names_shard(folder.filename().string())) return Descriptor(-1);
  return share_lock(folder.parent_path());
}

Result<LogPosition> joined_at(const std::string& path) {
  RehearsalFolder folder(path + "/log");
  const auto papers = cluster::Papers::read(folder);
  if (!papers && papers.error().fault == Fault::kNotFound) return LogPosition();
  ESCROW_TRY(papers);
  if (papers->describe_the_log()) return papers->start;
  return fail(Fault::kConflict, "the replica in {} is cutting back its log; let its node run, then try again", path);
}

}  // namespace escrow::cli
