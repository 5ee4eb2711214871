#include "net/connection.h"

#include <asio/post.hpp>

namespace escrow::net {
namespace {

constexpr std::size_t kReadSize = 256 * kKiB;
constexpr std::size_t kSmallRemainder = 32 * kKiB;
constexpr std::size_t kCongestion = 2 * kMiB;
// Clients send a heartbeat or ask for routes every 30 s.
constexpr int kIdleSeconds = 120;
constexpr int kHandshakeSeconds = 10;

}  // namespace

Endpoint to_endpoint(const asio::ip::tcp::endpoint& address) {
  const auto from = [&](const auto& bytes) {
    return Endpoint::from_address({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, address.port());
  };
  if (address.address().is_v4()) return from(address.address().to_v4().to_bytes());
  const asio::ip::address_v6 v6 = address.address().to_v6();
  return v6.is_v4_mapped() ? from(make_address_v4(asio::ip::v4_mapped, v6).to_bytes()) : from(v6.to_bytes());
}

Connection::Connection(ConnectionOwner& owner, Socket socket, const Tls& tls)
    : owner_(owner), socket_(std::move(socket)), tls_(tls) {
  // These fail only if the peer has already gone, which the first read then finds.
  std::error_code ignored;
  socket_.non_blocking(true, ignored);
  socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
  local_ = to_endpoint(socket_.local_endpoint(ignored));
  remote_ = to_endpoint(socket_.remote_endpoint(ignored));
}

void Connection::start(const SessionFactory& factory) {
  session_ = factory(*this);
  await_input();
}

bool Connection::congested() const { return output_.size() + encrypted_output_.size() > kCongestion; }

void Connection::await_input() {
  stalled_ = !accepts_input();
  if (stalled_ || std::exchange(awaiting_input_, true)) return;
  socket_.async_wait(Socket::wait_read, [self = shared_from_this()](std::error_code /*seen by the read*/) {
    self->awaiting_input_ = false;
    if (self->accepts_input()) self->read();
    self->await_input();
  });
}

void Connection::read() {
  // A large request gathers in the connection's own buffer, which grows only with the bytes that really arrive.
  const bool share = unread_.size() <= kSmallRemainder;
  Buffer& input = share ? owner_.shared_input : unread_;
  if (share) {
    input.clear();
    input.append(unread_.view());
    unread_.clear();
  }
  const std::size_t size = share ? kReadSize : std::clamp(unread_.size(), 2 * kSmallRemainder, 4 * kReadSize);
  std::error_code error;
  const std::size_t received = socket_.read_some(asio::buffer(input.prepare(size), size), error);
  input.commit(received);
  owner_.begin_work();
  if (!error) {
    quiet_seconds_ = 0;
    if (const Status unwrapped = plain_ ? Status() : unwrap(input, received); unwrapped) {
      deliver(input);
    } else {
      owner_.complain(fmt::format("closing the connection from {}: {}", remote_.text(), unwrapped.error().message));
      close();
    }
  } else if (error != asio::error::would_block) {
    close();
  }
  if (share) unread_.append(input.view());
}

// Tells TLS from plain text by the first byte. With TLS, it replaces the end of `input` with what that decrypts to.
Status Connection::unwrap(Buffer& input, std::size_t received) {
  if (!stream_) {
    plain_ = !TlsStream::begins(input.view());
    if (plain_ && tls_.mode() == TlsMode::kEnforcing) return fail(Fault::kForbidden, "tlsMode=enforcing needs TLS");
    if (plain_) return {};
    if (tls_.mode() == TlsMode::kDisabled) return fail(Fault::kForbidden, "it wants TLS, but tlsMode=disabled");
    stream_ = std::make_unique<TlsStream>(tls_, encrypted_output_);
  }
  Buffer& encrypted = owner_.shared_encrypted_input;
  encrypted.clear();
  encrypted.append(input.view().substr(input.size() - received));
  input.truncate(input.size() - received);
  ESCROW_TRY(stream_->decrypt(encrypted.view(), input));
  if (!encrypted_output_.empty()) request_flush();
  return {};
}

void Connection::deliver(Buffer& input) {
  if (!input.empty()) input.consume(session_->receive(input.view()));
}

void Connection::set_paused(bool paused) {
  paused_ = paused;
  resume();
}

void Connection::resume() {
  if (!stalled_ || !accepts_input()) return;
  stalled_ = false;
  asio::post(socket_.get_executor(), [self = shared_from_this()] {
    if (self->accepts_input()) {
      self->owner_.begin_work();
      self->deliver(self->unread_);
    }
    self->await_input();
  });
}

Buffer& Connection::output() {
  request_flush();
  return output_;
}

void Connection::close() {
  closing_ = true;
  request_flush();
}

void Connection::request_flush() {
  if (!std::exchange(flush_requested_, true)) owner_.flush_later(shared_from_this());
}

void Connection::flush() {
  if (session_ && !awaiting_room_) send();
  flush_requested_ = false;
  if (!closing_ || !session_) return resume();
  owner_.begin_work();
  owner_.forget(shared_from_this());
  abandon();
}

void Connection::send() {
  if (stream_) {
    if (!stream_->encrypt(output_.view())) closing_ = true;
    output_.clear();
  }
  Buffer& pending = stream_ ? encrypted_output_ : output_;
  if (pending.empty()) return;
  std::error_code error;
  const std::size_t sent = socket_.write_some(asio::buffer(pending.data(), pending.size()), error);
  pending.consume(sent);
  if (sent != 0 && stalled_) quiet_seconds_ = 0;
  closing_ = closing_ || (error && error != asio::error::would_block);
  if (closing_ || pending.empty()) return;
  awaiting_room_ = true;
  socket_.async_wait(Socket::wait_write, [self = shared_from_this()](std::error_code /*seen by the write*/) {
    self->awaiting_room_ = false;
    if (!self->session_) return;
    self->owner_.begin_work();
    self->request_flush();
  });
}

void Connection::sweep() {
  if (paused_) return;
  if (++quiet_seconds_ > kIdleSeconds) return close();
  if (stream_ && !stream_->established() && ++handshake_seconds_ > kHandshakeSeconds) return close();
  if (quiet_seconds_ < 2) return;
  if (unread_.empty()) unread_ = {};
  if (output_.empty()) output_ = {};
  if (encrypted_output_.empty()) encrypted_output_ = {};
}

void Connection::abandon() {
  session_.reset();
  std::error_code ignored;
  socket_.close(ignored);
}

}  // namespace escrow::net
