#include "grpc/signature.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <array>

#include "base/result.h"
#include "wire/hex.h"

namespace escrow::grpc {

Authorization Authorization::parse(std::string_view header) {
  const auto after = [&](std::string_view name, std::string_view ends) -> std::string_view {
    const std::size_t found = header.find(name);
    if (found == std::string_view::npos) return {};
    const std::string_view rest = header.substr(found + name.size());
    return rest.substr(0, rest.find_first_of(ends));
  };
  // Go follows the key with a region and a service.
  return {after("Credential=", ",/"), after("Signature=", ", ")};
}

bool Verifier::matches(std::string_view signature, std::string_view date_time, std::string_view secret_key) {
  std::array<char, SHA_DIGEST_LENGTH> given{};
  if (date_time.empty() || signature.size() != 2 * given.size() || !wire::read_hex(signature, given.data())) {
    return false;
  }
  if (date_time != date_time_ || secret_key != secret_key_) {
    date_time_ = date_time;
    secret_key_ = secret_key;
    expected_.resize(given.size());
    ESCROW_CHECK(HMAC(EVP_sha1(), secret_key.data(), static_cast<int>(secret_key.size()),
                      reinterpret_cast<const unsigned char*>(date_time.data()), date_time.size(),
                      reinterpret_cast<unsigned char*>(expected_.data()), nullptr) != nullptr);
  }
  return CRYPTO_memcmp(given.data(), expected_.data(), given.size()) == 0;
}

}  // namespace escrow::grpc
