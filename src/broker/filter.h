#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace escrow::broker {

// Which messages of a topic a subscription wants: all, those with one of some tags, or those whose properties satisfy
// an SQL92 expression. Immutable, and a copy shares the original's state.
class Filter {
 public:
  static constexpr std::string_view kTag = "TAG";
  static constexpr std::string_view kSql92 = "SQL92";

  // Matches every message.
  Filter() = default;

  // An empty `type` means kTag. Fails with kBadFilter.
  static Result<Filter> parse(std::string_view type, std::string_view expression);

  [[nodiscard]] bool matches_all() const { return state_ == nullptr; }
  // False only if no message whose tag has this `escrow::tag_hash` can match.
  [[nodiscard]] bool may_match(std::uint16_t tag_hash) const;
  [[nodiscard]] bool matches(std::string_view packed_properties) const;

  [[nodiscard]] std::string_view type() const;
  // As the client wrote it, or `*` for a filter that matches all.
  [[nodiscard]] std::string_view expression() const;
  // Sorted and distinct. Empty unless the filter selects by tag.
  [[nodiscard]] const std::vector<std::string>& tags() const;

  // Ignores spacing, the order of tags and the case of keywords.
  bool operator==(const Filter& other) const;

 private:
  struct State;

  explicit Filter(State state);
  static Result<Filter> parse_tags(std::string_view expression);

  std::shared_ptr<const State> state_;
};

}  // namespace escrow::broker
