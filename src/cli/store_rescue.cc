#include "cli/store_rescue.h"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <deque>
#include <filesystem>

#include "base/posix_folder.h"
#include "cli/data_folder.h"
#include "cli/output.h"
#include "cli/rehearsal_folder.h"
#include "store/backup.h"
#include "store/repair.h"

namespace escrow::cli {
namespace {

using store::Finding;

// In $TMPDIR, so that a dry run leaves the data folder alone.
Result<store::RepairPlan> plan_in_scratch_folder(const std::string& path) {
  std::error_code error;
  std::string scratch_path = std::filesystem::temp_directory_path(error) / "escrow-repair-XXXXXX";
  if (error || ::mkdtemp(scratch_path.data()) == nullptr) {
    return fail(Fault::kIo, "cannot create the folder {}; set TMPDIR", scratch_path);
  }
  const auto scratch = open_posix_folder(scratch_path);
  ESCROW_TRY(scratch);
  RehearsalFolder log(path + "/log");
  RehearsalFolder index(path + "/index");
  auto plan = store::plan_repair({log, index}, **scratch, SystemClock().now());
  std::filesystem::remove_all(scratch_path, error);
  return plan;
}

Json describe_finding(const Finding& finding, std::uint32_t identity) {
  constexpr std::array kSubjects{"bytes", "topic", "group", "messages", "transactions", "timers"};
  constexpr std::array kFates{"lost", "restored", "parked", "inDoubt"};
  const auto number = [&](std::uint64_t value) -> Json {
    if (finding.subject == Finding::Subject::kGroup) return {};
    if (finding.subject == Finding::Subject::kTransactions) return fmt::format("{:08X}{:016X}", identity, value);
    return value;
  };
  return {{"fate", kFates.at(static_cast<std::size_t>(finding.fate))},
          {"what", kSubjects.at(static_cast<std::size_t>(finding.subject))},
          {"of", finding.name.empty() ? Json() : Json(finding.name)},
          {"queue", finding.subject == Finding::Subject::kMessages ? Json(finding.queue) : Json()},
          {"first", number(finding.first)},
          {"last", number(finding.last)},
          {"remark", finding.remark.empty() ? Json() : Json(finding.remark)}};
}

Json describe_findings(const store::RepairPlan& plan) {
  const std::uint32_t identity = store::identity_of(plan.salvage.survey.salt);
  Json findings = Json::array();
  for (const Finding& finding : plan.findings) findings.push_back(describe_finding(finding, identity));
  return findings;
}

void print_losses(const Json& findings) {
  Table table({{"FATE", "/fate"},
               {"WHAT", "/what"},
               {"OF", "/of"},
               {"QUEUE", "/queue"},
               {"FIRST", "/first"},
               {"LAST", "/last"},
               {"REMARK", "/remark"}});
  for (const Json& finding : findings) table.add(finding);
  table.print();
}

void print_repair(const Json& answer) {
  const Json& findings = answer.at("findings");
  if (findings.empty()) return print_line("The log is sound: there is nothing to repair.");
  if (answer.at("report").is_null()) return print_line("Nothing was changed.");
  print_line(fmt::format("The log is repaired. This list is in {}, and the old segments lie beside it.",
                         as_text(answer.at("report"))));
  print_line("Restart the consumers with the broker, since a queue may now end before their offsets.");
  if (std::ranges::any_of(findings, [](const Json& finding) { return finding.at("fate") == "parked"; })) {
    print_line("Settle the parked transactions with `escrow txn commit` or `escrow txn rollback`.");
  }
}

// Begins the repair that `plan` describes, or without one goes on with an interrupted one. Returns the report's path.
Result<std::string> carry_out(const std::string& path, const store::RepairPlan* plan, const Json& findings) {
  const auto log = open_posix_folder(path + "/log");
  ESCROW_TRY(log);
  const auto index = open_posix_folder(path + "/index");
  ESCROW_TRY(index);
  if (plan != nullptr) {
    std::string report;
    for (const Json& finding : findings) report += json_text(finding) + '\n';
    ESCROW_TRY(log::begin_repair(**log, plan->salvage, plan->amendments, report));
  }
  const auto report = store::finish_repair({**log, **index});
  ESCROW_TRY(report);
  return (*log)->path_of(*report);
}

Json findings_in(std::string_view report) {
  Json findings = Json::array();
  for (std::size_t end = 0; (end = report.find('\n')) != std::string_view::npos; report.remove_prefix(end + 1)) {
    if (Json finding = Json::parse(report.substr(0, end), nullptr, false); finding.contains("fate")) {
      findings.push_back(std::move(finding));
    }
  }
  return findings;
}

Result<Json> repair_locked_folder(const Arguments& arguments, const std::string& path) {
  RehearsalFolder log(path + "/log");
  const auto unfinished = log::unfinished_repair(log);
  if (!unfinished && unfinished.error().fault != Fault::kNotFound) return unfinished.error();
  const auto plan = unfinished ? Result<store::RepairPlan>() : plan_in_scratch_folder(path);
  ESCROW_TRY(plan);
  Json answer = {{"findings", unfinished ? findings_in(*unfinished) : describe_findings(*plan)}, {"report", nullptr}};
  if (!arguments.has("--json")) print_losses(answer.at("findings"));
  if (arguments.has("--dry-run") || (!unfinished && plan->findings.empty())) return answer;

  std::fflush(stdout);
  ESCROW_TRY(confirm(arguments, unfinished ? fmt::format("finish the interrupted repair of {}", path)
                                           : fmt::format("repair {}, and give up what is lost", path)));
  const auto report = carry_out(path, unfinished ? nullptr : &*plan, answer.at("findings"));
  ESCROW_TRY(report);
  answer["report"] = *report;
  return answer;
}

// Its bytes must stay those of its peers.
Status check_is_no_replica(const std::string& path) {
  const std::string papers = fmt::format("{}/log/{}", path, log::kReplicaFile);
  if (std::error_code error; !std::filesystem::exists(papers, error)) return {};
  return fail(Fault::kConflict,
              "{} is a replica, which mends itself from its peers once its node runs. If no peer with this shard is "
              "left, delete {} to make it a single node's folder, repair that, and found a new cluster from it",
              path, papers);
}

// New segments belong to whoever makes them, and only their owner may open them.
Status check_is_owner(const std::string& path) {
  struct stat folder{};
  if (::stat((path + "/log").c_str(), &folder) != 0 || folder.st_uid == ::geteuid()) return {};
  const passwd* owner = ::getpwuid(folder.st_uid);
  const std::string user = owner != nullptr ? owner->pw_name : fmt::format("'#{}'", folder.st_uid);
  return fail(
      Fault::kForbidden,
      "{0} belongs to {1}, whose broker could not open the new files; run `sudo -u {1} escrow store repair {0}`", path,
      user);
}

void print_backup(const Json& done) {
  const std::string target = as_text(done.at("target"));
  print_line(fmt::format("Copied {} in {}, {}.", count_of(done.at("records"), "record"),
                         count_of(done.at("segments"), "segment"), as_bytes(done.at("bytes"))));
  if (done.at("folders") == Json::array({target})) {
    return print_line(fmt::format("To restore, start a broker with --data-dir on {} or on a copy of it.", target));
  }
  print_line("These are the shards of this node, each as a single node's data folder. Other nodes may have more.");
  for (const Json& folder : done.at("folders")) print_line("  " + as_text(folder));
}

}  // namespace

Status repair_folder(const Arguments& arguments) {
  const std::string& path = arguments.required("dir");
  const bool is_dry_run = arguments.has("--dry-run");
  if (!is_dry_run) ESCROW_TRY(check_is_owner(path));
  ESCROW_TRY(check_is_no_replica(path));
  ESCROW_TRY(mention_further_shards(path));
  ESCROW_TRY(check_holds_log(path));
  const auto nodes_lock = share_nodes_lock(path);
  ESCROW_TRY(nodes_lock);
  if (is_dry_run) {
    const auto lock = share_lock(path);
    ESCROW_TRY(lock);
    return print_answer(arguments, repair_locked_folder(arguments, path), print_repair);
  }
  const auto lock = FolderLock::take(path);
  ESCROW_TRY(lock);
  return print_answer(arguments, repair_locked_folder(arguments, path), print_repair);
}

Status back_up_folder(const Arguments& arguments) {
  const std::string& path = arguments.required("dir");
  const std::string& target_path = arguments.required("target");
  const auto shards = further_shards(path);
  ESCROW_TRY(shards);
  // A node may hold further shards without the first.
  Status first = check_holds_log(path);
  if (!first && (shards->empty() || first.error().fault != Fault::kNotFound)) return first;
  std::map<std::string, LogPosition> parts;  // By what follows the path of the data folder.
  if (first) parts[""];
  for (const std::string& name : *shards) parts['/' + name];
  for (auto& [part, position] : parts) {
    const auto joined = joined_at(path + part);
    ESCROW_TRY(joined);
    position = *joined;
  }

  if (std::error_code error;
      std::filesystem::exists(target_path, error) && !std::filesystem::is_empty(target_path, error)) {
    return fail(Fault::kConflict, "{} is not empty; a backup needs a folder of its own", target_path);
  }
  const auto lock = FolderLock::take(target_path);
  ESCROW_TRY(lock);
  raise_descriptor_limit();  // It holds every segment open.
  std::deque<RehearsalFolder> sources;
  std::vector<std::unique_ptr<Folder>> targets;
  std::vector<store::Transfer> logs;
  Json folders = Json::array();
  for (const auto& [part, joined] : parts) {
    auto target = open_posix_folder(target_path + part + "/log");
    ESCROW_TRY(target);
    logs.push_back({sources.emplace_back(path + part + "/log"), *targets.emplace_back(std::move(*target)), joined});
    folders.push_back(target_path + part);
  }
  const auto copied = store::back_up(logs);
  ESCROW_TRY(copied);
  const Json summary = {{"target", target_path},
                        {"folders", folders},
                        {"segments", copied->segments},
                        {"records", copied->records},
                        {"bytes", copied->bytes}};
  return print_answer(arguments, summary, print_backup);
}

}  // namespace escrow::cli
