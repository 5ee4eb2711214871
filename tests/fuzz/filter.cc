// Subscription filters, parsed and evaluated. An input is an expression, a zero byte, and a message's properties.

#include "broker/filter.h"

#include <algorithm>

#include "base/hash.h"
#include "base/properties.h"
#include "fuzz/target.h"

namespace escrow::fuzz {
namespace {

using broker::Filter;

// A filter is stored as its type and expression, so those must give the same filter.
Result<Filter> parse_filter(std::string_view type, std::string_view expression) {
  auto filter = Filter::parse(type, expression);
  if (filter) {
    const auto again = Filter::parse(filter->type(), filter->expression());
    ESCROW_CHECK(again && *again == *filter);
  } else {
    ESCROW_CHECK(filter.error().fault == Fault::kBadFilter);
  }
  return filter;
}

void check_tags(std::string_view expression, std::string_view packed) {
  const auto filter = parse_filter(Filter::kTag, expression);
  if (!filter) return;
  const std::string_view tag = properties::find(packed, properties::kTag);
  ESCROW_CHECK(filter->matches(packed) == (filter->matches_all() || std::ranges::count(filter->tags(), tag) == 1));
  for (const std::string& wanted : filter->tags()) ESCROW_CHECK(filter->may_match(tag_hash(wanted)));
}

// In SQL's logic of three values, an expression and its negation never both hold, and two negations cancel.
void check_sql92(std::string_view expression, std::string_view packed) {
  const auto filter = parse_filter(Filter::kSql92, expression);
  if (!filter) return;
  const bool matches = filter->matches(packed);
  // These may be nested too deep. The line break ends a comment.
  const auto negated = Filter::parse(Filter::kSql92, fmt::format("NOT ({}\n)", expression));
  const auto restored = Filter::parse(Filter::kSql92, fmt::format("NOT (NOT ({}\n))", expression));
  if (negated) ESCROW_CHECK(!(matches && negated->matches(packed)));
  if (restored) ESCROW_CHECK(matches == restored->matches(packed));
}

void run_filter(std::string_view input) {
  const std::string_view expression = take_until(input, '\0');
  check_tags(expression, input);
  check_sql92(expression, input);
}

std::vector<std::string> filter_seeds() {
  std::vector<std::string> seeds;
  for (const std::string_view expression :
       {"paid || shipped", "*", "a > 1 AND (b <> 'it''s' OR NOT c IS NULL)", "a NOT BETWEEN -1.5e3 AND 7L -- note",
        "b IN ('x', 'y') /* or */ OR TAGS STARTSWITH 'p' OR c = TRUE", "a <= b AND b NOT CONTAINS '' AND c"}) {
    seeds.push_back(fmt::format("{}{}TAGS\1paid\2a\1{}\2b\1x\2c\1true", expression, '\0', 5));
  }
  return seeds;
}

const bool kFilters = add({"filter",
                           run_filter,
                           filter_seeds,
                           {"||", " AND ", " OR ", "NOT ", " IS NULL", " BETWEEN ", " IN (", " ENDSWITH ", "FALSE", "(",
                            ")", "'", "/*", ">=", "9223372036854775808", "1e309", "NaN", "\1", "\2"}});

}  // namespace
}  // namespace escrow::fuzz
