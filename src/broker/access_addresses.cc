#include "broker/access_addresses.h"

#include <algorithm>
#include <string>

#include "base/text.h"

namespace escrow::broker {
namespace {

std::vector<std::string_view> pieces_between(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos; text.remove_prefix(end + 1)) {
    pieces.push_back(trim(text.substr(0, end)));
  }
  pieces.push_back(trim(text));
  return pieces;
}

}  // namespace

std::optional<AddressSet::Range> AddressSet::Range::parse(std::string_view pattern) {
  const bool is_v6 = pattern.find(':') != std::string_view::npos;
  const char separator = is_v6 ? ':' : '.';
  std::vector<std::string_view> parts = pieces_between(pattern, separator);
  if (parts.back() == "*" && pattern.find("::") == std::string_view::npos) {
    parts.resize(std::max<std::size_t>(parts.size(), is_v6 ? 8 : 4), "*");
  }
  std::string low;
  std::string high;
  for (std::string_view part : parts) {
    if (part == "*") part = is_v6 ? "0-ffff" : "0-255";
    const std::size_t dash = part.find('-');
    low.append(part.substr(0, dash)) += separator;
    high.append(dash == std::string_view::npos ? part : part.substr(dash + 1)) += separator;
  }
  low.pop_back();
  high.pop_back();
  const auto first = Endpoint::parse(low, 0);
  const auto last = Endpoint::parse(high, 0);
  if (!first || !last) return {};
  const Range range{*first, *last};
  return range.contains(*first) ? std::optional(range) : std::nullopt;
}

bool AddressSet::Range::contains(const Endpoint& address) const {
  if (address.is_v6 != low.is_v6) return false;
  const std::size_t part_size = address.is_v6 ? 2 : 1;
  for (std::size_t at = 0; at < address.address().size(); at += part_size) {
    const std::string_view part = address.address().substr(at, part_size);
    if (part < low.address().substr(at, part_size) || part > high.address().substr(at, part_size)) return false;
  }
  return true;
}

bool AddressSet::add(std::string_view pattern) {
  pattern = trim(pattern);
  if (pattern == "*" || pattern == "*.*.*.*" || pattern == "*:*:*:*:*:*:*:*") pattern = "*,*:*";
  std::string stem;
  if (const std::size_t brace = pattern.find('{'); brace != std::string_view::npos && pattern.ends_with('}')) {
    stem = pattern.substr(0, brace);
    pattern = pattern.substr(brace + 1, pattern.size() - brace - 2);
  }
  for (const std::string_view ending : pieces_between(pattern, ',')) {
    const auto range = Range::parse(stem + std::string(ending));
    if (!range) return false;
    ranges_.push_back(*range);
  }
  return true;
}

bool AddressSet::contains(const Endpoint& address) const {
  return std::ranges::any_of(ranges_, [&](const Range& range) { return range.contains(address); });
}

}  // namespace escrow::broker
