#include "http/call.h"

#include <fmt/format.h>

#include "base/logging.h"
#include "base/text.h"

namespace escrow::http {
namespace {

constexpr std::size_t kDefaultLimit = 50;
constexpr std::size_t kMaxItems = 1000;

}  // namespace

std::optional<std::string> Call::param(const std::string& name) const {
  const auto found = query.find(name);
  if (found == query.end() || found->second.empty()) return {};
  return found->second;
}

std::optional<std::uint64_t> Call::number_param(const std::string& name) const {
  const auto given = param(name);
  if (!given) return {};
  const auto value = parse_integer<std::int64_t>(*given);
  if (!value || *value < 0) throw bad_field(name, "a whole number that is not negative");
  return *value;
}

std::size_t Call::limit() const {
  const std::uint64_t value = number_param("limit").value_or(kDefaultLimit);
  if (value < 1 || value > kMaxItems) throw bad_field("limit", fmt::format("from 1 to {}", kMaxItems));
  return value;
}

void Call::expect_fields(std::initializer_list<std::string_view> names) const {
  if (!body.is_object()) throw Problem(400, "the request needs a JSON object as its body");
  for (const auto& field : body.items()) {
    if (std::ranges::find(names, field.key()) != names.end()) continue;
    const std::string name(excerpt(field.key()));
    throw Problem(400, fmt::format("there is no field '{}'; there are {}", name, fmt::join(names, ", ")), name);
  }
}

std::optional<std::string> Call::text(const std::string& name) const {
  if (!body.contains(name)) return {};
  if (!body[name].is_string()) throw bad_field(name, "a string");
  return body[name].get<std::string>();
}

std::string Call::required_text(const std::string& name) const {
  if (auto value = text(name)) return std::move(*value);
  throw bad_field(name, "given");
}

std::optional<bool> Call::flag(const std::string& name) const {
  if (!body.contains(name)) return {};
  if (!body[name].is_boolean()) throw bad_field(name, "true or false");
  return body[name].get<bool>();
}

std::optional<std::int64_t> Call::number(const std::string& name, std::int64_t min, std::int64_t max) const {
  if (!body.contains(name)) return {};
  const std::int64_t value = body[name].is_number_integer() ? body[name].get<std::int64_t>() : min - 1;
  if (value < min || value > max) throw bad_field(name, fmt::format("a whole number from {} to {}", min, max));
  return value;
}

std::vector<std::string> Call::texts(const std::string& name) const {
  if (!body.contains(name)) return {};
  const auto is_text = [](const Json& element) { return element.is_string(); };
  const Json& list = body[name];
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), is_text)) throw bad_field(name, "a list of strings");
  return list.get<std::vector<std::string>>();
}

std::vector<std::string> Call::ids() const {
  std::vector<std::string> list = texts("ids");
  if (list.empty() || list.size() > kMaxItems) throw bad_field("ids", fmt::format("a list of 1 to {} ids", kMaxItems));
  return list;
}

void Call::audit(std::string_view what) const { say::info("operator {}: {}", who, what); }

std::size_t choose(const std::string& field, std::string_view value, std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, value);
  if (found == choices.end()) throw bad_field(field, fmt::format("one of {}", fmt::join(choices, ", ")));
  return static_cast<std::size_t>(found - choices.begin());
}

Json page_of(Json items, const std::optional<std::string>& next) {
  return {{"items", items.is_null() ? Json::array() : std::move(items)}, {"next", or_null(next)}};
}

Json outcome_of(std::string_view id, const Result<bool>& changed) {
  if (!changed) return {{"id", id}, {"outcome", "refused"}, {"message", changed.error().message}};
  return {{"id", id}, {"outcome", *changed ? "done" : "unchanged"}, {"message", nullptr}};
}

std::string dump(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace escrow::http
