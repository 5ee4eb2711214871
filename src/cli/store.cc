#include "base/logging.h"
#include "cli/commands.h"
#include "cli/data_folder.h"
#include "cli/record_summary.h"
#include "cli/rehearsal_folder.h"
#include "cli/store_rescue.h"
#include "log/recovery.h"
#include "store/backup.h"
#include "store/checkpoint.h"
#include "store/state.h"

namespace escrow::cli {
namespace {

// How far the log had been synced at the last checkpoint. Zero if there is none that a start would use.
Result<LogPosition> checkpointed(const std::string& path, log::Salt salt) {
  RehearsalFolder index(path + "/index");
  const auto state = store::State::open(index, OpenMode::kWrite, salt, 1);
  ESCROW_TRY(state);
  auto position = store::read_checkpoint(index, salt, **state);
  if (position || position.error().fault == Fault::kConflict) return position;
  if (position.error().fault != Fault::kNotFound) {
    print_note(position.error().message + "; the next start rebuilds the indexes from the log.");
  }
  return LogPosition();
}

// Passes every record to `visit`, and fails at the first damage. Returns a summary of a sound log.
Result<Json> read_stopped_folder(const std::string& path, const log::Replay& visit) {
  const auto lock = share_lock(path);
  ESCROW_TRY(lock);
  const auto nodes_lock = share_nodes_lock(path);
  ESCROW_TRY(nodes_lock);
  ESCROW_TRY(mention_further_shards(path));
  ESCROW_TRY(check_holds_log(path));
  const auto joined = joined_at(path);
  ESCROW_TRY(joined);
  RehearsalFolder folder(path + "/log");
  const auto survey = log::survey(folder, {});
  ESCROW_TRY(survey);
  const auto synced = checkpointed(path, survey->salt);
  ESCROW_TRY(synced);

  say::redirect([](say::Level, std::string_view) {});  // Recovery would report repairs that are not being made.
  std::uint64_t records = 0;
  store::RetainedStart retained(*joined);
  const auto recovered = log::recover(folder, *survey, survey->segments.front(), [&](const log::Record& record) {
    ++records;
    retained.note(record);
    return visit(record);
  });
  ESCROW_TRY(recovered);
  const std::vector<LogPosition>& segments = recovered->survey.segments;
  const LogPosition end = recovered->end;
  ESCROW_TRY(retained.check(folder, segments.front()));
  if (retained.is_catching_up()) print_note("This replica is still catching up, so its log cannot yet stand alone.");
  if (end < *synced)
    return log::damage(folder, segments.back(), end, "no valid record, although a checkpoint covers it");

  Json summary = {{"segments", segments.size()},
                  {"records", records},
                  {"bytes", end.value - segments.front().value},
                  {"tornTail", nullptr}};
  if (folder.bytes_written() != 0) {
    summary["tornTail"] = {{"file", folder.path_of(log::segment_name(segments.back()))},
                           {"position", end.value - segments.back().value},
                           {"bytes", folder.bytes_written()}};
  }
  return summary;
}

void mention_torn_tail(const Json& summary, void (*print)(std::string_view)) {
  const Json& tail = summary.at("tornTail");
  if (tail.is_null()) return;
  print(
      fmt::format("{} ends in a torn tail at byte {}: {} of a write that never finished, as a crash leaves. "
                  "That is no damage: the next start sets it aside.",
                  as_text(tail.at("file")), as_text(tail.at("position")), as_bytes(tail.at("bytes"))));
}

Status verify_folder(const Arguments& arguments) {
  const auto summary = [&] {
    Progress progress("Records verified");
    return read_stopped_folder(arguments.required("dir"), [&](const log::Record& record) {
      progress.advance(1);
      return check_decodes(record);
    });
  }();
  return print_answer(arguments, summary, [](const Json& sound) {
    print_line(fmt::format("The log is sound: {} in {}, {}.", count_of(sound.at("records"), "record"),
                           count_of(sound.at("segments"), "segment"), as_bytes(sound.at("bytes"))));
    mention_torn_tail(sound, print_line);
  });
}

void print_record(const Json& record) {
  std::string line;
  for (const auto& field : record.items()) {
    line += fmt::format("{}{}={}", line.empty() ? "" : " ", field.key(),
                        field.value().dump(-1, ' ', false, Json::error_handler_t::replace));
  }
  print_line(line);
}

Status dump_folder(const Arguments& arguments) {
  const LogPosition from(arguments.number("--from").value_or(0));
  const auto print = arguments.has("--json") ? print_json : print_record;
  const bool with_bodies = arguments.has("--bodies");
  const auto summary = read_stopped_folder(arguments.required("dir"), [&](const log::Record& record) -> Status {
    if (record.position < from) return {};
    const auto described = summarise(record, with_bodies);
    ESCROW_TRY(described);
    print(*described);
    return {};
  });
  ESCROW_TRY(summary);
  mention_torn_tail(*summary, print_note);
  return {};
}

}  // namespace

Command store_command() {
  const Option folder{.name = "dir",
                      .value = "DIR",
                      .help = "The data folder of a stopped broker, or a shard's in it",
                      .required = true};
  return {.name = "store",
          .help = "Inspect, repair or back up a data folder",
          .children = {{"dump",
                        "Print each record of the log on a line",
                        {folder,
                         {"--from", "N", "Start at this log position"},
                         {.name = "--bodies", .help = "Include message bodies as they are stored, in base64"},
                         json_option()},
                        dump_folder},
                       {"verify", "Check every record of the log", {folder, json_option()}, verify_folder},
                       {"repair",
                        "Salvage what is sound in a damaged log, and list what is lost",
                        {folder, {.name = "--dry-run", .help = "Only list it"}, yes_option(), json_option()},
                        repair_folder},
                       {"backup",
                        "Copy the log of each shard, while its broker runs or not",
                        {{.name = "dir", .value = "DIR", .help = "The broker's data folder", .required = true},
                         {.name = "target", .value = "DIR", .help = "A new or empty folder", .required = true},
                         json_option()},
                        back_up_folder}}};
}

}  // namespace escrow::cli
