#include "net/self_signed.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>

#include "base/endpoint.h"
#include "base/whole_file.h"

namespace escrow::net {
namespace {

constexpr const char* kCertificateName = "certificate.pem";
constexpr const char* kKeyName = "key.pem";
constexpr int kValidDays = 3650;
constexpr int kSerialBits = 127;

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

bool add_extension(X509* certificate, int kind, const std::string& value) {
  const Owned<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, nullptr, kind, value.c_str()),
                                        X509_EXTENSION_free);
  return extension && X509_add_ext(certificate, extension.get(), -1) == 1;
}

bool fill_and_sign(X509* certificate, EVP_PKEY* key, const std::vector<std::string>& hosts) {
  std::string names;
  for (const std::string& host : hosts) {
    names += fmt::format("{}{}:{}", names.empty() ? "" : ",", Endpoint::parse(host, 0) ? "IP" : "DNS", host);
  }
  const Owned<BIGNUM> serial(BN_new(), BN_free);
  X509_NAME* subject = X509_get_subject_name(certificate);
  const auto* common_name = reinterpret_cast<const unsigned char*>("Escrow");
  // It starts a day ago, for clients whose clocks are behind.
  return X509_set_version(certificate, X509_VERSION_3) == 1 &&
         BN_rand(serial.get(), kSerialBits, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1 &&
         BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate)) != nullptr &&
         X509_time_adj_ex(X509_getm_notBefore(certificate), -1, 0, nullptr) != nullptr &&
         X509_time_adj_ex(X509_getm_notAfter(certificate), kValidDays, 0, nullptr) != nullptr &&
         X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, common_name, -1, -1, 0) == 1 &&
         X509_set_issuer_name(certificate, subject) == 1 && X509_set_pubkey(certificate, key) == 1 &&
         add_extension(certificate, NID_subject_alt_name, names) &&
         add_extension(certificate, NID_basic_constraints, "critical,CA:FALSE") &&
         add_extension(certificate, NID_ext_key_usage, "serverAuth") && X509_sign(certificate, key, EVP_sha256()) > 0;
}

Status save(Folder& folder, const std::string& name, BIO* text) {
  BUF_MEM* bytes = nullptr;
  BIO_get_mem_ptr(text, &bytes);
  return replace_file(folder, name, {{bytes->data, bytes->length}});
}

Status generate(Folder& folder, const std::vector<std::string>& hosts) {
  const Owned<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  const Owned<X509> certificate(X509_new(), X509_free);
  const Owned<BIO> key_text(BIO_new(BIO_s_mem()), BIO_free_all);
  const Owned<BIO> certificate_text(BIO_new(BIO_s_mem()), BIO_free_all);
  if (!key || !fill_and_sign(certificate.get(), key.get(), hosts) ||
      PEM_write_bio_PrivateKey(key_text.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) != 1 ||
      PEM_write_bio_X509(certificate_text.get(), certificate.get()) != 1) {
    return fail(Fault::kIo, "cannot make a self-signed certificate: {}", openssl_failure());
  }
  // The certificate comes last, so that a crash never leaves one without its key.
  ESCROW_TRY(save(folder, kKeyName, key_text.get()));
  return save(folder, kCertificateName, certificate_text.get());
}

}  // namespace

Result<Certificate> self_signed_certificate(Folder& folder, const std::vector<std::string>& hosts) {
  const auto names = folder.list();
  ESCROW_TRY(names);
  if (std::ranges::find(*names, kCertificateName) == names->end()) ESCROW_TRY(generate(folder, hosts));
  return Certificate{folder.path_of(kCertificateName), folder.path_of(kKeyName)};
}

}  // namespace escrow::net
