#pragma once

#include "broker/filter.h"
#include "store/catalog.h"

namespace escrow::broker {

// Consumers send their filter with every request, and SQL92 is slow to parse.
class FilterCache {
 public:
  Result<Filter> parse(std::string_view type, std::string_view expression) {
    if (type != Filter::kSql92) return Filter::parse(type, expression);
    if (const auto known = filters_.find(expression); known != filters_.end()) return known->second;
    auto filter = Filter::parse(type, expression);
    if (!filter) return filter;
    if ((bytes_ += expression.size()) > kMostBytes) {
      filters_.clear();
      bytes_ = expression.size();
    }
    filters_.emplace(expression, *filter);
    return filter;
  }

 private:
  static constexpr std::size_t kMostBytes = 256 * kKiB;
  store::TextMap<Filter> filters_;
  std::size_t bytes_ = 0;  // Of the expressions.
};

}  // namespace escrow::broker
