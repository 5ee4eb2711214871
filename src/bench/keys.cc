#include "bench/keys.h"

#include <fmt/format.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <array>
#include <vector>

#include "wire/signature.h"

namespace escrow::bench {

Status Keys::sign(std::string_view frames, wire::FrameParser& parser, Buffer& out) const {
  std::vector<wire::Field> fields;
  while (!frames.empty()) {
    const Result<std::size_t> size = wire::frame_size(frames);
    ESCROW_TRY(size);
    const Result<wire::Frame> frame = parser.parse(frames.substr(0, *size));
    ESCROW_TRY(frame);
    fields.assign(frame->fields.begin(), frame->fields.end());
    fields.push_back({wire::kAccessKeyField, access});
    wire::FrameWriter writer(out, *frame);
    for (const auto& [name, value] : fields) writer.field(name, value);
    writer.field(wire::kSignatureField, wire::sign(wire::Fields(fields), frame->body, secret)).finish(frame->body);
    frames.remove_prefix(*size);
  }
  return {};
}

std::string Keys::authorization(std::string_view date_time) const {
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  ESCROW_CHECK(HMAC(EVP_sha1(), secret.data(), static_cast<int>(secret.size()),
                    reinterpret_cast<const unsigned char*>(date_time.data()), date_time.size(), digest.data(),
                    nullptr) != nullptr);
  return fmt::format("MQv2-HMAC-SHA1 Credential={}, SignedHeaders=x-mq-date-time, Signature={:02X}", access,
                     fmt::join(digest, ""));
}

}  // namespace escrow::bench
