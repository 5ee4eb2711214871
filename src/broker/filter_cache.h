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
    if (filters_.size() == kMost) filters_.clear();
    if (filter) filters_.emplace(expression, *filter);
    return filter;
  }

 private:
  static constexpr std::size_t kMost = 1024;
  store::TextMap<Filter> filters_;
};

}  // namespace escrow::broker
