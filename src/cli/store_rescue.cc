#include "cli/store_rescue.h"

#include <sys/resource.h>

#include <filesystem>

#include "base/posix_folder.h"
#include "cli/output.h"
#include "cli/rehearsal_folder.h"
#include "log/backup.h"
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
  auto plan = store::plan_repair({log, index}, **scratch, std::chrono::floor<Millis>(std::chrono::system_clock::now()));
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

Status check_holds_log(const std::string& path) {
  std::error_code error;
  if (std::filesystem::is_directory(path + "/log", error)) return {};
  return fail(Fault::kNotFound, "{} holds no log; give the folder that --data-dir named", path);
}

}  // namespace

Status repair_folder(const Arguments& arguments) {
  const std::string& path = arguments.required("dir");
  ESCROW_TRY(check_holds_log(path));
  if (arguments.has("--dry-run")) {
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
  ESCROW_TRY(check_holds_log(path));
  if (std::error_code error;
      std::filesystem::exists(target_path, error) && !std::filesystem::is_empty(target_path, error)) {
    return fail(Fault::kConflict, "{} is not empty; a backup needs a folder of its own", target_path);
  }
  const auto lock = FolderLock::take(target_path);
  ESCROW_TRY(lock);
  const auto target = open_posix_folder(target_path + "/log");
  ESCROW_TRY(target);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);

  RehearsalFolder source(path + "/log");
  const auto copied = log::back_up(source, **target);
  ESCROW_TRY(copied);
  const Json summary = {
      {"target", target_path}, {"segments", copied->segments}, {"records", copied->records}, {"bytes", copied->bytes}};
  return print_answer(arguments, summary, [](const Json& done) {
    print_line(fmt::format("Copied {} in {}, {}. To restore, start a broker with --data-dir on {} or on a copy of it.",
                           count_of(done.at("records"), "record"), count_of(done.at("segments"), "segment"),
                           as_bytes(done.at("bytes")), as_text(done.at("target"))));
  });
}

}  // namespace escrow::cli
