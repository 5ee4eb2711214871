#include "broker/sql92/tree_builder.h"

#include <algorithm>
#include <span>
#include <string>
#include <utility>

namespace escrow::broker::sql92 {
namespace {

constexpr std::string_view kTooDeep = "the expression nests more than 64 levels deep";

// One level of parentheses holds at most an OR, an AND, an equality and an ordering. Only a chain such as
// `a = b = c = ...` gets any higher.
constexpr std::size_t kMaxHeight = 4 * (TreeBuilder::kMaxNesting + 1);

void require(bool holds, const char* at, std::string_view problem) {
  if (!holds) throw SyntaxError{at, problem};
}

}  // namespace

void TreeBuilder::push_constant(Op op, std::string_view token) { values_.push_back({{.op = op}, token.data()}); }

void TreeBuilder::push_number(std::string_view token) {
  // A sign may stand apart from its digits, and Java's suffix for a long means nothing here.
  std::string digits(token);
  std::erase_if(digits, [](char c) { return c <= ' ' || c == 'l' || c == 'L'; });
  const std::optional<Number> number = parse_number(digits);
  require(number.has_value(), token.data(), "the number is out of range");
  values_.push_back({{.op = Op::kNumber, .number = *number}, token.data()});
}

void TreeBuilder::push_text(std::string_view token) {
  Node node{.op = Op::kText};
  for (std::size_t i = 1; i + 1 < token.size(); i += token[i] == '\'' ? 2 : 1) node.text += token[i];
  values_.push_back({std::move(node), token.data()});
}

void TreeBuilder::push_property(std::string_view token) {
  values_.push_back({{.op = Op::kProperty, .text = std::string(token)}, token.data()});
}

void TreeBuilder::descend(const char* at) { require(++nesting_ <= kMaxNesting, at, kTooDeep); }

void TreeBuilder::close(Op op) {
  const Operation operation = open_.back();
  open_.pop_back();
  const std::span<Value> operands = std::span(values_).subspan(operation.first);
  if ((op == Op::kAnd || op == Op::kOr) && operands.size() == 1) return;

  Node node{.op = op, .negated = operation.negated};
  for (Value& operand : operands) {
    check_operand(op, node.operands.size(), operand);
    require(operand.node.height < kMaxHeight, operands.back().at, kTooDeep);
    node.height = std::max<std::uint16_t>(node.height, operand.node.height + 1);
    node.operands.push_back(std::move(operand.node));
  }
  if (op == Op::kIn) std::ranges::sort(std::span(node.operands).subspan(1), {}, &Node::text);
  if (op == Op::kBetween && !node.negated) {
    const Node& low = node.operands[1];
    const Node& high = node.operands[2];
    require(low.op != Op::kNumber || high.op != Op::kNumber || low.number <= high.number, operands[1].at,
            "the lower bound of BETWEEN is above the upper");
  }
  operands.front().node = std::move(node);
  values_.resize(operation.first + 1);
}

Node TreeBuilder::finish() {
  check_operand(Op::kAnd, 0, values_.back());
  return std::move(values_.back().node);
}

void TreeBuilder::check_operand(Op op, std::size_t index, const Value& operand) {
  const Op kind = operand.node.op;
  switch (op) {
    case Op::kAnd:
    case Op::kOr:
    case Op::kNot:
      return require(kind != Op::kNumber && kind != Op::kText, operand.at, "expected a condition, not a value");
    case Op::kEqual:
      return require(kind != Op::kNull, operand.at, "NULL cannot be compared; use IS NULL or IS NOT NULL");
    case Op::kLess:
    case Op::kLessOrEqual:
    case Op::kGreater:
    case Op::kGreaterOrEqual:
    case Op::kBetween:
      return require(kind == Op::kNumber || kind == Op::kProperty, operand.at,
                     "only numbers and properties can be compared by <, <=, >, >= and BETWEEN");
    case Op::kIn:
      return require(index > 0 || kind == Op::kProperty, operand.at, "expected a property before IN");
    default:
      return;
  }
}

}  // namespace escrow::broker::sql92
