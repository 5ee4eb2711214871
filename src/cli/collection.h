#pragma once

#include "cli/api.h"

// What the commands on the API's paged lists have in common.
namespace escrow::cli {

struct Filter {
  Option option;
  std::string parameter;
};

struct Collection {
  std::string path;
  std::string noun;
  std::vector<Filter> filters;
  Columns columns;

  [[nodiscard]] Query query(const Arguments& arguments) const;
  [[nodiscard]] std::vector<Option> list_options() const;
  [[nodiscard]] std::vector<Option> action_options() const;
};

Filter key_filter();

Status list(const Collection& collection, const Arguments& arguments);

template <const Collection& (*Of)()>
Command list_command(std::string help) {
  return {"list", std::move(help), Of().list_options(), [](const Arguments& given) { return list(Of(), given); }};
}

Option term_option();
// Prints the item of `details` whose id is the term, or else those that a search of `collection` finds.
Status show_matches(const Collection& collection, std::string_view details, const Arguments& arguments,
                    void (*print_one)(const Json&));

struct Action {
  std::string name;  // In the API.
  std::string verb;  // Such as "roll back".
  std::string past;  // Such as "Rolled back".
  enum class Ask : std::uint8_t { kNever, kForFilters, kAlways } ask = Ask::kNever;
  Query defaults;  // Parameters of the list that apply unless the arguments give others.
};

// Acts on the ids given, on those from standard input, or on all that the filters choose.
Status act(const Collection& collection, const Action& action, const Arguments& arguments);

}  // namespace escrow::cli
