#include <unistd.h>

#include "cli/collection.h"
#include "cli/commands.h"
#include "cli/stories.h"

namespace escrow::cli {
namespace {

Filter failed_group_filter() { return {{"--group", "GROUP", "Only those that this consumer group failed"}, "group"}; }

const Collection& dead_letters() {
  static const Collection collection{"/dead-letters",
                                     "dead letter",
                                     {failed_group_filter(), key_filter()},
                                     {{"ID", "/id"},
                                      {"DIED", "/storedAt", as_time},
                                      {"GROUP", "/group"},
                                      {"TOPIC", "/topic"},
                                      {"FAILURES", "/attempts"},
                                      {"REASON", "/deadReason"},
                                      {"KEYS", "/content/keys", as_preview}}};
  return collection;
}

Status show_dead_letter(const Arguments& arguments) {
  return show_matches(dead_letters(), "/messages", arguments, print_message_story);
}

Status replay_dead_letters(const Arguments& arguments) {
  return act(dead_letters(), {"replay", "replay", "Replayed"}, arguments);
}

Status delete_dead_letters(const Arguments& arguments) {
  return act(dead_letters(), {"delete", "delete", "Deleted", Action::Ask::kAlways}, arguments);
}

Status export_dead_letters(const Arguments& arguments) {
  if (isatty(STDOUT_FILENO) != 0) {
    return fail(Fault::kInvalid, "an export holds raw bodies, which could drive the terminal; redirect it with > FILE");
  }
  Query query = dead_letters().query(arguments);
  query["format"] = arguments.text("--format").value_or("jsonl");
  Progress progress("Bytes exported");
  return Api(arguments).download(dead_letters().path + "/export", query, [&](std::string_view piece) {
    progress.advance(piece.size());
    return std::fwrite(piece.data(), 1, piece.size(), stdout) == piece.size();
  });
}

}  // namespace

Command dlq_command() {
  const std::vector<Option> choice = dead_letters().action_options();
  const Option format{"--format", "FORMAT", "The format, jsonl unless given", {"jsonl", "csv"}};
  return {
      .name = "dlq",
      .help = "See, replay, export and delete dead letters",
      .children = {list_command<dead_letters>("List dead letters, newest first"),
                   {"show", "Show a dead letter in full", {term_option()}, show_dead_letter},
                   {"replay", "Deliver dead letters again, only to the group that failed", choice, replay_dead_letters},
                   {"export",
                    "Write dead letters with their bodies to standard output",
                    {failed_group_filter().option, format},
                    export_dead_letters},
                   {"delete", "Delete dead letters", choice, delete_dead_letters}}};
}

}  // namespace escrow::cli
