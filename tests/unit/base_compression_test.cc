#include <gmock/gmock.h>
#include <lz4frame.h>
#include <zlib.h>
#include <zstd.h>

#include "base/buffer.h"
#include "base/compression.h"
#include "support/results.h"

namespace escrow::testing {
namespace {

std::string lz4_frame(std::string_view plain, LZ4F_blockMode_t blocks) {
  const LZ4F_preferences_t preferences{.frameInfo = {.blockMode = blocks}};
  std::string packed(LZ4F_compressFrameBound(plain.size(), &preferences), '\0');
  packed.resize(LZ4F_compressFrame(packed.data(), packed.size(), plain.data(), plain.size(), &preferences));
  return packed;
}

std::string compressed(Codec codec, std::string_view plain) {
  if (codec == Codec::kLz4) return lz4_frame(plain, LZ4F_blockIndependent);
  std::string packed(plain.size() + kKiB, '\0');
  uLongf size = packed.size();
  if (codec == Codec::kZstd) {
    size = ZSTD_compress(packed.data(), packed.size(), plain.data(), plain.size(), 3);
  } else {
    compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(plain.data()),
             plain.size());
  }
  packed.resize(size);
  return packed;
}

std::string orders(std::size_t size) {
  std::string text;
  while (text.size() < size) text += fmt::format("order {} paid; ", text.size());
  text.resize(size);
  return text;
}

class Compression : public ::testing::TestWithParam<Codec> {};

TEST_P(Compression, AcceptsUpToTheLimitAndNoMore) {
  for (const std::size_t size : {std::size_t{1}, 64 * kKiB, 128 * kKiB, (300 * kKiB) + 1}) {
    const std::string body = compressed(GetParam(), orders(size));
    EXPECT_THAT(check_decompresses(GetParam(), body, size), Succeeds());
    EXPECT_THAT(check_decompresses(GetParam(), body, size - 1), Fails(Fault::kBadMessage, "more than"));
  }
}

TEST_P(Compression, RefusesEveryTruncation) {
  const std::string body = compressed(GetParam(), orders(600));
  for (std::size_t size = 0; size < body.size(); ++size) {
    EXPECT_THAT(check_decompresses(GetParam(), body.substr(0, size), kMiB), Fails(Fault::kBadMessage, "cut short"));
  }
}

TEST_P(Compression, RefusesPlainTextAndOtherCodecs) {
  EXPECT_THAT(check_decompresses(GetParam(), orders(100), kMiB), Fails(Fault::kBadMessage, "does not decompress"));
  const Codec other = GetParam() == Codec::kZlib ? Codec::kZstd : Codec::kZlib;
  EXPECT_FALSE(check_decompresses(GetParam(), compressed(other, orders(100)), kMiB));
}

TEST_P(Compression, TreatsWhatFollowsAStreamAsJavaDoes) {
  const std::string body = compressed(GetParam(), orders(100));
  const bool ignores_the_rest = GetParam() == Codec::kZlib;
  EXPECT_THAT(check_decompresses(GetParam(), body + body, 200), Succeeds());
  EXPECT_EQ(static_cast<bool>(check_decompresses(GetParam(), body + body, 199)), ignores_the_rest);
  EXPECT_EQ(static_cast<bool>(check_decompresses(GetParam(), body + "x", kMiB)), ignores_the_rest);
}

INSTANTIATE_TEST_SUITE_P(Codecs, Compression, ::testing::Values(Codec::kZlib, Codec::kLz4, Codec::kZstd));

TEST(CompressedBody, ZlibsChecksumIsVerified) {
  std::string body = compressed(Codec::kZlib, orders(100));
  body.back() ^= 1;
  EXPECT_THAT(check_decompresses(Codec::kZlib, body, kMiB), Fails(Fault::kBadMessage, "incorrect data check"));
}

TEST(CompressedBody, LinkedLz4BlocksAreRefusedInAnyFrame) {
  const std::string linked = lz4_frame(orders(200 * kKiB), LZ4F_blockLinked);
  for (const std::string& body : {linked, compressed(Codec::kLz4, "first") + linked}) {
    EXPECT_THAT(check_decompresses(Codec::kLz4, body, kMiB), Fails(Fault::kBadMessage, "linked blocks"));
  }
}

TEST(CompressedBody, WithoutACodecOnlyTheSizeCounts) {
  EXPECT_THAT(check_decompresses(Codec::kNone, "four", 4), Succeeds());
  EXPECT_THAT(check_decompresses(Codec::kNone, "four", 3), Fails(Fault::kBadMessage, "larger than 3"));
}

}  // namespace
}  // namespace escrow::testing
