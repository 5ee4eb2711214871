#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "broker/sql92/node.h"

namespace escrow::broker::sql92 {

// Thrown to unwind the parser, and caught before it returns.
struct SyntaxError {
  const char* at;  // Into the expression.
  std::string_view problem;
};

// Builds a tree from what the grammar recognises, operands first, and refuses operands of the wrong kind.
// Each `token` is a view into the expression.
class TreeBuilder {
 public:
  static constexpr std::size_t kMaxNesting = 64;

  void push_constant(Op op, std::string_view token);
  void push_number(std::string_view token);
  void push_text(std::string_view token);
  void push_property(std::string_view token);

  // Around parentheses and NOT, which are all that the grammar recurses on.
  void descend(const char* at);
  void ascend() { --nesting_; }

  // Starts an operation whose first operand is the latest value. Values pushed until `close` are its others.
  void open() { open_.push_back({.first = values_.size() - 1}); }
  void negate() { open_.back().negated = true; }
  // An AND or OR with one operand is just that operand.
  void close(Op op);

  Node finish();

 private:
  struct Value {
    Node node;
    const char* at;
  };
  struct Operation {
    std::size_t first = 0;  // Into `values_`.
    bool negated = false;
  };

  static void check_operand(Op op, std::size_t index, const Value& operand);

  std::vector<Value> values_;
  std::vector<Operation> open_;
  std::size_t nesting_ = 0;
};

}  // namespace escrow::broker::sql92
