#include "broker/sql92/evaluate.h"

#include <algorithm>
#include <functional>
#include <span>
#include <variant>

#include "base/properties.h"
#include "base/text.h"

namespace escrow::broker::sql92 {
namespace {

using Null = std::monostate;
using Value = std::variant<Null, bool, Number, std::string_view>;

// In this order, AND is the lesser of its operands.
enum class Truth : std::uint8_t { kFalse, kUnknown, kTrue };

Truth truth(bool holds) { return holds ? Truth::kTrue : Truth::kFalse; }

Truth opposite(Truth value) { return value == Truth::kUnknown ? value : truth(value == Truth::kFalse); }

template <class T>
bool is(const Value& value) {
  return std::holds_alternative<T>(value);
}

// Only the text `true`, in any case, reads as TRUE.
bool as_boolean(const Value& value) {
  return is<bool>(value) ? std::get<bool>(value) : equal_ignoring_case(std::get<std::string_view>(value), "true");
}

// One expression applied to one message.
class Evaluation {
 public:
  explicit Evaluation(std::string_view packed_properties) : packed_(packed_properties) {}

  bool matches(const Node& tree) { return test(tree) == Truth::kTrue && !met_bad_number_; }

 private:
  Truth test(const Node& node) {
    const auto& operands = node.operands;
    const auto signed_as_written = [&](Truth result) { return node.negated ? opposite(result) : result; };
    switch (node.op) {
      case Op::kAnd:
        return chain(operands, Truth::kFalse);
      case Op::kOr:
        return chain(operands, Truth::kTrue);
      case Op::kNot:
        return opposite(test(operands[0]));
      case Op::kIsNull:
        return signed_as_written(truth(is<Null>(value(operands[0]))));
      case Op::kEqual:
        return signed_as_written(equal(value(operands[0]), value(operands[1])));
      case Op::kLess:
        return order(operands[0], operands[1], std::less());
      case Op::kLessOrEqual:
        return order(operands[0], operands[1], std::less_equal());
      case Op::kGreater:
        return order(operands[0], operands[1], std::greater());
      case Op::kGreaterOrEqual:
        return order(operands[0], operands[1], std::greater_equal());
      case Op::kBetween:
        return signed_as_written(between(operands[0], operands[1], operands[2]));
      case Op::kIn:
        return signed_as_written(among(operands[0], std::span(operands).subspan(1)));
      case Op::kContains:
      case Op::kStartsWith:
      case Op::kEndsWith:
        return truth(search(node));
      case Op::kTrue:
        return Truth::kTrue;
      case Op::kFalse:
      case Op::kNull:
      case Op::kNumber:
      case Op::kText:
      case Op::kProperty:
        break;
    }
    // In RocketMQ a bare property is FALSE whatever its text.
    return is<Null>(value(node)) ? Truth::kUnknown : Truth::kFalse;
  }

  Value value(const Node& node) {
    switch (node.op) {
      case Op::kNull:
        return Null();
      case Op::kFalse:
        return false;
      case Op::kNumber:
        return node.number;
      case Op::kText:
        return std::string_view(node.text);
      case Op::kProperty:
        return property(node.text);
      default:
        const Truth result = test(node);
        return result == Truth::kUnknown ? Value() : Value(result == Truth::kTrue);
    }
  }

  // Java drops a property whose value is empty, so that is NULL too.
  Value property(std::string_view name) {
    if (name != last_name_) {
      last_name_ = name;
      last_text_ = properties::find(packed_, name);
    }
    return last_text_.empty() ? Value() : Value(last_text_);
  }

  // AND and OR stop at the first operand that is `decisive`.
  Truth chain(std::span<const Node> operands, Truth decisive) {
    Truth result = opposite(decisive);
    for (const Node& operand : operands) {
      const Truth next = test(operand);
      if (next == decisive) return next;
      if (next == Truth::kUnknown) result = next;
    }
    return result;
  }

  Number as_number(const Value& value) {
    if (is<Number>(value)) return std::get<Number>(value);
    const std::optional<Number> number = parse_number(trim(std::get<std::string_view>(value)));
    if (!number) met_bad_number_ = true;
    return number.value_or(0);
  }

  // RocketMQ's `=` is lopsided: a missing left side gives NULL, a missing right side FALSE, and both TRUE.
  Truth equal(const Value& left, const Value& right) {
    if (left.index() == right.index()) return truth(left == right);
    if (is<Null>(left)) return Truth::kUnknown;
    if (is<Null>(right)) return Truth::kFalse;
    const bool boolean = is<bool>(left) || is<bool>(right);
    const bool numeric = is<Number>(left) || is<Number>(right);
    if (boolean) return truth(!numeric && as_boolean(left) == as_boolean(right));
    return truth(as_number(left) == as_number(right));
  }

  // The parser lets only numbers and properties be ordered.
  template <class Compare>
  Truth order(const Node& left_node, const Node& right_node, Compare compare) {
    const Value left = value(left_node);
    const Value right = value(right_node);
    if (is<Null>(left) || is<Null>(right)) return Truth::kUnknown;
    return truth(compare(as_number(left), as_number(right)));
  }

  Truth between(const Node& subject, const Node& low, const Node& high) {
    const Truth above = order(subject, low, std::greater_equal());
    return above == Truth::kFalse ? above : std::min(above, order(subject, high, std::less_equal()));
  }

  Truth among(const Node& subject, std::span<const Node> texts) {
    const Value found = value(subject);
    if (is<Null>(found)) return Truth::kUnknown;
    return truth(std::ranges::binary_search(texts, std::get<std::string_view>(found), std::less(), &Node::text));
  }

  // A missing property or an empty pattern is FALSE, for the NOT forms too.
  bool search(const Node& node) {
    const Value subject = value(node.operands[0]);
    const std::string_view pattern = node.operands[1].text;
    if (pattern.empty() || !is<std::string_view>(subject)) return false;
    const auto text = std::get<std::string_view>(subject);
    if (node.op == Op::kStartsWith) return text.starts_with(pattern) != node.negated;
    if (node.op == Op::kEndsWith) return text.ends_with(pattern) != node.negated;
    return (text.find(pattern) != std::string_view::npos) != node.negated;
  }

  std::string_view packed_;
  // Neighbouring conditions mostly ask about the same property.
  std::string_view last_name_;
  std::string_view last_text_;
  bool met_bad_number_ = false;
};

}  // namespace

bool matches(const Node& tree, std::string_view packed_properties) {
  return Evaluation(packed_properties).matches(tree);
}

}  // namespace escrow::broker::sql92
