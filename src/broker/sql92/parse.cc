#include "broker/sql92/parse.h"

#include <algorithm>
#include <tao/pegtl.hpp>

#include "base/text.h"
#include "broker/sql92/tree_builder.h"

namespace escrow::broker::sql92 {
namespace {

namespace peg = tao::pegtl;
using peg::one;
using peg::opt;
using peg::plus;
using peg::seq;
using peg::sor;
using peg::star;

// No rule backtracks over an action: once a token has chosen a branch, the rest of it is required.

// Matches `Rule`, or else stops the parse with `Rule::kExpected`.
template <class Rule>
struct Missing : peg::success {};
template <class Rule>
struct Required : sor<Rule, Missing<Rule>> {};

// Rules that match nothing, and tell the builder what has been seen.
struct Open : peg::success {};
struct Negate : peg::success {};
struct Ascend : peg::success {};
template <Op>
struct Close : peg::success {};
template <Op, class Word>
struct Constant : Word {};
template <class Rule>
struct Descend : Rule {};

struct CommentEnd : peg::until<peg::string<'*', '/'>> {
  static constexpr std::string_view kExpected = "the comment is not closed";
};
struct BlockComment : seq<peg::string<'/', '*'>, Required<CommentEnd>> {};
struct LineComment : seq<peg::two<'-'>, star<peg::not_one<'\n', '\r'>>> {};
struct Gap : star<sor<peg::space, LineComment, BlockComment>> {};
template <class Rule>
struct Token : seq<Rule, Gap> {};

struct NameCharacter : sor<peg::identifier_other, one<'$'>> {};
template <char... Letters>
struct Keyword : seq<peg::istring<Letters...>, peg::not_at<NameCharacter>> {};
struct And : Keyword<'a', 'n', 'd'> {};
struct Or : Keyword<'o', 'r'> {};
struct Not : Keyword<'n', 'o', 't'> {};
struct Is : Keyword<'i', 's'> {};
struct In : Keyword<'i', 'n'> {};
struct Null : Keyword<'n', 'u', 'l', 'l'> {};
struct True : Keyword<'t', 'r', 'u', 'e'> {};
struct False : Keyword<'f', 'a', 'l', 's', 'e'> {};
struct Between : Keyword<'b', 'e', 't', 'w', 'e', 'e', 'n'> {};
struct Contains : Keyword<'c', 'o', 'n', 't', 'a', 'i', 'n', 's'> {};
struct StartsWith : Keyword<'s', 't', 'a', 'r', 't', 's', 'w', 'i', 't', 'h'> {};
struct EndsWith : Keyword<'e', 'n', 'd', 's', 'w', 'i', 't', 'h'> {};
struct Reserved : sor<And, Or, Not, Is, In, Between, Contains, StartsWith, EndsWith> {};

struct Digits : plus<peg::digit> {};
struct Exponent : seq<one<'e', 'E'>, opt<one<'+', '-'>>, Digits> {};
struct Mantissa : sor<seq<Digits, opt<one<'.'>, star<peg::digit>>>, seq<one<'.'>, Digits>> {};
struct Numeral
    : seq<opt<one<'+', '-'>, star<peg::space>>, sor<seq<Digits, one<'l', 'L'>>, seq<Mantissa, opt<Exponent>>>> {};
struct TextEnd : seq<star<sor<peg::two<'\''>, peg::not_one<'\''>>>, one<'\''>> {
  static constexpr std::string_view kExpected = "the quoted text is not closed";
};
struct Text : seq<one<'\''>, Required<TextEnd>> {};
struct Property : seq<peg::not_at<sor<Reserved, peg::digit>>, plus<NameCharacter>> {};

struct Pattern : Token<Text> {
  static constexpr std::string_view kExpected = "expected text in single quotes";
};
struct LeftParenthesis : Token<one<'('>> {
  static constexpr std::string_view kExpected = "expected (";
};
struct RightParenthesis : Token<one<')'>> {
  static constexpr std::string_view kExpected = "expected )";
};
struct BoundsSeparator : Token<And> {
  static constexpr std::string_view kExpected = "expected AND between the bounds";
};
struct NullAfterIs : Token<Null> {
  static constexpr std::string_view kExpected = "expected NULL or NOT NULL after IS";
};

struct Disjunction;
struct Group : seq<Token<Descend<one<'('>>>, Disjunction, Required<RightParenthesis>, Ascend> {};
struct Literal : sor<Text, Numeral, Constant<Op::kTrue, True>, Constant<Op::kFalse, False>, Constant<Op::kNull, Null>> {
};
struct Negation;
struct Operand : sor<Token<Literal>, Token<Property>, Group, Negation> {
  static constexpr std::string_view kExpected = "expected a property, a number, text in single quotes or (";
};

template <Op Kind, class... Symbol>
struct Ordering : seq<Token<seq<Symbol...>>, Open, Required<Operand>, Close<Kind>> {};
struct Orderings
    : sor<Ordering<Op::kLessOrEqual, one<'<'>, one<'='>>, Ordering<Op::kGreaterOrEqual, one<'>'>, one<'='>>,
          Ordering<Op::kLess, one<'<'>, peg::not_at<one<'>'>>>, Ordering<Op::kGreater, one<'>'>>> {};

template <Op Kind, class Word>
struct Search : seq<Token<Word>, Required<Pattern>, Close<Kind>> {};
struct Range
    : seq<Token<Between>, Required<Operand>, Required<BoundsSeparator>, Required<Operand>, Close<Op::kBetween>> {};
struct List : seq<Token<In>, Required<LeftParenthesis>, peg::list<Required<Pattern>, Token<one<','>>>,
                  Required<RightParenthesis>, Close<Op::kIn>> {};
struct Test : sor<Range, List, Search<Op::kContains, Contains>, Search<Op::kStartsWith, StartsWith>,
                  Search<Op::kEndsWith, EndsWith>> {
  static constexpr std::string_view kExpected = "expected BETWEEN, IN, CONTAINS, STARTSWITH or ENDSWITH after NOT";
};
struct OptionalNot : opt<Token<Not>, Negate> {};
struct SignedTest
    : seq<peg::at<sor<Not, Between, In, Contains, StartsWith, EndsWith>>, Open, OptionalNot, Required<Test>> {};
struct Comparison : seq<Required<Operand>, opt<sor<Orderings, SignedTest>>> {};

struct Equal : seq<Token<one<'='>>, Open, Comparison, Close<Op::kEqual>> {};
struct Unequal : seq<Token<peg::string<'<', '>'>>, Open, Negate, Comparison, Close<Op::kEqual>> {};
struct IsNull : seq<Token<Is>, Open, OptionalNot, Required<NullAfterIs>, Close<Op::kIsNull>> {};
struct Condition : seq<Comparison, star<sor<Equal, Unequal, IsNull>>> {};

struct Negation : seq<Token<Descend<Not>>, Condition, Open, Close<Op::kNot>, Ascend> {};
struct Conjunction : seq<Condition, Open, star<Token<And>, Condition>, Close<Op::kAnd>> {};
struct Disjunction : seq<Conjunction, Open, star<Token<Or>, Conjunction>, Close<Op::kOr>> {};

struct End : peg::eof {
  static constexpr std::string_view kExpected = "expected an operator such as =, <>, AND or OR, or the end";
};
struct Grammar : seq<Gap, Disjunction, Required<End>> {};

template <class Rule>
struct Action : peg::nothing<Rule> {};

template <void (TreeBuilder::*Method)()>
struct Calls {
  static void apply0(TreeBuilder& builder) { (builder.*Method)(); }
};
template <>
struct Action<Open> : Calls<&TreeBuilder::open> {};
template <>
struct Action<Negate> : Calls<&TreeBuilder::negate> {};
template <>
struct Action<Ascend> : Calls<&TreeBuilder::ascend> {};

template <void (TreeBuilder::*Method)(std::string_view)>
struct Pushes {
  static void apply(const auto& matched, TreeBuilder& builder) { (builder.*Method)(matched.string_view()); }
};
template <>
struct Action<Numeral> : Pushes<&TreeBuilder::push_number> {};
template <>
struct Action<Text> : Pushes<&TreeBuilder::push_text> {};
template <>
struct Action<Property> : Pushes<&TreeBuilder::push_property> {};

template <Op Kind, class Word>
struct Action<Constant<Kind, Word>> {
  static void apply(const auto& matched, TreeBuilder& builder) { builder.push_constant(Kind, matched.string_view()); }
};
template <Op Kind>
struct Action<Close<Kind>> {
  static void apply0(TreeBuilder& builder) { builder.close(Kind); }
};
template <class Rule>
struct Action<Descend<Rule>> {
  static void apply(const auto& matched, TreeBuilder& builder) { builder.descend(matched.begin()); }
};
template <class Rule>
struct Action<Missing<Rule>> {
  static void apply(const auto& matched, TreeBuilder& /*builder*/) {
    throw SyntaxError{matched.begin(), Rule::kExpected};
  }
};

Error describe(const SyntaxError& error, std::string_view expression) {
  const std::string_view before(expression.data(), error.at);
  const std::string_view rest = expression.substr(before.size());
  const auto position = 1 + std::ranges::count_if(before, [](char c) { return (c & 0xC0) != 0x80; });
  const std::string place =
      rest.empty() ? "the end" : fmt::format("near \"{}\"", excerpt(rest.substr(0, rest.find_first_of("\r\n"))));
  return fail(Fault::kBadFilter, "bad SQL92 filter at position {} ({}): {}", position, place, error.problem);
}

}  // namespace

Result<Node> parse(std::string_view expression) {
  TreeBuilder builder;
  try {
    peg::memory_input<peg::tracking_mode::lazy> input(expression.data(), expression.size(), "");
    ESCROW_CHECK((peg::parse<Grammar, Action>(input, builder)));
    return builder.finish();
  } catch (const SyntaxError& error) {
    return describe(error, expression);
  }
}

}  // namespace escrow::broker::sql92
