#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "http/core.h"
#include "http/server.h"

namespace escrow::http {

using Json = nlohmann::ordered_json;

class History;

// One API request. Whatever reads a value from it throws a Problem that names the field if the value is bad.
struct Call {
  Core& core;
  const Options& options;
  const History& history;
  Endpoint address;
  std::optional<std::string> user;
  std::string who;  // For the log: the account, or else the address.
  bool may_act = false;
  std::vector<std::string> path;  // The variable parts.
  std::multimap<std::string, std::string> query;
  Json body;

  // An empty parameter is taken as absent.
  [[nodiscard]] std::optional<std::string> param(const std::string& name) const;
  [[nodiscard]] std::optional<std::uint64_t> number_param(const std::string& name) const;
  [[nodiscard]] std::size_t limit() const;

  // Also refuses any other field, so that a misspelt one is not ignored.
  void expect_fields(std::initializer_list<std::string_view> names) const;
  [[nodiscard]] std::optional<std::string> text(const std::string& name) const;
  [[nodiscard]] std::string required_text(const std::string& name) const;
  [[nodiscard]] std::optional<bool> flag(const std::string& name) const;
  [[nodiscard]] std::optional<std::int64_t> number(const std::string& name, std::int64_t min, std::int64_t max) const;
  [[nodiscard]] std::vector<std::string> texts(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> ids() const;

  // Logs an action with who did it.
  void audit(std::string_view what) const;
};

// The position of `value` among `choices`.
std::size_t choose(const std::string& field, std::string_view value, std::span<const std::string_view> choices);

Json page_of(Json items, const std::optional<std::string>& next);
// `changed` is an error if the action was refused.
Json outcome_of(std::string_view id, const Result<bool>& changed);
std::string dump(const Json& json);

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}
inline Json or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }
inline Json or_null(const std::optional<Timestamp>& time) { return time ? Json(epoch_millis(*time)) : Json(); }

}  // namespace escrow::http
