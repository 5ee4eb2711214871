#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "broker/sql92/number.h"

namespace escrow::broker::sql92 {

enum class Op : std::uint8_t {
  // Values, which have no operands.
  kNull,
  kTrue,
  kFalse,
  kNumber,
  kText,
  kProperty,
  // Any number of operands, so that a long chain makes a wide tree and not a deep one.
  kAnd,
  kOr,
  // One operand.
  kNot,
  kIsNull,
  // Two operands.
  kEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kContains,
  kStartsWith,
  kEndsWith,
  // The subject, then the lower and upper bounds.
  kBetween,
  // The subject, then texts in sorted order.
  kIn,
};

// A parsed expression. The parser bounds its height, so walking it by recursion is safe.
struct Node {
  Op op = Op::kNull;
  bool negated = false;  // NOT IN, NOT CONTAINS, IS NOT NULL, <> and the like.
  std::uint16_t height = 0;
  Number number = 0;  // Of kNumber.
  std::string text;   // Of kText, or the name of a kProperty.
  std::vector<Node> operands;

  bool operator==(const Node&) const = default;
};

}  // namespace escrow::broker::sql92
