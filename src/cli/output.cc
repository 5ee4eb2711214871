#include "cli/output.h"

#include <array>
#include <ctime>

namespace escrow::cli {

Option json_option() { return {.name = "--json", .help = "Print JSON, for scripts"}; }

std::string json_text(const Json& value) { return value.dump(-1, ' ', true, Json::error_handler_t::replace); }

std::string as_text(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  if (value.empty()) return "-";
  if (!value.is_array()) return json_text(value);
  std::string joined = as_text(value.front());
  for (std::size_t i = 1; i < value.size(); ++i) joined += ' ' + as_text(value[i]);
  return joined;
}

std::string as_preview(const Json& value) { return printable(as_text(value), 40); }

std::string as_time(const Json& value) {
  const std::time_t seconds = value.get<std::int64_t>() / 1000;
  std::tm local{};
  localtime_r(&seconds, &local);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%F %T", &local)};
}

std::string as_precise_time(const Json& value) {
  return fmt::format("{}.{:03}", as_time(value), value.get<std::int64_t>() % 1000);
}

std::string as_duration(const Json& value) {
  const std::int64_t seconds = value.get<std::int64_t>() / 1000;
  if (seconds < 60) return fmt::format("{}s", seconds);
  if (seconds < 3600) return fmt::format("{}m {}s", seconds / 60, seconds % 60);
  if (seconds < 86400) return fmt::format("{}h {}m", seconds / 3600, seconds / 60 % 60);
  return fmt::format("{}d {}h", seconds / 86400, seconds / 3600 % 24);
}

std::string as_bytes(const Json& value) {
  auto amount = value.get<double>();
  if (amount < 1024) return fmt::format("{} B", amount);
  std::string_view prefixes = "KMGTP";
  for (amount /= 1024; amount >= 1024 && prefixes.size() > 1; amount /= 1024) prefixes.remove_prefix(1);
  return fmt::format("{:.1f} {}iB", amount, prefixes.front());
}

std::string Column::cell(const Json& item) const {
  const Json::json_pointer where(pointer);
  return item.contains(where) && !item.at(where).is_null() ? format(item.at(where)) : "-";
}

Table::Table(Columns columns) : columns_(std::move(columns)) {
  for (const Column& column : columns_) rows_.back().emplace_back(column.title);
}

void Table::add(const Json& item) {
  Row& row = rows_.emplace_back();
  for (const Column& column : columns_) row.push_back(column.cell(item));
}

void Table::print() const {
  if (!empty()) print_aligned(rows_);
}

void print_section(const Json& items, const Columns& columns) {
  Table table(columns);
  for (const Json& item : items) table.add(item);
  if (!table.empty()) print_line();
  table.print();
}

void print_fields(const Json& item, const Columns& columns) {
  for (const Column& column : columns) print_line(fmt::format("{:<20}{}", column.title, column.cell(item)));
}

void print_findings(const Json& report) {
  const Json& findings = report.at("findings");
  if (findings.empty()) print_line("Nothing is wrong.");
  for (const Json& finding : findings) {
    print_line(fmt::format("{:<9}{}", as_text(finding.at("severity")), as_text(finding.at("message"))));
    print_line(fmt::format("{:<9}{}", "", as_text(finding.at("advice"))));
    print_line();
  }
}

void print_json(const Json& value) { fmt::print("{}\n", json_text(value)); }

Status print_answer(const Arguments& arguments, const Result<Json>& answer, void (*for_people)(const Json&)) {
  ESCROW_TRY(answer);
  (arguments.has("--json") ? print_json : for_people)(*answer);
  return {};
}

}  // namespace escrow::cli
