#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "base/result.h"

struct ssl_st;
struct ssl_ctx_st;

namespace escrow::net {

enum class TlsMode : std::uint8_t { kDisabled, kPermissive, kEnforcing };

// PEM files: a certificate, followed by its chain if it has one, and its private key.
struct Certificate {
  std::string certificate_file;
  std::string key_file;
};

// How ports treat TLS. By default it is disabled.
class Tls {
 public:
  // Fails if the files cannot be read, or do not belong together.
  static Result<Tls> load(TlsMode mode, const Certificate& certificate);

  // The same for a port that speaks HTTP/2, whose clients insist on hearing so in the handshake.
  [[nodiscard]] Tls for_http2() const;

  // For outgoing connections. It checks no certificate: callers prove the peer through TcpLink::binding.
  static Result<Tls> for_dialling();

  [[nodiscard]] TlsMode mode() const { return mode_; }
  [[nodiscard]] bool dials() const { return dials_; }

 private:
  friend class TlsStream;

  TlsMode mode_ = TlsMode::kDisabled;
  bool http2_ = false;
  bool dials_ = false;
  std::shared_ptr<ssl_ctx_st> context_;
};

// One side of a connection. It touches no socket, so it never waits, and it holds at most one record or
// handshake message that is incomplete. It sends no goodbye, since each protocol above it frames its own messages.
class TlsStream {
 public:
  // No Remoting frame starts with this byte, which would make it far too long.
  static bool begins(std::string_view input) { return input.starts_with('\x16'); }

  // Whatever must go to the peer, from either call, is appended to `outgoing`.
  TlsStream(const Tls& tls, Buffer& outgoing);
  TlsStream(const TlsStream&) = delete;
  TlsStream& operator=(const TlsStream&) = delete;
  ~TlsStream();

  // Takes all of `incoming`, and appends to `plain` what that completes.
  Status decrypt(std::string_view incoming, Buffer& plain);
  Status encrypt(std::string_view plain);
  [[nodiscard]] bool established() const { return established_; }
  // Keying material of the established session (RFC 9266).
  [[nodiscard]] std::string binding() const;

 private:
  struct Pipe;

  std::string_view incoming_;
  Buffer& outgoing_;
  ssl_st* ssl_;
  bool established_ = false;
};

// The cause of this thread's latest failure in OpenSSL.
std::string openssl_failure();

}  // namespace escrow::net
