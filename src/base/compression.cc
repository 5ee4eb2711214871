#include "base/compression.h"

#define ZLIB_CONST
#include <lz4frame.h>
#include <zlib.h>
#include <zstd.h>

#include <array>
#include <memory>
#include <span>

#include "base/buffer.h"

namespace escrow {
namespace {

// What one call of a decoder did.
struct Step {
  std::size_t consumed = 0;
  std::size_t produced = 0;
  bool complete = false;          // The input so far ends with a whole stream.
  const char* problem = nullptr;  // Why it cannot go on.
};

class Zlib {
 public:
  static constexpr std::string_view kName = "zlib";

  Zlib() { ESCROW_CHECK(inflateInit(&stream_) == Z_OK); }
  Zlib(const Zlib&) = delete;
  Zlib& operator=(const Zlib&) = delete;
  ~Zlib() { inflateEnd(&stream_); }

  Step step(std::string_view in, std::span<char> out) {
    stream_.next_in = reinterpret_cast<const Bytef*>(in.data());
    stream_.avail_in = static_cast<uInt>(in.size());
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = static_cast<uInt>(out.size());
    const int code = inflate(&stream_, Z_NO_FLUSH);
    const std::size_t produced = out.size() - stream_.avail_out;
    // Java's InflaterInputStream ignores whatever follows the stream.
    if (code == Z_STREAM_END) return {.consumed = in.size(), .produced = produced, .complete = true};
    if (code == Z_OK || code == Z_BUF_ERROR) return {.consumed = in.size() - stream_.avail_in, .produced = produced};
    return {.problem = stream_.msg != nullptr ? stream_.msg : zError(code)};
  }

 private:
  z_stream stream_{};
};

class Lz4 {
 public:
  static constexpr std::string_view kName = "LZ4";

  Lz4() { ESCROW_CHECK(!LZ4F_isError(LZ4F_createDecompressionContext(&context_, LZ4F_VERSION))); }
  Lz4(const Lz4&) = delete;
  Lz4& operator=(const Lz4&) = delete;
  ~Lz4() { LZ4F_freeDecompressionContext(context_); }

  Step step(std::string_view in, std::span<char> out) {
    if (between_frames_ && beyond_java(in)) return {.problem = "Java cannot read linked blocks or a dictionary"};
    Step step{.consumed = in.size(), .produced = out.size()};
    const std::size_t code = LZ4F_decompress(context_, out.data(), &step.produced, in.data(), &step.consumed, nullptr);
    if (LZ4F_isError(code)) return {.problem = LZ4F_getErrorName(code)};
    step.complete = between_frames_ = code == 0;
    return step;
  }

 private:
  // The C library reads kinds of frame that Java's LZ4FrameInputStream refuses.
  static bool beyond_java(std::string_view frame) {
    constexpr std::uint32_t kMagic = 0x184D2204;
    constexpr int kIndependentBlocks = 0x20;
    constexpr int kDictionary = 0x01;
    if (frame.size() <= sizeof kMagic || load<std::uint32_t>(frame.data()) != kMagic) return false;
    return (frame[sizeof kMagic] & (kIndependentBlocks | kDictionary)) != kIndependentBlocks;
  }

  LZ4F_dctx* context_ = nullptr;
  bool between_frames_ = true;
};

class Zstd {
 public:
  static constexpr std::string_view kName = "zstd";

  Zstd() { ESCROW_CHECK(context_ != nullptr); }

  Step step(std::string_view in, std::span<char> out) {
    ZSTD_inBuffer source{in.data(), in.size(), 0};
    ZSTD_outBuffer target{out.data(), out.size(), 0};
    const std::size_t code = ZSTD_decompressStream(context_.get(), &target, &source);
    if (ZSTD_isError(code)) return {.problem = ZSTD_getErrorName(code)};
    return {.consumed = source.pos, .produced = target.pos, .complete = code == 0};
  }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

// LZ4 and zstd frames may follow one another, so a complete stream ends the check only with the input.
template <class Decoder>
Status drain(std::string_view body, std::size_t max_size, std::string* kept) {
  const auto refuse = [](std::string_view why) {
    return fail(Fault::kBadMessage, "the body is flagged as {} but does not decompress: {}", Decoder::kName, why);
  };
  Decoder decoder;
  std::array<char, 64 * kKiB> scratch;
  std::size_t total = 0;
  while (true) {
    const Step step = decoder.step(body, scratch);
    if (step.problem != nullptr) return refuse(step.problem);
    total += step.produced;
    if (kept != nullptr) kept->append(scratch.data(), step.produced);
    if (total > max_size) {
      return fail(Fault::kBadMessage, "the {} body decompresses to more than {} bytes", Decoder::kName, max_size);
    }
    body.remove_prefix(step.consumed);
    if (step.complete && body.empty()) return {};
    if (step.consumed == 0 && step.produced == 0 && !step.complete) return refuse("it is cut short");
  }
}

Status decode(Codec codec, std::string_view body, std::size_t max_size, std::string* kept) {
  switch (codec) {
    case Codec::kZlib:
      return drain<Zlib>(body, max_size, kept);
    case Codec::kLz4:
      return drain<Lz4>(body, max_size, kept);
    case Codec::kZstd:
      return drain<Zstd>(body, max_size, kept);
    case Codec::kNone:
      if (kept != nullptr) kept->append(body.substr(0, max_size + 1));
      break;
  }
  if (body.size() > max_size) return fail(Fault::kBadMessage, "the body is larger than {} bytes", max_size);
  return {};
}

}  // namespace

Status check_decompresses(Codec codec, std::string_view body, std::size_t max_size) {
  return decode(codec, body, max_size, nullptr);
}

Start decompress_start(Codec codec, std::string_view body, std::size_t max_size) {
  Start start;
  start.is_whole = static_cast<bool>(decode(codec, body, max_size, &start.bytes));
  start.bytes.resize(std::min(start.bytes.size(), max_size));
  return start;
}

}  // namespace escrow
