#include "net/connection.h"

#include <netinet/tcp.h>
#include <poll.h>

#include <asio/post.hpp>

#include "base/clock.h"

namespace escrow::net {
namespace {

constexpr std::size_t kReadSize = 256 * kKiB;
constexpr std::size_t kSmallRemainder = 32 * kKiB;
constexpr std::size_t kBulkyRead = 16 * kKiB;
constexpr std::size_t kCrowdedTurn = 4 * kReadSize;
// Half of the log's tail in memory. A visit takes no more, and a wait is long once the others have brought as much.
constexpr std::size_t kLongVisit = 16 * kMiB;
constexpr std::size_t kLongestWait = 256 * kMiB;  // About a second of the others' input.
constexpr Millis kLongestPause{100};              // Of a visit. Past it the cause may be this connection alone.
constexpr Millis kGoodWhile{100};
constexpr std::size_t kCongestion = 2 * kMiB;
// What the kernel may hold beyond the peer's window. By itself it would take several MiB for each that never reads.
constexpr int kUnsentInKernel = 256 * kKiB;
// Clients send a heartbeat or ask for routes every 30 s.
constexpr int kIdleSeconds = 120;
constexpr int kHandshakeSeconds = 10;
// For a node that takes nothing of what it is sent. By itself the kernel would try for a quarter of an hour.
constexpr int kPeerPatienceMillis = 10'000;

void shrink_to_fit(Buffer& buffer) {
  if (buffer.capacity() <= (buffer.empty() ? 0 : 4 * buffer.size() + kKiB)) return;
  Buffer smaller;
  smaller.append(buffer.view());
  buffer = std::move(smaller);
}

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
    : owner_(owner), socket_(std::move(socket)), tls_(tls) {}

void Connection::prepare_socket() {
  // These fail only if the peer has already gone, which the first read then finds.
  std::error_code ignored;
  socket_.non_blocking(true, ignored);
  socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
  ::setsockopt(socket_.native_handle(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, &kUnsentInKernel, sizeof kUnsentInKernel);
  local_ = to_endpoint(socket_.local_endpoint(ignored));
  remote_ = to_endpoint(socket_.remote_endpoint(ignored));
}

void Connection::start(const SessionFactory& factory) {
  prepare_socket();
  session_ = factory(*this);
  await_input();
}

void Connection::dial(const Endpoint& address, const SessionFactory& factory) {
  remote_ = address;
  awaiting_room_ = awaiting_input_ = true;
  plain_ = !tls_.dials();
  if (!plain_) stream_ = std::make_unique<TlsStream>(tls_, encrypted_output_);
  session_ = factory(*this);
  socket_.async_connect({asio::ip::make_address(address.host()), address.port},
                        [self = shared_from_this()](std::error_code error) {
                          if (!self->session_) return;
                          self->owner_.begin_work();
                          if (error) return self->close();
                          self->awaiting_room_ = self->awaiting_input_ = false;
                          self->prepare_socket();
                          ::setsockopt(self->socket_.native_handle(), IPPROTO_TCP, TCP_USER_TIMEOUT,
                                       &kPeerPatienceMillis, sizeof kPeerPatienceMillis);
                          self->request_flush();
                          self->await_input();
                        });
}

bool Connection::congested() const {
  return !trusted_ && (unsent() > kCongestion || (awaiting_room_ ? owner_.memory.tight() : owner_.memory.exhausted()));
}

void Connection::await_input() {
  stalled_ = stalled_ || !accepts_input();
  if (stalled_) return resume();
  if (waiting_to_gather_ || in_line_ || std::exchange(awaiting_input_, true)) return;
  socket_.async_wait(Socket::wait_read, [self = shared_from_this()](std::error_code /*seen by the read*/) {
    self->awaiting_input_ = false;
    if (self->accepts_input() && self->may_read()) {
      const bool urgent = self->session_->expected() == Session::Input::kUrgent;
      if (const std::size_t received = self->read(); !urgent) self->load_ = received;
    }
    self->await_input();
  });
}

bool Connection::may_read() {
  if (trusted_) return true;
  // A consumer gets one answer a turn for each queue. If a flood of sends made turns long, it would starve.
  const bool crowded = owner_.crowded() || owner_.read_in_all - owner_.read_before_turn >= kCrowdedTurn;
  if (!crowded || owner_.gathering == this) return may_gather();
  const Session::Input input = session_->expected();
  if (input == Session::Input::kUrgent || (input == Session::Input::kOther && load_ < kBulkyRead)) return may_gather();
  if (load_ >= kBulkyRead) shrink();
  // It is due once each of the others could have had as much, so one that brings little passes those that flood.
  in_line_ = true;
  joined_at_ = owner_.read_in_all;
  owner_.line.emplace(joined_at_ + std::min(load_ * owner_.line.size(), kLongestWait), shared_from_this());
  return false;
}

bool Connection::may_gather() {
  // Large requests that all grew at once could fill the budget before any of them was whole.
  if (unread_.size() <= kSmallRemainder || !owner_.memory.tight()) return true;
  if (owner_.gathering == nullptr) owner_.gathering = this;
  if (owner_.gathering == this) return true;
  waiting_to_gather_ = true;
  owner_.waiting_to_gather.push_back(shared_from_this());
  return false;
}

void Connection::begin_visit() {
  load_ = 0;
  progressed_at_ = Stopwatch::now();
  if (session_) session_->begin_visit();
}

Connection::Visit Connection::continue_visit() {
  // The disk would pause the next one too. What was held back meanwhile is delivered before more is read.
  const bool slowed = paused_ && session_ && session_->expected() == Session::Input::kNewWork;
  const bool was_paused = std::exchange(visit_paused_, slowed && Stopwatch::now() - paused_at_ < kLongestPause);
  if (visit_paused_) return Visit::kPaused;
  if (was_paused) return Visit::kGoesOn;
  const bool readable = !stalled_ && accepts_input() && load_ < kLongVisit && may_gather();
  const std::size_t received = readable ? read() : 0;
  load_ += received;
  if (received >= kBulkyRead || (readable && filled_)) return Visit::kGoesOn;
  in_line_ = false;
  if (session_) session_->end_visit(readable && owner_.read_in_all - joined_at_ - load_ >= kLongVisit);
  await_input();
  return Visit::kOver;
}

void Connection::gather() {
  waiting_to_gather_ = false;
  if (!session_) return;
  progressed_at_ = std::max(progressed_at_, owner_.gathered_at);
  if (owner_.gathering == nullptr) owner_.gathering = this;
  await_input();
}

void Connection::note_arrivals(Stopwatch::time_point now) {
  std::error_code ignored;
  if (accepts_input() && socket_.available(ignored) >= kSmallRemainder) progressed_at_ = owner_.gathered_at = now;
}

std::size_t Connection::read() {
  if (unread_.empty() && all_sent()) progressed_at_ = Stopwatch::now();
  // A large request gathers in the connection's own buffer, which grows only with the bytes that really arrive.
  const bool share = unread_.size() <= kSmallRemainder;
  Buffer& input = share ? owner_.shared_input : unread_;
  if (share) {
    input.clear();
    input.append(unread_.view());
    unread_.clear();
  }
  const std::size_t most = owner_.crowded() ? kLineShare : kReadSize;
  const std::size_t small = trusted_ ? 4 * kReadSize : std::min(most, owner_.memory.allowance());
  const std::size_t size = share ? small : std::clamp(unread_.size(), 2 * kSmallRemainder, 4 * kReadSize);
  std::error_code error;
  Buffer& landing = stream_ ? owner_.shared_encrypted_input : input;
  const std::size_t received = socket_.read_some(asio::buffer(landing.prepare(size), size), error);
  landing.commit(received);
  filled_ = received == size;
  owner_.read_in_all += received;
  owner_.begin_work();
  if (!error) {
    if (const Status unwrapped = plain_ ? Status() : unwrap(input); unwrapped) {
      deliver(input);
    } else {
      owner_.complain(fmt::format("closing the connection from {}: {}", remote_.text(), unwrapped.error().message));
      close();
    }
  } else if (error != asio::error::would_block) {
    close();
  }
  if (share) unread_.append(input.view());
  owner_.memory.tight() ? shrink() : recount();
  return received;
}

// Tells TLS from plain text by the first byte. With TLS, it appends to `input` what the bytes just read decrypt to.
Status Connection::unwrap(Buffer& input) {
  Buffer& encrypted = owner_.shared_encrypted_input;
  if (!stream_) {
    plain_ = !TlsStream::begins(input.view());
    if (plain_ && tls_.mode() == TlsMode::kEnforcing) return fail(Fault::kForbidden, "tlsMode=enforcing needs TLS");
    if (plain_) return {};
    if (tls_.mode() == TlsMode::kDisabled) return fail(Fault::kForbidden, "it wants TLS, but tlsMode=disabled");
    stream_ = std::make_unique<TlsStream>(tls_, encrypted_output_);
    encrypted.swap(input);
  }
  const Status decrypted = stream_->decrypt(encrypted.view(), input);
  encrypted.clear();
  ESCROW_TRY(decrypted);
  if (!all_sent()) request_flush();
  return {};
}

void Connection::deliver(Buffer& input) {
  if (input.empty()) return;
  const std::size_t used = session_->receive(input.view());
  stalled_ = !accepts_input();
  if (used == 0) return;
  input.consume(used);
  quiet_seconds_ = 0;
  progressed_at_ = Stopwatch::now();
  if (owner_.gathering != this) return;
  owner_.gathering = nullptr;
  owner_.gathered_at = progressed_at_;
}

// Waiting for the disk, or in a line that moves, is not the peer's fault.
Stopwatch::duration Connection::stuck_for(Stopwatch::time_point now) const {
  if (paused_ || in_line_) return {};
  return now - (waiting_to_gather_ ? std::max(progressed_at_, owner_.gathered_at) : progressed_at_);
}

void Connection::recount() {
  std::size_t size = 0;
  if (session_ && !trusted_) {
    size = unread_.capacity() + output_.capacity() + encrypted_output_.capacity() + session_->buffered() +
           (awaiting_room_ ? kUnsentInKernel : 0);
  }
  owner_.memory.change(memory_, size);
}

void Connection::shrink() {
  for (Buffer* buffer : {&unread_, &output_, &encrypted_output_}) shrink_to_fit(*buffer);
  recount();
}

void Connection::set_paused(bool paused) {
  if (paused && !paused_) paused_at_ = Stopwatch::now();
  if (std::exchange(paused_, paused)) progressed_at_ = Stopwatch::now();
  resume();
}

void Connection::resume() {
  if (!stalled_ || !accepts_input()) return;
  stalled_ = false;
  asio::post(socket_.get_executor(), [self = shared_from_this()] {
    if (self->accepts_input()) {
      self->owner_.begin_work();
      self->deliver(self->unread_);
      self->recount();
    }
    self->await_input();
  });
}

Buffer& Connection::output() {
  request_flush();
  if (owner_.writing != this && owner_.writing != nullptr) owner_.writing->recount();
  owner_.writing = this;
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
  if (owner_.writing == this) owner_.writing = nullptr;
  owner_.memory.tight() ? shrink() : recount();
  if (!closing_ || !session_) return resume();
  owner_.begin_work();
  owner_.forget(shared_from_this());
  abandon();
}

void Connection::send() {
  if (stream_ && stream_->established()) {
    if (!stream_->encrypt(output_.view())) closing_ = true;
    output_.clear();
  }
  Buffer& pending = stream_ ? encrypted_output_ : output_;
  if (pending.empty()) return;
  std::error_code error;
  const std::size_t sent = socket_.write_some(asio::buffer(pending.data(), pending.size()), error);
  pending.consume(sent);
  if (sent != 0 && (stalled_ || unread_.empty())) progressed_at_ = Stopwatch::now();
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
  if (paused_ || in_line_) return;
  if (++quiet_seconds_ > kIdleSeconds) return close();
  if (stream_ && !stream_->established() && ++handshake_seconds_ > kHandshakeSeconds) return close();
  if (quiet_seconds_ >= 2 && (memory_ != 0 || trusted_)) shrink();
}

bool Connection::hung_up() {
  pollfd wanted{.fd = socket_.native_handle(), .events = POLLRDHUP};
  tcp_info info{};
  socklen_t size = sizeof info;
  return ::poll(&wanted, 1, 0) == 1 && ::getsockopt(wanted.fd, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
         Millis(info.tcpi_last_data_recv) >= kGoodWhile;
}

void Connection::drop_unsent_on_close() {
  std::error_code ignored;
  socket_.set_option(Socket::linger(true, 0), ignored);
}

void Connection::reset() {
  drop_unsent_on_close();
  close();
}

void Connection::evict() {
  drop_unsent_on_close();
  owner_.begin_work();
  owner_.forget(shared_from_this());
  abandon();
}

void Connection::abandon() {
  session_.reset();
  std::error_code ignored;
  socket_.close(ignored);
  // Handlers that are still queued keep the connection itself for a while.
  unread_ = {};
  output_ = {};
  encrypted_output_ = {};
  recount();
  if (owner_.writing == this) owner_.writing = nullptr;
  if (owner_.gathering == this) owner_.gathering = nullptr;
}

}  // namespace escrow::net
