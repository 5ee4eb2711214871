#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.h"

// What people see and type. Everything printed here goes through `printable`.
namespace escrow::cli {

// With control characters, direction overrides and bytes that are not UTF-8 written as escapes. Cut, with an ellipsis,
// where it would pass `max_columns`.
std::string printable(std::string_view text, std::size_t max_columns = SIZE_MAX);

void print_line(std::string_view text = {});
// A remark that is not part of the result, on standard error.
void print_note(std::string_view text);

using Row = std::vector<std::string>;
void print_aligned(const std::vector<Row>& rows);

// Such as `1 topic` and `2 topics`.
std::string count_of(std::uint64_t count, std::string_view noun);

// A running count on standard error, if that is a terminal and the work lasts. It is wiped at the end.
class Progress {
 public:
  explicit Progress(std::string label, std::uint64_t total = 0);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void advance(std::uint64_t count);

 private:
  std::string label_;
  std::uint64_t total_;
  std::uint64_t done_ = 0;
  std::chrono::steady_clock::time_point next_draw_;
  bool visible_;
  bool drawn_ = false;
};

Option yes_option();
// Succeeds with --yes, or if the user agrees to `deed`, such as "delete topic orders".
Status confirm(const Arguments& arguments, std::string_view deed);

}  // namespace escrow::cli
