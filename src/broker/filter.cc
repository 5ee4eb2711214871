#include "broker/filter.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "base/buffer.h"
#include "base/hash.h"
#include "base/properties.h"
#include "base/text.h"
#include "broker/sql92/evaluate.h"
#include "broker/sql92/parse.h"

namespace escrow::broker {
namespace {

constexpr std::size_t kMaxExpressionSize = 64 * kKiB;
constexpr std::string_view kEverything = "*";
constexpr std::string_view kTagSeparator = "||";

}  // namespace

// Has either tags or a tree.
struct Filter::State {
  std::string expression;
  std::vector<std::string> tags;
  std::vector<std::uint16_t> tag_hashes;  // Sorted.
  std::optional<sql92::Node> tree;
};

Filter::Filter(State state) : state_(std::make_shared<const State>(std::move(state))) {}

Result<Filter> Filter::parse(std::string_view type, std::string_view expression) {
  if (expression.size() > kMaxExpressionSize) {
    return fail(Fault::kBadFilter, "the filter has {} bytes; the limit is {}", expression.size(), kMaxExpressionSize);
  }
  if (type.empty() || type == kTag) return parse_tags(expression);
  if (type != kSql92) return fail(Fault::kBadFilter, "the filter type '{}' is neither TAG nor SQL92", excerpt(type));
  Result<sql92::Node> tree = sql92::parse(expression);
  ESCROW_TRY(tree);
  return Filter({.expression = std::string(expression), .tree = std::move(*tree)});
}

Result<Filter> Filter::parse_tags(std::string_view expression) {
  if (const std::string_view whole = trim(expression); whole.empty() || whole == kEverything) return Filter();
  State state{.expression = std::string(expression)};
  for (std::size_t begin = 0; begin < expression.size();) {
    const std::size_t end = std::min(expression.find(kTagSeparator, begin), expression.size());
    if (const std::string_view tag = trim(expression.substr(begin, end - begin)); !tag.empty()) {
      state.tags.emplace_back(tag);
      state.tag_hashes.push_back(tag_hash(tag));
    }
    begin = end + kTagSeparator.size();
  }
  if (state.tags.empty()) {
    return fail(Fault::kBadFilter, "bad tag filter at position 1: expected a tag or *, found '{}'",
                excerpt(expression));
  }
  std::ranges::sort(state.tags);
  state.tags.erase(std::ranges::unique(state.tags).begin(), state.tags.end());
  std::ranges::sort(state.tag_hashes);
  return Filter(std::move(state));
}

bool Filter::may_match(std::uint16_t tag_hash) const {
  return matches_all() || state_->tree || std::ranges::binary_search(state_->tag_hashes, tag_hash);
}

bool Filter::matches(std::string_view packed_properties) const {
  if (matches_all()) return true;
  if (state_->tree) return sql92::matches(*state_->tree, packed_properties);
  return std::ranges::binary_search(state_->tags, properties::find(packed_properties, properties::kTag), std::less());
}

std::string_view Filter::type() const { return !matches_all() && state_->tree ? kSql92 : kTag; }

std::string_view Filter::expression() const { return matches_all() ? kEverything : state_->expression; }

const std::vector<std::string>& Filter::tags() const {
  static const std::vector<std::string> none;
  return matches_all() ? none : state_->tags;
}

bool Filter::operator==(const Filter& other) const {
  if (state_ == other.state_) return true;
  return state_ && other.state_ && state_->tags == other.state_->tags && state_->tree == other.state_->tree;
}

}  // namespace escrow::broker
