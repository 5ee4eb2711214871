#include <gtest/gtest.h>

#include <map>
#include <random>
#include <string>

#include "wire/frame.h"

namespace escrow::wire {
namespace {

using namespace std::string_literals;

class WireFrame : public ::testing::Test {
 protected:
  // Parses from a block of exactly the promised size, so that a sanitizer sees any read past it.
  Result<Frame> parse(std::string_view bytes) {
    padded_ = std::vector<char>(bytes.size() + Buffer::kSlack, '"');
    bytes.copy(padded_.data(), bytes.size());
    return parser_.parse({padded_.data(), bytes.size()});
  }

  Result<Frame> parse_header(std::string_view header, Encoding encoding = Encoding::kJson) {
    Buffer frame;
    frame.append_big_endian(static_cast<std::uint32_t>(header.size() + 4));
    frame.append_big_endian(static_cast<std::uint32_t>(header.size() | static_cast<std::size_t>(encoding) << 24));
    frame.append(header);
    return parse(frame.view());
  }

  static std::string refusal(const Result<Frame>& frame) { return frame ? "accepted" : frame.error().message; }

  std::string random_text() {
    static const std::vector<std::string> kPieces = {"a",  "order-42", "\"", "\\",   "\x01", "\x02",
                                                     "\n", "\0"s,      "é",  "订单", "😀",   "\x7f"};
    std::string text;
    for (auto count = random_() % 12; count > 0; --count) text += kPieces[random_() % kPieces.size()];
    return text;
  }

  FrameParser parser_;
  std::vector<char> padded_;
  Buffer out_;
  std::mt19937 random_{7};
};

TEST_F(WireFrame, SizeIsKnownAfterFourBytesAndBounded) {
  EXPECT_EQ(*frame_size("\0\0\1"s), 0);
  EXPECT_EQ(*frame_size("\0\0\1\0"s), 260);
  EXPECT_EQ(*frame_size("\0\xff\xff\xfc"s), kMaxFrameSize);
  EXPECT_FALSE(frame_size("\0\xff\xff\xfd"s));
  EXPECT_FALSE(frame_size("\xff\xff\xff\xff"s));
  EXPECT_FALSE(frame_size("\0\0\0\4"s));
}

TEST_F(WireFrame, ReadsWhatJavaSends) {
  const auto frame =
      parse_header(R"({"code":310,"extFields":{"a":"shop","e":"3","i":"TAGS\u0001paid\u0002","m":"true"},"flag":2,)"
                   R"("language":"JAVA","opaque":-7,"serializeTypeCurrentRPC":"JSON","version":401})");
  ASSERT_TRUE(frame) << refusal(frame);
  EXPECT_EQ(frame->request(), RequestCode::kSendMessageV2);
  EXPECT_TRUE(frame->is_one_way());
  EXPECT_FALSE(frame->is_response());
  EXPECT_EQ(frame->language, Language::kJava);
  EXPECT_EQ(frame->opaque, -7);
  EXPECT_EQ(frame->version, 401);
  EXPECT_EQ(frame->fields.text("i"), "TAGS\x01paid\x02");
  EXPECT_EQ(frame->fields.integer<int>("e"), 3);
  EXPECT_TRUE(frame->fields.is_true("m"));
  EXPECT_FALSE(frame->fields.integer<int>("a"));
  EXPECT_FALSE(frame->fields.find("b"));
}

TEST_F(WireFrame, ToleratesSpacesBareValuesNullsAndUnknownKeys) {
  const auto frame = parse_header(R"( { "x" : [1,{"code":9}], "code" : 11, "language" : 9, "remark" : null,)"
                                  R"( "extFields" : { "n" : -12 , "b" : true , "gone" : null, "\u0041" : "" } } )");
  ASSERT_TRUE(frame) << refusal(frame);
  EXPECT_EQ(frame->code, 11);
  EXPECT_EQ(frame->language, Language::kGo);
  EXPECT_EQ(frame->fields.size(), 3);
  EXPECT_EQ(frame->fields.text("n"), "-12");
  EXPECT_TRUE(frame->fields.is_true("b"));
  EXPECT_EQ(frame->fields.find("A"), "");
  EXPECT_TRUE(parse_header(R"({"code":1,"extFields":null})"));
}

TEST_F(WireFrame, WritesTheDocumentedBytes) {
  FrameWriter(out_, response_header(ResultCode::kSuccess, 5)).field("n", -1).field("t", "x").finish("hi");
  EXPECT_EQ(out_.view().substr(kFramePrefixSize),
            R"({"code":0,"extFields":{"n":"-1","t":"x"},"flag":1,"language":"JAVA","opaque":5,"version":479}hi)");
  out_.clear();
  FrameWriter(out_, one_way_header(RequestCode::kEndTransaction, 5, Encoding::kBinary), "r")
      .field("k", true)
      .finish("!");
  EXPECT_EQ(out_.view(), "\0\0\0\x26\1\0\0\x21\0\x25\0\1\xdf\0\0\0\5\0\0\0\2\0\0\0\1r\0\0\0\x0b\0\1k\0\0\0\4true!"s);
}

TEST_F(WireFrame, RandomFramesSurviveARoundTrip) {
  for (int round = 0; round < 2000; ++round) {
    const Header header{.code = static_cast<std::int32_t>(random_() % 2000),
                        .language = language_numbered(round % 14),
                        .opaque = static_cast<std::int32_t>(random_()),
                        .flag = round % 3,
                        .encoding = static_cast<Encoding>(random_() % 2)};
    const std::string remark = random_text();
    const std::string body = random_text();
    std::map<std::string, std::string> fields;
    for (auto count = random_() % 6; count > 0; --count) fields[random_text()] = random_text();

    const std::size_t start = out_.size();
    FrameWriter writer(out_, header, remark);
    for (const auto& [name, value] : fields) writer.field(name, value);
    writer.body().append(body);
    writer.finish();

    const auto frame = parse(out_.view().substr(start));
    ASSERT_TRUE(frame) << refusal(frame);
    EXPECT_EQ(static_cast<const Header&>(*frame), header);
    EXPECT_EQ(frame->remark, remark);
    EXPECT_EQ(frame->body, body);
    std::map<std::string, std::string> found;
    for (const Field& field : frame->fields) found.emplace(field.name, field.value);
    EXPECT_EQ(found, fields);
  }
}

TEST_F(WireFrame, TextThatIsNotUtf8IsReplacedInJson) {
  FrameWriter(out_, {}, "\xff-é-\xed\xa0\x80-\xe8\xae").finish();
  const auto frame = parse(out_.view());
  ASSERT_TRUE(frame) << refusal(frame);
  EXPECT_EQ(frame->remark, "\ufffd-é-\ufffd\ufffd\ufffd-\ufffd\ufffd");
}

TEST_F(WireFrame, PopCodesSurviveTheBinaryHeader) {
  FrameWriter(out_, request_header(RequestCode::kAckMessage, 1, Encoding::kBinary)).finish();
  EXPECT_EQ(name_of(parse(out_.view())->request()), "ACK_MESSAGE");
}

TEST_F(WireFrame, RefusalsNameTheCause) {
  EXPECT_EQ(refusal(parse_header("{}")), "the JSON header has no code");
  EXPECT_TRUE(
      refusal(parse_header(R"({"code":4294967296})")).starts_with("the JSON header is malformed at or after code"));
  EXPECT_FALSE(parse_header(R"({"code":1,"extFields":{"a":{}}})"));
  EXPECT_FALSE(parse_header("[1]"));
  EXPECT_FALSE(parse_header(""));
  EXPECT_EQ(refusal(parse("\0\0\0\5\2\0\0\1x"s)), "header encoding 2 is neither JSON (0) nor binary (1)");
  EXPECT_EQ(refusal(parse("\0\0\0\5\0\0\0\2x"s)), "a header of 2 bytes does not fit its frame of 9");
  for (const Encoding encoding : {Encoding::kJson, Encoding::kBinary}) {
    out_.clear();
    FrameWriter writer(out_, {.encoding = encoding});
    for (std::size_t i = 0; i <= kMaxFields; ++i) writer.field("n", i);
    writer.finish();
    EXPECT_EQ(refusal(parse(out_.view())), "the header has more than 256 fields");
  }
}

TEST_F(WireFrame, CutHeadersAreRefusedAndDamagedOnesLeaveTheParserUsable) {
  for (const Encoding encoding : {Encoding::kJson, Encoding::kBinary}) {
    out_.clear();
    FrameWriter(out_, {.code = 310, .encoding = encoding}, "why").field("i", "a\x01z").field("e", 3).finish();
    const std::string header(out_.view().substr(kFramePrefixSize));
    for (std::size_t size = 0; size < header.size(); ++size) {
      EXPECT_FALSE(parse_header(header.substr(0, size), encoding)) << header.substr(0, size);
    }
    for (int round = 0; round < 20000; ++round) {
      constexpr std::string_view kDamage = "{}[]\",:\\ 0n\xff";
      std::string damaged = header;
      for (int i = 0; i <= round % 4; ++i) damaged[random_() % damaged.size()] = kDamage[random_() % kDamage.size()];
      EXPECT_FALSE(refusal(parse_header(damaged, encoding)).empty());
    }
    EXPECT_EQ(parse(out_.view())->fields.text("i"), "a\x01z");
  }
}

}  // namespace
}  // namespace escrow::wire
