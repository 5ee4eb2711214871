#include "broker/filter.h"

#include <gmock/gmock.h>

#include <random>

#include "base/hash.h"
#include "base/properties.h"
#include "support/results.h"

namespace escrow::testing {
namespace {

using broker::Filter;
using ::testing::ElementsAre;

std::string packed(std::initializer_list<std::pair<std::string_view, std::string_view>> pairs) {
  std::string text;
  for (const auto& [name, value] : pairs) properties::append(text, name, value);
  return text;
}

Filter by_tag(std::string_view expression) { return must(Filter::parse("TAG", expression)); }
Filter by_sql(std::string_view expression) { return must(Filter::parse("SQL92", expression)); }

std::string repeated(std::string_view text, std::size_t count) {
  std::string all;
  for (std::size_t i = 0; i < count; ++i) all += text;
  return all;
}

TEST(TagFilter, AStarOrNothingMatchesAll) {
  for (const Filter& filter : {Filter(), by_tag("*"), by_tag(" * "), must(Filter::parse("", ""))}) {
    EXPECT_TRUE(filter.matches_all());
    EXPECT_TRUE(filter.matches(""));
    EXPECT_TRUE(filter.may_match(7));
    EXPECT_EQ(filter.expression(), "*");
    EXPECT_EQ(filter.type(), "TAG");
  }
}

TEST(TagFilter, MatchesWholeTagsExactly) {
  const Filter filter = by_tag(" paid||已发货 || || a|b || paid");
  EXPECT_THAT(filter.tags(), ElementsAre("a|b", "paid", "已发货"));
  for (const std::string& tag : filter.tags()) {
    EXPECT_TRUE(filter.may_match(tag_hash(tag)));
    EXPECT_TRUE(filter.matches(packed({{"KEYS", "k"}, {"TAGS", tag}})));
  }
  EXPECT_FALSE(filter.may_match(tag_hash("created")));
  for (const char* tag : {"Paid", "pai", "a", ""}) EXPECT_FALSE(filter.matches(packed({{"TAGS", tag}}))) << tag;
  EXPECT_FALSE(filter.matches(packed({{"KEYS", "paid"}})));
}

TEST(TagFilter, ATagWithTheSameHashDoesNotMatch) {
  int twin = 0;
  while (tag_hash(std::to_string(twin)) != tag_hash("paid")) ++twin;
  EXPECT_TRUE(by_tag("paid").may_match(tag_hash(std::to_string(twin))));
  EXPECT_FALSE(by_tag("paid").matches(packed({{"TAGS", std::to_string(twin)}})));
}

TEST(Filter, EqualityIsByMeaning) {
  EXPECT_EQ(by_tag("a||b"), by_tag(" b || a || a"));
  EXPECT_NE(by_tag("a||b"), by_tag("a"));
  EXPECT_NE(by_tag("a"), Filter());
  EXPECT_NE(by_tag("a"), by_sql("a"));
  EXPECT_EQ(by_sql("a>1 and b in ('x','y')"), by_sql("(a > 1) AND b IN ('y', 'x')"));
  EXPECT_NE(by_sql("a = 'x y'"), by_sql("a = 'xy'"));
  EXPECT_NE(by_sql("a = 1"), by_sql("a <> 1"));
}

TEST(Filter, RefusesUnknownTypesEmptyListsAndHugeExpressions) {
  EXPECT_THAT(Filter::parse("CLASS", "a"), Fails(Fault::kBadFilter, "'CLASS'"));
  EXPECT_THAT(Filter::parse("TAG", "||"), Fails(Fault::kBadFilter, "expected a tag"));
  EXPECT_THAT(Filter::parse("TAG", std::string(65'536, 'a')), Succeeds());
  EXPECT_THAT(Filter::parse("SQL92", std::string(65'537, 'a')), Fails(Fault::kBadFilter, "limit is 65536"));
}

// TRUE, FALSE, or NULL where neither the condition nor its opposite matches.
std::string_view truth_of(std::string_view condition) {
  const std::string order = packed({{"TAGS", "paid"},
                                    {"n", "5"},
                                    {"ten", "10"},
                                    {"price", "100.5"},
                                    {"cold", "-3"},
                                    {"id", "9007199254740993"},
                                    {"vip", "True"},
                                    {"name", "O'Hara 上海"},
                                    {"empty", ""},
                                    {"notes", "x"},
                                    {"$in_1", "x"}});
  if (by_sql(condition).matches(order)) return "TRUE";
  return by_sql(fmt::format("NOT ({}\n)", condition)).matches(order) ? "FALSE" : "NULL";
}

void expect_all(std::string_view truth, std::initializer_list<std::string_view> conditions) {
  for (const std::string_view condition : conditions) EXPECT_EQ(truth_of(condition), truth) << condition;
}

TEST(Sql92, KeepsItsTextAndPassesEveryHash) {
  const Filter filter = by_sql("TAGS = 'a' ");
  EXPECT_EQ(filter.type(), "SQL92");
  EXPECT_EQ(filter.expression(), "TAGS = 'a' ");
  EXPECT_FALSE(filter.matches_all());
  EXPECT_TRUE(filter.may_match(tag_hash("b")));
}

TEST(Sql92, ComparesPropertiesAsNumbers) {
  expect_all("TRUE", {"n = 5", "n=5.0", "5 = n", "n <> 6", "n >= 5", "n <= +5", "n < ten", "n > .5e0", "price > 100",
                      "cold = -3", "cold < - 2.", "id = 9007199254740993L", "id > 9007199254740992"});
  expect_all("FALSE", {"n > 5", "n < 5", "n = '5.0'", "n = ten", "price = 100", "id = 9007199254740992"});
}

TEST(Sql92, TextThatIsNoNumberSpoilsTheMatchOnceReached) {
  expect_all("NULL", {"name > 1", "name = 1", "name > 1 OR TRUE", "name < TAGS"});
  expect_all("TRUE", {"TRUE OR name > 1"});
  expect_all("FALSE", {"FALSE AND name > 1"});
}

TEST(Sql92, ComparesTextAndBooleans) {
  expect_all("TRUE", {"TAGS = 'paid'", "name = 'O''Hara 上海'", "vip = TRUE", "name = FALSE", "(n > 1) = true"});
  expect_all("FALSE", {"TAGS = 'Paid'", "TAGS <> 'paid'", "TAGS = ''", "vip = FALSE", "vip", "1 = TRUE"});
}

TEST(Sql92, RangesAndLists) {
  expect_all("TRUE", {"n BETWEEN 5 AND 5", "n between cold and ten AND TRUE", "n NOT BETWEEN 6 AND 9",
                      "TAGS IN ('z', 'paid', 'a')", "TAGS NOT IN ('a')"});
  expect_all("FALSE", {"n BETWEEN 6 AND 9", "n BETWEEN 6 AND gone", "n NOT BETWEEN 1 AND 5", "TAGS IN ('pai')"});
}

TEST(Sql92, SearchesText) {
  expect_all("TRUE", {"name CONTAINS 'Hara'", "name STARTSWITH 'O'''", "name endswith '上海'", "name NOT CONTAINS 'z'",
                      "name NOT STARTSWITH 'Hara'", "name NOT ENDSWITH 'Hara'"});
  expect_all("FALSE", {"name CONTAINS 'hara'", "name NOT CONTAINS 'Hara'", "name CONTAINS ''", "name NOT CONTAINS ''",
                       "gone CONTAINS 'a'", "gone NOT CONTAINS 'a'"});
}

TEST(Sql92, AMissingPropertyIsNull) {
  expect_all("NULL", {"gone = 'a'", "gone <> 'a'", "gone > 1", "1 < gone", "gone IN ('a')", "gone NOT IN ('a')",
                      "gone BETWEEN 1 AND 2", "gone NOT BETWEEN 1 AND 2", "gone", "tags = 'paid'"});
  expect_all("TRUE", {"gone IS NULL", "empty IS NULL", "n IS NOT NULL", "gone > 1 IS NULL", "gone = lost"});
  expect_all("FALSE", {"n IS NULL", "gone is not null", "'a' = gone"});
}

TEST(Sql92, LogicHasThreeValuesAndSqlsPrecedence) {
  expect_all("TRUE", {"NULL OR TRUE", "TRUE OR TRUE AND FALSE", "NOT n = 6", "NOT NOT TRUE", "NOT TRUE OR TRUE"});
  expect_all("FALSE", {"NULL AND FALSE", "(TRUE OR TRUE) AND FALSE", "NOT FALSE AND FALSE"});
  expect_all("NULL", {"NULL AND TRUE", "FALSE OR NULL", "NOT NULL"});
}

TEST(Sql92, ReadsCommentsAndNamesThatStartLikeKeywords) {
  expect_all("TRUE", {"notes = 'x'", "$in_1 = 'x'", "/* a */ n\t=\r\n5 -- b"});
}

TEST(Sql92, NamesThePositionOfAFault) {
  const auto faults = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"", "1 (the end): expected a property"},
      {"a = 1 AND", "10 (the end): expected a property"},
      {"a == 1", R"(4 (near "= 1"): expected a property)"},
      {"a != 1", R"(3 (near "!= 1"): expected an operator)"},
      {"a = '上海' b", R"(10 (near "b"): expected an operator)"},
      {"a = 'x''", R"(6 (near "x''"): the quoted text is not closed)"},
      {"a /* b", R"(5 (near " b"): the comment is not closed)"},
      {"(a = 1", "7 (the end): expected )"},
      {"a IN (1)", R"x(7 (near "1)"): expected text)x"},
      {"1 IN ('a')", R"x(1 (near "1 IN ('a')"): expected a property before IN)x"},
      {"a NOT LIKE 'x'", R"(7 (near "LIKE 'x'"): expected BETWEEN)"},
      {"a IS 1", R"(6 (near "1"): expected NULL)"},
      {"a = NULL", R"(5 (near "NULL"): NULL cannot be compared)"},
      {"a > 'x'", R"(5 (near "'x'"): only numbers)"},
      {"a BETWEEN 2 AND 1", R"(11 (near "2 AND 1"): the lower bound)"},
      {"a > 1e999", R"(5 (near "1e999"): the number is out of range)"},
      {"a OR 1", R"(6 (near "1"): expected a condition)"},
      {"'a'", R"(1 (near "'a'"): expected a condition)"},
  });
  for (const auto& [expression, fault] : faults) {
    EXPECT_THAT(Filter::parse("SQL92", expression), Fails(Fault::kBadFilter, fmt::format("at position {}", fault)));
  }
}

TEST(Sql92, NestsSixtyFourLevelsAndNoMore) {
  EXPECT_TRUE(by_sql(repeated("a OR TRUE AND TRUE = (", 64) + "1 < 2" + repeated(")", 64)).matches(""));
  EXPECT_THAT(Filter::parse("SQL92", repeated("(", 65) + "a" + repeated(")", 65)),
              Fails(Fault::kBadFilter, "position 65 "));
  for (const std::string& deep : {repeated("(", 60'000), repeated("NOT ", 15'000), "a" + repeated("=a", 30'000)}) {
    EXPECT_THAT(Filter::parse("SQL92", deep), Fails(Fault::kBadFilter, "more than 64 levels"));
  }
}

TEST(Sql92, LongFlatChainsAreNotNesting) {
  EXPECT_TRUE(by_sql(repeated("(a=1)OR", 9000) + "(a=2)").matches(packed({{"a", "2"}})));
  EXPECT_FALSE(by_sql(repeated("a>1 AND ", 8000) + "a>2").matches(packed({{"a", "2"}})));
}

TEST(Sql92, AnyRunOfTokensIsRefusedOrObeysDoubleNegation) {
  const auto tokens = std::to_array<std::string_view>(
      {"a",   "b",   "c",  "1",       "'x'",      "TRUE",          "NULL",         "(", ")", "=", "<>", "<",
       "NOT", "AND", "OR", "IS NULL", "IN ('x')", "BETWEEN 0 AND", "CONTAINS 'x'", "'", "-"});
  const std::string message = packed({{"a", "1"}, {"b", "x"}});
  std::minstd_rand random(1);
  int accepted = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string expression;
    for (int i = 0; i <= round % 5; ++i) expression += fmt::format("{} ", tokens[random() % tokens.size()]);
    const Result<Filter> filter = Filter::parse("SQL92", expression);
    if (!filter) continue;
    ++accepted;
    ASSERT_EQ(filter->matches(message), by_sql("NOT NOT (" + expression + ")").matches(message)) << expression;
  }
  EXPECT_GT(accepted, 300);
}

}  // namespace
}  // namespace escrow::testing
