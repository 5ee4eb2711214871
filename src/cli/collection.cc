#include "cli/collection.h"

#include <unistd.h>

#include <iostream>
#include <span>

namespace escrow::cli {
namespace {

constexpr std::uint64_t kScreenful = 50;
constexpr std::uint64_t kEverything = UINT64_MAX;

// Visits up to `limit` items, page by page, while the next is fetched. True if there may be more.
Result<bool> each_item(Api& api, const std::string& path, Query query, std::uint64_t limit,
                       const std::function<void(const Json&)>& visit) {
  const auto ask = [&] {
    query["limit"] = std::to_string(std::min(limit, kLargestPage));
    return api.get_ahead(path, query);
  };
  for (auto coming = ask();;) {
    const Result<Json> page = coming.get();
    ESCROW_TRY(page);
    const Json& next = page->at("next");
    limit -= std::min(limit, page->at("items").size());
    if (!next.is_null() && limit > 0) {
      query["cursor"] = next.get<std::string>();
      coming = ask();
    }
    for (const Json& item : page->at("items")) visit(item);
    if (!coming.valid()) return !next.is_null();
  }
}

// Item by item, so that a list of any length needs the memory of one page.
Status list_as_json(Api& api, const std::string& path, const Query& query, std::uint64_t limit) {
  Progress progress(isatty(STDOUT_FILENO) != 0 ? "" : "Listed");
  bool first = true;
  ESCROW_TRY(each_item(api, path, query, limit, [&](const Json& item) {
    fmt::print("{}\n{}", std::exchange(first, false) ? '[' : ',', json_text(item));
    progress.advance(1);
  }));
  fmt::print("{}]\n", first ? '[' : '\n');
  return {};
}

Result<Json> find_matches(Api& api, const std::string& path, std::string_view details, const std::string& term) {
  auto direct = api.get(item_path(details, term));
  if (direct) return Json::array({*direct});
  if (direct.error().fault != Fault::kNotFound && direct.error().fault != Fault::kInvalid) return direct;

  std::vector<std::string> ids;
  const auto more =
      each_item(api, path, {{"q", term}}, kScreenful, [&](const Json& item) { ids.push_back(as_text(item.at("id"))); });
  ESCROW_TRY(more);
  if (*more) print_note(fmt::format("Only the first {} matches are shown. `list --key` finds them all.", kScreenful));
  Json matches = Json::array();
  for (const std::string& id : ids) {
    const auto match = api.get(item_path(details, id));
    ESCROW_TRY(match);
    matches.push_back(*match);
  }
  return matches;
}

Result<std::vector<std::string>> chosen_ids(Api& api, const Collection& collection, const Action& action,
                                            const Arguments& arguments) {
  std::vector<std::string> ids = arguments.all("id");
  Query query = collection.query(arguments);
  if (ids.empty() == (query.empty() && !arguments.has("--all"))) {
    return fail(Fault::kInvalid, "give either ids, or `-` to read them from standard input, or filters, or --all");
  }
  if (std::erase(ids, "-") != 0) {
    for (std::string id; std::cin >> id;) ids.push_back(id);
  }
  if (arguments.has("id")) return ids;

  query.insert(action.defaults.begin(), action.defaults.end());
  Progress progress("Found");
  ESCROW_TRY(each_item(api, collection.path, query, kEverything, [&](const Json& item) {
    ids.push_back(as_text(item.at("id")));
    progress.advance(1);
  }));
  return ids;
}

Result<Json> apply_in_batches(Api& api, const Collection& collection, const Action& action,
                              std::span<const std::string> ids) {
  Json outcomes = Json::array();
  Progress progress(action.past, ids.size());
  for (std::size_t done = 0; done < ids.size(); done += kLargestPage) {
    const auto batch = ids.subspan(done, std::min(ids.size() - done, kLargestPage));
    const Json body = {{"action", action.name}, {"ids", Json::array_t(batch.begin(), batch.end())}};
    auto answer = api.call("POST", collection.path + "/actions", body);
    if (!answer && done == 0) return answer;
    if (!answer) {
      return fail(answer.error().fault, "stopped after {} of {}, and it is safe to run this again: {}", done,
                  ids.size(), answer.error().message);
    }
    for (const Json& outcome : answer->at("results")) outcomes.push_back(outcome);
    progress.advance(batch.size());
  }
  return outcomes;
}

}  // namespace

Query Collection::query(const Arguments& arguments) const {
  Query query;
  for (const auto& [option, parameter] : filters) {
    if (const auto value = arguments.text(option.name)) query[parameter] = option.value.empty() ? "true" : *value;
  }
  return query;
}

std::vector<Option> Collection::list_options() const {
  std::vector<Option> options{{"--limit", "N", fmt::format("At most this many ({}; with --json, all)", kScreenful)},
                              {.name = "--all", .help = "No limit"}};
  for (const Filter& filter : filters) options.push_back(filter.option);
  return options;
}

std::vector<Option> Collection::action_options() const {
  std::vector<Option> options{
      {.name = "id", .value = "ID", .help = "Ids from `list`, or - to read them from standard input", .repeats = true},
      {.name = "--all", .help = "All of them, in place of ids or filters"},
      yes_option()};
  for (const Filter& filter : filters) options.push_back(filter.option);
  return options;
}

Filter key_filter() { return {{"--key", "KEY", "A business key, message id, offset id or transaction id"}, "q"}; }

Status list(const Collection& collection, const Arguments& arguments) {
  Api api(arguments);
  const Query query = collection.query(arguments);
  const bool json = arguments.has("--json");
  const std::uint64_t limit =
      arguments.number("--limit").value_or(json || arguments.has("--all") ? kEverything : kScreenful);
  if (limit == 0) return fail(Fault::kInvalid, "--limit must be at least 1; --all lifts it");
  if (json) return list_as_json(api, collection.path, query, limit);

  Table table(collection.columns);
  const auto more = [&] {
    Progress progress("Listed");
    return each_item(api, collection.path, query, limit, [&](const Json& item) {
      table.add(item);
      progress.advance(1);
    });
  }();
  ESCROW_TRY(more);
  if (table.empty()) print_note(fmt::format("No {}s{}.", collection.noun, query.empty() ? "" : " match"));
  table.print();
  if (*more) print_note("There may be more: add --all, or a larger --limit.");
  return {};
}

Option term_option() {
  return {.name = "term", .value = "ID", .help = "An id from `list`, a business key or a message id", .required = true};
}

Status show_matches(const Collection& collection, std::string_view details, const Arguments& arguments,
                    void (*print_one)(const Json&)) {
  Api api(arguments);
  const std::string& term = arguments.required("term");
  const auto matches = find_matches(api, collection.path, details, term);
  ESCROW_TRY(matches);
  if (matches->empty()) {
    return fail(Fault::kNotFound, "no {} has the id or key '{}'; give it whole, and mind that old ones expire",
                collection.noun, term);
  }
  if (arguments.has("--json")) {
    print_json(*matches);
    return {};
  }
  for (const Json& match : *matches) {
    if (&match != &matches->front()) fmt::print("\n{:-<80}\n\n", "");
    print_one(match);
  }
  return {};
}

Status act(const Collection& collection, const Action& action, const Arguments& arguments) {
  Api api(arguments);
  const auto ids = chosen_ids(api, collection, action, arguments);
  ESCROW_TRY(ids);
  const bool ask =
      action.ask == Action::Ask::kAlways || (action.ask == Action::Ask::kForFilters && !arguments.has("id"));
  if (ask && !ids->empty()) {
    ESCROW_TRY(confirm(arguments, fmt::format("{} {} for good", action.verb, count_of(ids->size(), collection.noun))));
  }
  const auto outcomes = apply_in_batches(api, collection, action, *ids);
  ESCROW_TRY(outcomes);

  std::map<std::string, std::uint64_t> tally;
  for (const Json& outcome : *outcomes) {
    ++tally[as_text(outcome.at("outcome"))];
    if (outcome.at("outcome") != "refused") continue;
    print_note(fmt::format("{}: {}", as_text(outcome.at("id")), as_text(outcome.at("message"))));
  }
  if (arguments.has("--json")) {
    print_json(*outcomes);
  } else {
    print_line(fmt::format("{} {}{}.", action.past, count_of(tally["done"], collection.noun),
                           tally["unchanged"] == 0 ? "" : fmt::format("; {} needed no change", tally["unchanged"])));
  }
  if (tally["refused"] == 0) return {};
  return fail(Fault::kConflict, "could not {} {}", action.verb, count_of(tally["refused"], collection.noun));
}

}  // namespace escrow::cli
