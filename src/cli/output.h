#pragma once

#include <nlohmann/json.hpp>

#include "cli/terminal.h"

// The API's JSON, as it is for scripts and as tables for people.
namespace escrow::cli {

using Json = nlohmann::ordered_json;

Option json_option();
// On one line and in ASCII, so that it is as safe on a terminal as a table is.
std::string json_text(const Json& value);

std::string as_text(const Json& value);  // Null and an empty list are `-`.
std::string as_preview(const Json& value);
std::string as_time(const Json& value);  // Local, from milliseconds since 1970.
std::string as_precise_time(const Json& value);
std::string as_duration(const Json& value);  // From milliseconds.
std::string as_bytes(const Json& value);

struct Column {
  const char* title;
  const char* pointer;  // Where the value is, as a JSON pointer. Empty for the whole item.
  std::string (*format)(const Json&) = as_text;

  [[nodiscard]] std::string cell(const Json& item) const;
};
using Columns = std::vector<Column>;

// One row for each item, under the titles. Without items it prints nothing.
class Table {
 public:
  explicit Table(Columns columns);

  void add(const Json& item);
  [[nodiscard]] bool empty() const { return rows_.size() == 1; }
  void print() const;

 private:
  Columns columns_;
  std::vector<Row> rows_{Row()};
};

// A table after a blank line, or nothing if there are no items.
void print_section(const Json& items, const Columns& columns);
// One line for each column: its title, then its value.
void print_fields(const Json& item, const Columns& columns);
// The `findings` of the report, each with its advice.
void print_findings(const Json& report);

void print_json(const Json& value);
// Prints `answer` as JSON if the arguments ask for that, and else with `for_people`.
Status print_answer(const Arguments& arguments, const Result<Json>& answer, void (*for_people)(const Json&));

}  // namespace escrow::cli
