#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/text.h"

// The command tree as plain data. The parser, the help and the shells' completions are all made from it.
namespace escrow::cli {

struct Option {
  std::string name;   // `--name`, or a bare word for a positional argument.
  std::string value;  // What help calls its value. Empty for a flag. `N` is a whole number; `FILE` and `DIR` are paths.
  std::string help;
  std::vector<std::string> choices;
  std::string letter;  // Its short form, such as `-c`.
  bool required = false;
  bool repeats = false;
  // Off by default, so that an unset shell variable cannot widen a filter to everything.
  bool may_be_empty = false;

  [[nodiscard]] bool positional() const { return !name.starts_with('-'); }
};

// What was given, by Option::name.
struct Arguments {
  std::map<std::string, std::vector<std::string>> values;

  [[nodiscard]] bool has(const std::string& name) const { return values.contains(name); }
  [[nodiscard]] std::vector<std::string> all(const std::string& name) const {
    return has(name) ? values.at(name) : std::vector<std::string>();
  }
  [[nodiscard]] std::optional<std::string> text(const std::string& name) const {
    return has(name) ? std::optional(values.at(name).back()) : std::nullopt;
  }
  [[nodiscard]] std::optional<std::uint64_t> number(const std::string& name) const {
    return parse_integer<std::uint64_t>(text(name).value_or(""));
  }
  [[nodiscard]] const std::string& required(const std::string& name) const { return values.at(name).back(); }
};

struct Command {
  std::string name;
  std::string help;
  std::vector<Option> options;
  Status (*run)(const Arguments&) = nullptr;  // Null if it only holds others.
  std::vector<Command> children;
};

}  // namespace escrow::cli
