#include <gmock/gmock.h>
#include <openssl/ssl.h>

#include "app/security.h"
#include "app/text_file.h"
#include "support/results.h"
#include "support/temp_folder.h"

namespace escrow::testing {
namespace {

using app::Security;
using ::testing::HasSubstr;

// A client that trusts one certificate, and the server's stream, joined by memory.
struct TlsPair {
  TlsPair(const Security& security, const char* host) : server(security.tls, from_server) {
    SSL_CTX_load_verify_file(context, security.certificate.certificate_file.c_str());
    SSL_set_verify(client, SSL_VERIFY_PEER, nullptr);
    SSL_set1_host(client, host);
    SSL_set_bio(client, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_connect_state(client);
  }
  ~TlsPair() {
    SSL_free(client);
    SSL_CTX_free(context);
  }

  // Passes on what both sides have written, to the server in pieces of `step` bytes.
  Status exchange(int step) {
    std::string piece(step, '\0');
    for (int size = 0; (size = BIO_read(SSL_get_wbio(client), piece.data(), step)) > 0;) {
      ESCROW_TRY(server.decrypt(std::string_view(piece).substr(0, size), received));
    }
    BIO_write(SSL_get_rbio(client), from_server.data(), static_cast<int>(from_server.size()));
    from_server.clear();
    return {};
  }

  Status shake_hands(int step) {
    for (int flight = 0; flight < 2; ++flight) {
      SSL_do_handshake(client);
      ESCROW_TRY(exchange(step));
    }
    return {};
  }

  SSL_CTX* context = SSL_CTX_new(TLS_client_method());
  SSL* client = SSL_new(context);
  Buffer from_server;
  Buffer received;
  net::TlsStream server;
};

class AccessTls : public ::testing::Test {
 protected:
  TempFolder temp_;
  app::Settings settings_{.data_dir = temp_.path(), .advertised_host = "mq.example"};
  Security security_ = must(Security::open(settings_));
};

TEST_F(AccessTls, CarriesBytesHoweverTheyAreCut) {
  const std::string large(100'000, 'x');
  for (const int step : {1, 1000, 1'000'000}) {
    TlsPair pair(security_, "mq.example");
    ASSERT_THAT(pair.shake_hands(step), Succeeds());
    ASSERT_TRUE(pair.server.established());
    SSL_write(pair.client, large.data(), static_cast<int>(large.size()));
    ASSERT_THAT(pair.server.encrypt("answer"), Succeeds());
    ASSERT_THAT(pair.exchange(step), Succeeds());
    EXPECT_EQ(pair.received.view(), large);
    std::string answer(6, '\0');
    SSL_read(pair.client, answer.data(), 6);
    EXPECT_EQ(answer, "answer");
  }
}

TEST_F(AccessTls, ARequestJustBeforeTheGoodbyeIsKept) {
  TlsPair pair(security_, "127.0.0.1");
  ASSERT_THAT(pair.shake_hands(4096), Succeeds());
  SSL_write(pair.client, "commit", 6);
  SSL_shutdown(pair.client);
  EXPECT_THAT(pair.exchange(4096), Succeeds());
  EXPECT_EQ(pair.received.view(), "commit");
}

TEST_F(AccessTls, OnlyAPortForHttp2AgreesToIt) {
  const auto agreed = [&](std::string_view offer) -> std::string {
    TlsPair pair(security_, "localhost");
    SSL_set_alpn_protos(pair.client, reinterpret_cast<const unsigned char*>(offer.data()), offer.size());
    if (!pair.shake_hands(4096)) return "refused";
    const unsigned char* name = nullptr;
    unsigned size = 0;
    SSL_get0_alpn_selected(pair.client, &name, &size);
    return {name, name + size};
  };
  EXPECT_EQ(agreed("\2h2"), "");
  security_.tls = security_.tls.for_http2();
  EXPECT_EQ(agreed("\10grpc-exp\2h2"), "h2");
  EXPECT_EQ(agreed("\10http/1.1"), "refused");
}

TEST_F(AccessTls, ABadHandshakeFails) {
  TlsPair stranger(security_, "other.example");
  EXPECT_THAT(stranger.shake_hands(4096), Fails(Fault::kInvalid, "TLS failed"));
  TlsPair oversized(security_, "localhost");
  EXPECT_THAT(oversized.server.decrypt({"\x16\x03\x01\x00\x04\x01\xFF\xFF\xFF", 9}, oversized.received),
              Fails(Fault::kInvalid, "excessive message size"));
  EXPECT_FALSE(oversized.server.established());
}

TEST_F(AccessTls, TheSelfSignedCertificateIsKeptAndItsKeyIsPrivate) {
  const std::string first = must(app::read_text_file(temp_.path_of("tls/certificate.pem")));
  must(Security::open(settings_));
  EXPECT_EQ(must(app::read_text_file(temp_.path_of("tls/certificate.pem"))), first);
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(temp_.path_of("tls/key.pem")).permissions(),
            perms::owner_read | perms::owner_write);
}

TEST_F(AccessTls, FilesThatWillNotDoStopTheStart) {
  const TempFolder other;
  const Security unrelated = must(Security::open({.data_dir = other.path()}));
  const auto read = [](const std::string& certificate, const std::string& key) {
    const auto security = Security::read({.tls_certificate_file = certificate, .tls_key_file = key});
    return security ? "accepted" : security.error().message;
  };
  const auto& [certificate, key] = security_.certificate;
  EXPECT_EQ(read(certificate, key), "accepted");
  EXPECT_THAT(read(certificate, unrelated.certificate.key_file), HasSubstr("key values mismatch"));
  EXPECT_THAT(read(key, certificate), HasSubstr("key.pem as a PEM certificate"));
  EXPECT_THAT(read(temp_.path_of("gone"), key), HasSubstr("No such file"));
}

}  // namespace
}  // namespace escrow::testing
