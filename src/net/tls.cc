#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <array>
#include <system_error>

namespace escrow::net {
namespace {

constexpr std::size_t kRecordSize = SSL3_RT_MAX_PLAIN_LENGTH;
constexpr std::array<unsigned char, 3> kHttp2{2, 'h', '2'};

// A connection's application data is set if its port speaks HTTP/2.
int choose_protocol(SSL* ssl, const unsigned char** chosen, unsigned char* size, const unsigned char* offered,
                    unsigned offered_size, void* /*unused*/) {
  if (SSL_get_app_data(ssl) == nullptr) return SSL_TLSEXT_ERR_NOACK;
  const int found = SSL_select_next_proto(const_cast<unsigned char**>(chosen), size, kHttp2.data(), kHttp2.size(),
                                          offered, offered_size);
  return found == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

}  // namespace

std::string openssl_failure() {
  const auto first = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(first)) return std::generic_category().message(ERR_GET_REASON(first));
  const char* reason = ERR_reason_error_string(first);
  return reason != nullptr ? reason : "unknown cause";
}

Result<Tls> Tls::load(TlsMode mode, const Certificate& certificate) {
  Tls tls;
  tls.mode_ = mode;
  tls.context_ = {SSL_CTX_new(TLS_server_method()), SSL_CTX_free};
  SSL_CTX* context = tls.context_.get();
  if (context == nullptr) return fail(Fault::kIo, "cannot set up TLS: {}", openssl_failure());
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
  // Clients keep their connections, so resuming a session would save nothing.
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_alpn_select_cb(context, choose_protocol, nullptr);
  // Without this, an encrypted key would wait for a password from the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });

  if (SSL_CTX_use_certificate_chain_file(context, certificate.certificate_file.c_str()) != 1) {
    return fail(Fault::kInvalid, "cannot use {} as a PEM certificate: {}", certificate.certificate_file,
                openssl_failure());
  }
  if (SSL_CTX_use_PrivateKey_file(context, certificate.key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    return fail(Fault::kInvalid, "cannot use {} as the unencrypted PEM key of {}: {}", certificate.key_file,
                certificate.certificate_file, openssl_failure());
  }
  return tls;
}

Result<Tls> Tls::for_dialling() {
  Tls tls;
  tls.mode_ = TlsMode::kEnforcing;
  tls.dials_ = true;
  tls.context_ = {SSL_CTX_new(TLS_client_method()), SSL_CTX_free};
  if (!tls.context_) return fail(Fault::kIo, "cannot set up TLS: {}", openssl_failure());
  SSL_CTX_set_min_proto_version(tls.context_.get(), TLS1_3_VERSION);
  SSL_CTX_set_mode(tls.context_.get(), SSL_MODE_RELEASE_BUFFERS);
  return tls;
}

Tls Tls::for_http2() const {
  Tls copy = *this;
  copy.http2_ = true;
  return copy;
}

// Lets OpenSSL read and write the stream's own buffers. Its memory BIOs would copy, and never shrink.
struct TlsStream::Pipe {
  static TlsStream& stream_of(BIO* bio) { return *static_cast<TlsStream*>(BIO_get_data(bio)); }

  static int read(BIO* bio, char* into, std::size_t room, std::size_t* count) {
    std::string_view& incoming = stream_of(bio).incoming_;
    *count = incoming.copy(into, room);
    incoming.remove_prefix(*count);
    BIO_clear_retry_flags(bio);
    if (*count == 0) BIO_set_retry_read(bio);
    return *count == 0 ? 0 : 1;
  }

  static int write(BIO* bio, const char* bytes, std::size_t size, std::size_t* count) {
    stream_of(bio).outgoing_.append({bytes, size});
    *count = size;
    return 1;
  }

  static BIO* open(TlsStream& stream) {
    static const BIO_METHOD* const method = [] {
      BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "buffers");
      BIO_meth_set_read_ex(made, read);
      BIO_meth_set_write_ex(made, write);
      BIO_meth_set_ctrl(made, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
      return made;
    }();
    BIO* bio = BIO_new(method);
    ESCROW_CHECK(bio != nullptr);
    BIO_set_data(bio, &stream);
    BIO_set_init(bio, 1);
    return bio;
  }
};

TlsStream::TlsStream(const Tls& tls, Buffer& outgoing) : outgoing_(outgoing), ssl_(SSL_new(tls.context_.get())) {
  ESCROW_CHECK(ssl_ != nullptr);
  BIO* pipe = Pipe::open(*this);
  SSL_set_bio(ssl_, pipe, pipe);
  if (tls.http2_) SSL_set_app_data(ssl_, this);
  if (tls.dials_) {
    static constexpr std::array<unsigned char, 3> kOffer{2, 'h', '2'};
    if (tls.http2_) SSL_set_alpn_protos(ssl_, kOffer.data(), kOffer.size());
    SSL_connect(ssl_);  // Writes the first message, and then lacks the answer.
  } else {
    SSL_set_accept_state(ssl_);
  }
}

std::string TlsStream::binding() const {
  constexpr std::string_view kLabel = "EXPORTER-Channel-Binding";
  std::string key(32, '\0');
  ESCROW_CHECK(SSL_export_keying_material(ssl_, reinterpret_cast<unsigned char*>(key.data()), key.size(), kLabel.data(),
                                          kLabel.size(), nullptr, 0, 0) == 1);
  return key;
}

TlsStream::~TlsStream() { SSL_free(ssl_); }

Status TlsStream::decrypt(std::string_view incoming, Buffer& plain) {
  ERR_clear_error();  // SSL_get_error would take an older failure on this thread for this connection's.
  incoming_ = incoming;
  for (std::size_t count = 0; SSL_read_ex(ssl_, plain.prepare(kRecordSize), kRecordSize, &count) == 1;) {
    plain.commit(count);
  }
  incoming_ = {};
  established_ = established_ || SSL_is_init_finished(ssl_) == 1;
  // After the peer's goodbye, the requests before it must still be served. The end of the TCP stream follows.
  const int stop = SSL_get_error(ssl_, 0);
  if (stop == SSL_ERROR_WANT_READ || stop == SSL_ERROR_ZERO_RETURN) return {};
  return fail(Fault::kInvalid, "TLS failed: {}", openssl_failure());
}

Status TlsStream::encrypt(std::string_view plain) {
  if (plain.empty()) return {};
  // Growing record by record would copy the earlier ones again, and end at up to twice the size.
  static_cast<void>(
      outgoing_.prepare(plain.size() + (plain.size() / kRecordSize + 1) * SSL3_RT_MAX_ENCRYPTED_OVERHEAD));
  // The pipe takes all that it is given, so a write is never partial and never has to be repeated.
  std::size_t count = 0;
  if (SSL_write_ex(ssl_, plain.data(), plain.size(), &count) == 1) return {};
  return fail(Fault::kInvalid, "TLS failed: {}", openssl_failure());
}

}  // namespace escrow::net
