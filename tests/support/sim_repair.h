#pragma once

#include "broker/broker.h"
#include "store/repair.h"
#include "support/sim_storage.h"

// `escrow store repair` for a stopped node.
namespace escrow::testing {

inline app::Settings tiny_segments() {
  app::Settings settings = small_segments();
  settings.segment_size = 16 * kKiB;
  settings.max_message_size = 9 * kKiB;
  return settings;
}

inline store::Store& store_of(SimNode& node) { return node.broker().context.store; }
inline TxnId row_of(const SimHalf& half) { return TxnId(static_cast<std::uint64_t>(half.txn)); }

inline store::Folders folders_of(SimDisk& disk) { return {disk.folder("log"), disk.folder("index")}; }

inline Result<store::RepairPlan> plan_repair(SimNode& node) {
  SimDisk scratch;
  return store::plan_repair(folders_of(node.disk), scratch.folder("scratch"), node.now);
}

inline Status carry_out(SimNode& node, const store::RepairPlan& plan) {
  const store::Folders folders = folders_of(node.disk);
  if (!log::unfinished_repair(folders.log)) {
    ESCROW_TRY(log::begin_repair(folders.log, plan.salvage, plan.amendments, "the report"));
  }
  ESCROW_TRY(store::finish_repair(folders));
  return {};
}

inline bool lists(const store::RepairPlan& plan, store::Finding::Subject subject, store::Finding::Fate fate,
                  std::optional<std::uint64_t> number = {}) {
  return std::ranges::any_of(plan.findings, [&](const store::Finding& finding) {
    return finding.subject == subject && finding.fate == fate &&
           (!number || (finding.first <= *number && *number <= finding.last));
  });
}

// Flips a bit of the log, and returns the name of its segment.
inline std::string damage_log(SimDisk& disk, std::uint64_t position) {
  const std::vector<std::string> names = segments_on(disk);
  const std::string& name = std::ranges::upper_bound(names, log::segment_name(LogPosition(position)))[-1];
  disk.flip_bit("log", name, position - log::parse_segment_name(name)->value);
  return name;
}

inline std::map<std::string, std::string> all_files(SimDisk& disk) {
  std::map<std::string, std::string> files;
  for (const std::string folder : {"log", "index"}) {
    for (const std::string& name : files_in(disk, folder, ""))
      files[fmt::format("{}/{}", folder, name)] = disk.read_file(folder, name);
  }
  return files;
}

// Gives a stopped node these files and no others.
inline void replace_files(SimDisk& disk, const std::map<std::string, std::string>& files) {
  for (const std::string folder : {"log", "index"}) {
    for (const std::string& name : files_in(disk, folder, "")) disk.delete_file(folder, name);
  }
  for (const auto& [path, bytes] : files) {
    disk.write_file(path.substr(0, path.find('/')), path.substr(path.find('/') + 1), bytes);
  }
}

}  // namespace escrow::testing
