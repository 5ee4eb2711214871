#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

// To fuzz a parser, add a file to this folder that defines a Target. If the parser is in app, cluster, http or
// remoting, name its files under src/ in a line like `// Sources: app/setting*.cc`: those folders are not linked.
namespace escrow::fuzz {

struct Target {
  std::string_view name;
  // Must survive any input. It states what must hold with ESCROW_CHECK.
  void (*run)(std::string_view input);
  // Inputs to start from, valid for the most part.
  std::vector<std::string> (*seeds)();
  // Words of the format, for mutations to insert.
  std::vector<std::string> words;
};

inline std::vector<Target>& targets() {
  static std::vector<Target> all;
  return all;
}

// For the initialiser of a constant at namespace scope.
inline bool add(Target target) {
  targets().push_back(std::move(target));
  return true;
}

// Takes the text up to the next `separator`, or all of it.
inline std::string_view take_until(std::string_view& input, char separator) {
  const std::string_view part = input.substr(0, input.find(separator));
  input.remove_prefix(part.size() < input.size() ? part.size() + 1 : part.size());
  return part;
}

// Takes `count` bytes, or as many as there are.
inline std::string_view take(std::string_view& input, std::size_t count) {
  const std::string_view part = input.substr(0, count);
  input.remove_prefix(part.size());
  return part;
}

// Zero once the input is used up.
inline std::uint8_t take_byte(std::string_view& input) {
  return input.empty() ? 0 : static_cast<std::uint8_t>(take(input, 1).front());
}

}  // namespace escrow::fuzz
