#include <gmock/gmock.h>

#include <future>
#include <numeric>

#include "base/buffer.h"
#include "base/endpoint.h"
#include "base/hash.h"
#include "base/logging.h"
#include "base/properties.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "support/results.h"
#include "support/sim_executor.h"

namespace escrow::testing {
namespace {

using ::testing::ElementsAre;

TEST(Buffer, KeepsItsContentsThroughGrowthAndConsumption) {
  Buffer buffer;
  std::string expected;
  for (std::size_t round = 1; round < 300; ++round) {
    const std::string piece(round * 7 % 500, static_cast<char>(round));
    buffer.append(piece);
    expected += piece;
    const std::size_t taken = std::min(expected.size(), round * 13 % 450);
    buffer.consume(taken);
    expected.erase(0, taken);
    ASSERT_EQ(buffer.view(), expected);
  }
}

TEST(Buffer, ReusesConsumedRoom) {
  Buffer buffer;
  buffer.append('x');
  for (int i = 0; i < 10'000; ++i) {
    buffer.append("0123456789");
    buffer.consume(10);
  }
  EXPECT_EQ(buffer.view(), "9");
  EXPECT_LT(buffer.capacity(), kKiB);
}

TEST(Buffer, AppendsNumbersInNetworkOrder) {
  Buffer buffer;
  buffer.append_big_endian<std::uint16_t>(0x0102);
  buffer.append_big_endian<std::int32_t>(-2);
  buffer.append_big_endian<std::uint64_t>(0x0102030405060708);
  EXPECT_EQ(buffer.view(), "\x01\x02\xFF\xFF\xFF\xFE\x01\x02\x03\x04\x05\x06\x07\x08");
}

TEST(Hash, MatchesThePublishedCheckValues) {
  EXPECT_EQ(~crc32c("123456789", ~0U), 0xE3069283);
  EXPECT_EQ(crc32c("6789", crc32c("12345", 7)), crc32c("123456789", 7));
  EXPECT_EQ(crc32_ieee("123456789"), 0xCBF43926);
  EXPECT_EQ(hash64(""), 0x2D06800538D394C2);
  EXPECT_EQ(tag_hash(""), 0x94C2);
}

TEST(Endpoint, ParsesAndPrintsBothFamilies) {
  EXPECT_EQ(Endpoint::parse("127.0.0.9", 80)->text(), "127.0.0.9:80");
  EXPECT_EQ(Endpoint::parse("0:0::1", 80)->text(), "[::1]:80");
  EXPECT_EQ(Endpoint::from_address(Endpoint::parse("::1", 0)->address(), 5), Endpoint::parse("::1", 5));
  EXPECT_FALSE(Endpoint::parse("localhost", 80));
}

TEST(Endpoint, KnowsLoopback) {
  for (const char* host : {"127.0.0.1", "127.9.9.9", "::1"}) EXPECT_TRUE(Endpoint::parse(host, 0)->is_loopback());
  for (const char* host : {"0.0.0.0", "::", "7f00::1"}) EXPECT_FALSE(Endpoint::parse(host, 0)->is_loopback());
}

TEST(Properties, TheLastValueWinsAndBrokenPairsArePassedOver) {
  std::string packed = "junk\x02";
  properties::append(packed, "k", "first");
  properties::append(packed, "k", "last");
  packed.pop_back();
  EXPECT_EQ(properties::find(packed, "k"), "last");
  EXPECT_EQ(properties::find(packed, "junk"), "");
}

TEST(Text, NumbersMustBeTheWholeTextAndInRange) {
  EXPECT_EQ(parse_integer<std::int8_t>("-128"), -128);
  for (const char* text : {"", "128", "1 ", "1.0"}) EXPECT_FALSE(parse_integer<std::int8_t>(text)) << text;
  EXPECT_EQ(parse_decimal("2.5e1"), 25.0);
  for (const char* text : {"", "1,5", "nan", "inf", "1e999"}) EXPECT_FALSE(parse_decimal(text)) << text;
}

TEST(Text, TrimsAndFoldsOnlyAscii) {
  EXPECT_EQ(trim(" \t订 单\r\n"), "订 单");
  EXPECT_TRUE(equal_ignoring_case("ListenPort", "listenPORT"));
  EXPECT_FALSE(equal_ignoring_case("É", "é"));
}

TEST(Text, AnExcerptEndsBetweenCharacters) {
  EXPECT_EQ(excerpt(std::string(159, 'a') + "订单"), std::string(159, 'a'));
}

TEST(Result, TryPassesTheErrorOn) {
  const auto after = [](const Status& first) -> Result<int> {
    ESCROW_TRY(first);
    return 2;
  };
  EXPECT_EQ(must(after({})), 2);
  EXPECT_THAT(after(fail(Fault::kIo, "disk {}", 1)), Fails(Fault::kIo, "disk 1"));
}

TEST(Logging, EscapesControlCharacters) {
  static std::string said;
  say::redirect([](say::Level /*level*/, std::string_view text) { said = text; });
  say::warning("topic {}", "a\n\x1B[2J");
  say::redirect(nullptr);
  EXPECT_EQ(said, R"(topic a\x0a\x1b[2J)");
}

TEST(Executors, OffloadAnswersOnTheCore) {
  SimExecutor core;
  SimExecutor worker;
  int answer = 0;
  Executors{core, worker, worker, worker}.offload(worker, [] { return 42; }, [&](int result) { answer = result; });
  EXPECT_EQ(worker.run_all(), 1);
  EXPECT_EQ(answer, 0);
  EXPECT_EQ(core.run_all(), 1);
  EXPECT_EQ(answer, 42);
}

TEST(ThreadPool, OneThreadRunsEverythingInOrderBeforeItEnds) {
  std::vector<int> ran;
  {
    ThreadPool pool("test", 1);
    for (int i = 0; i < 1000; ++i) pool.post([&ran, i] { ran.push_back(i); });
  }
  std::vector<int> expected(1000);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(ran, expected);
}

TEST(ThreadPool, JoinRunsWhatTasksPost) {
  std::vector<int> ran;
  ThreadPool pool("test", 1);
  pool.post([&] {
    pool.post([&] { ran.push_back(2); });
    ran.push_back(1);
  });
  pool.join();
  EXPECT_THAT(ran, ElementsAre(1, 2));
}

TEST(ThreadPool, NamedThreadsRunSideBySide) {
  std::promise<std::string> name;
  std::string seen;
  ThreadPool pool("a-name-too-long-for-the-kernel", 2);
  pool.post([&] { seen = name.get_future().get(); });
  pool.post([&] {
    std::array<char, 16> text{};
    pthread_getname_np(pthread_self(), text.data(), text.size());
    name.set_value(text.data());
  });
  pool.join();
  EXPECT_EQ(seen, "a-name-too-long");
}

}  // namespace
}  // namespace escrow::testing
