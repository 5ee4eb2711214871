#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "base/text.h"
#include "broker/names.h"
#include "http/handlers.h"
#include "http/messages.h"

namespace escrow::http {
namespace {

namespace names = broker::names;

constexpr std::size_t kExportedPerStep = 1;  // A body may decompress to many MiB.

Scope dead_letter_scope(const Call& call) {
  return [group = call.param("group")](const store::TopicConfig& topic, std::uint16_t /*queue*/) {
    return names::is_dead_topic(topic.name) && (!group || names::group_of_dead_topic(topic.name) == *group);
  };
}

// Spreadsheets run a cell that starts like a formula, even in quotes.
std::string csv_cell(const Json& value) {
  if (value.is_null()) return "";
  if (value.is_number()) return dump(value);
  const std::string text = value.is_string() ? Json::parse(dump(value)).get<std::string>() : dump(value);
  const std::size_t first = text.find_first_not_of(' ');
  const bool formula =
      first != std::string::npos && std::string_view("=+-@\t\r\n").find(text[first]) != std::string_view::npos;
  return fmt::format("\"{}{}\"", formula ? "'" : "", absl::StrReplaceAll(text, {{"\"", "\"\""}}));
}

constexpr std::string_view kCsvHeader =
    "id,group,topic,storedAt,attempts,deadReason,messageId,tag,keys,properties,bodyEncoding,body\r\n";

std::string csv_row(const Json& message) {
  std::vector<std::string> cells;
  for (const char* name : {"id", "group", "topic", "storedAt", "attempts", "deadReason"})
    cells.push_back(csv_cell(message[name]));
  Json content = message["content"];
  content["keys"] = absl::StrJoin(content["keys"].get<std::vector<std::string>>(), " ");
  for (const char* name : {"messageId", "tag", "keys", "properties", "bodyEncoding", "body"})
    cells.push_back(csv_cell(content[name]));
  return absl::StrJoin(cells, ",") + "\r\n";
}

}  // namespace

Json list_dead_letters(const Call& call) { return list_in_scope(call, dead_letter_scope(call)); }

Json act_on_dead_letters(const Call& call) {
  call.expect_fields({"action", "ids"});
  constexpr std::array<std::string_view, 2> kActions{"replay", "delete"};
  const std::string action = call.required_text("action");
  const bool replay = choose("action", action, kActions) == 0;
  Json outcomes = Json::array();
  for (const std::string& id : call.ids()) {
    const auto record = find_record(call.core, MessageId(parse_integer<std::uint64_t>(id).value_or(0)));
    const Result<bool> changed = call.core.call([&](broker::Broker& broker) -> Result<bool> {
      if (!record || record->type != store::Type::kPublished ||
          !names::is_dead_topic(broker.context.catalog().topic(record->delivery.topic).config.name)) {
        return fail(Fault::kNotFound, "there is no such dead letter");
      }
      if (replay) return broker.retries.replay(record->delivery.key(), record->offset, record->id);
      return broker.retries.discard(record->delivery.key(), record->offset, record->id);
    });
    if (changed && *changed) call.audit(fmt::format("{} dead letter {}", action, id));
    outcomes.push_back(outcome_of(id, changed));
  }
  return {{"results", std::move(outcomes)}};
}

Download export_dead_letters(const Call& call) {
  constexpr std::array<std::string_view, 2> kFormats{"jsonl", "csv"};
  const std::string format = call.param("format").value_or("jsonl");
  const bool csv = choose("format", format, kFormats) == 1;
  call.audit(fmt::format("export the dead letters of {}", excerpt(call.param("group").value_or("all groups"))));
  auto next = [&core = call.core, scope = dead_letter_scope(call), csv, from = MessageId(), begun = false]() mutable {
    std::string piece(csv && !begun ? kCsvHeader : "");
    while (piece.empty() || !begun) {
      if (std::exchange(begun, true) && !from) break;
      const broker::MessagePage page = browse(core, scope, from, false, kExportedPerStep);
      from = page.next;
      const Json messages = describe_messages(core, page.found, kWholeBody);
      if (messages.size() != page.found.size()) throw Problem(503, "retention moved a dead letter during the export");
      for (const Json& message : messages) piece += csv ? csv_row(message) : dump(message) + '\n';
    }
    return piece;
  };
  return {csv ? "text/csv; charset=utf-8" : "application/x-ndjson", "dead-letters." + format, std::move(next)};
}

}  // namespace escrow::http
