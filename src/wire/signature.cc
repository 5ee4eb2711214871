#include "wire/signature.h"

#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

namespace escrow::wire {
namespace {

// Go does not sign the first, and Java before 4.9.4 not the second.
constexpr std::array<std::string_view, 2> kSometimesUnsigned{"SecurityToken", "_UNIQUE_KEY_QUERY"};

const unsigned char* unsigned_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

// Kept for the thread's life, because finding the algorithm costs more than signing a request.
class HmacSha1 {
 public:
  HmacSha1() {
    std::string digest = "SHA1";
    const std::array parameters{OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest.data(), 0),
                                OSSL_PARAM_construct_end()};
    ESCROW_CHECK(EVP_MAC_CTX_set_params(context_.get(), parameters.data()) == 1);
  }

  void begin(std::string_view key) {
    ESCROW_CHECK(EVP_MAC_init(context_.get(), unsigned_bytes(key), key.size(), nullptr) == 1);
  }
  void add(std::string_view text) {
    ESCROW_CHECK(EVP_MAC_update(context_.get(), unsigned_bytes(text), text.size()) == 1);
  }
  std::string finish_in_base64() {
    std::array<unsigned char, 20> digest{};
    std::size_t size = 0;
    ESCROW_CHECK(EVP_MAC_final(context_.get(), digest.data(), &size, digest.size()) == 1);
    std::array<unsigned char, 29> text{};  // With the zero that ends it.
    return {text.begin(), text.begin() + EVP_EncodeBlock(text.data(), digest.data(), static_cast<int>(size))};
  }

 private:
  std::unique_ptr<EVP_MAC, decltype(&EVP_MAC_free)> mac_{EVP_MAC_fetch(nullptr, "HMAC", nullptr), EVP_MAC_free};
  std::unique_ptr<EVP_MAC_CTX, decltype(&EVP_MAC_CTX_free)> context_{EVP_MAC_CTX_new(mac_.get()), EVP_MAC_CTX_free};
};

}  // namespace

std::string sign(const Fields& fields, std::string_view body, std::string_view secret_key, std::string_view except) {
  thread_local HmacSha1 hmac;
  std::vector<Field> sorted(fields.begin(), fields.end());
  std::ranges::sort(sorted, {}, &Field::name);
  hmac.begin(secret_key);
  for (const auto& [name, value] : sorted) {
    if (name != kSignatureField && name != except) hmac.add(value);
  }
  hmac.add(body);
  return hmac.finish_in_base64();
}

bool is_signed_with(const Frame& frame, std::string_view secret_key) {
  const std::string_view given = frame.fields.text(kSignatureField);
  const auto matches = [&](std::string_view except) {
    if (!frame.fields.find(except)) return false;
    const std::string expected = sign(frame.fields, frame.body, secret_key, except);
    return given.size() == expected.size() && CRYPTO_memcmp(given.data(), expected.data(), expected.size()) == 0;
  };
  return matches(kSignatureField) || std::ranges::any_of(kSometimesUnsigned, matches);
}

}  // namespace escrow::wire
