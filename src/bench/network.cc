#include "bench/network.h"

#include <algorithm>
#include <asio/connect.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/steady_timer.hpp>
#include <deque>
#include <optional>

#include "net/tls.h"

namespace escrow::bench {
namespace {

using asio::ip::tcp;

// Reads and writes of this size make system calls cheap, and still find their bytes in the processor's cache.
constexpr std::size_t kChunkSize = 128 * kKiB;
// Between two looks at what has arrived. Writing to hundreds would hold the consumer up for milliseconds.
constexpr std::size_t kWritesAtOnce = 8;

void append_request(Buffer& out, const Request& request, std::int32_t opaque) {
  wire::FrameWriter frame(out, wire::request_header(request.code, opaque));
  for (const auto& [name, value] : request.fields) frame.field(name, value);
  frame.finish(request.body);
}

Reply copy_of(const wire::Frame& frame) {
  Reply reply{.code = frame.result(), .remark = std::string(frame.remark), .body = std::string(frame.body)};
  for (const wire::Field& field : frame.fields) reply.fields.emplace(field.name, field.value);
  return reply;
}

class Socket;

// What the sockets of one network share.
struct Loop {
  explicit Loop(const Options& given) : options(given) {}
  void stop(Error error) {
    if (status) status = std::move(error);
  }

  asio::io_context context{ASIO_CONCURRENCY_HINT_UNSAFE};
  const Options& options;
  wire::FrameParser parser;
  wire::FrameParser signing_parser;  // A handler may write while it still reads the frame that it was given.
  std::deque<Socket*> unflushed;
  Time arrival{};
  Status status;
  std::int32_t call_opaque = kIgnoredOpaque - 1;
  std::optional<Reply> call_reply;
};

class Socket final : public Connection {
 public:
  Socket(Loop& loop, tcp::socket socket, std::string address, Network::Handler handler, Network::Reader reader,
         const net::Tls* tls)
      : loop_(loop),
        socket_(std::move(socket)),
        address_(std::move(address)),
        handler_(std::move(handler)),
        reader_(std::move(reader)),
        keys_(reader_ || !loop.options.keys ? nullptr : &*loop.options.keys) {
    if (tls != nullptr) tls_.emplace(*tls, sealed_);
    read();
  }

  Buffer& out() override {
    Buffer& frames = keys_ == nullptr ? out_ : unsigned_;
    if (frames.size() >= kChunkSize) write();
    if (!std::exchange(unflushed_, true)) first_ ? loop_.unflushed.push_front(this) : loop_.unflushed.push_back(this);
    return frames;
  }

  void write_first() override { first_ = true; }

  void flush() {
    unflushed_ = false;
    write();
  }

 private:
  Status sign_and_encrypt() {
    if (keys_ != nullptr) {
      ESCROW_TRY(keys_->sign(unsigned_.view(), loop_.signing_parser, out_));
      unsigned_.clear();
    }
    if (tls_ && tls_->established()) {
      ESCROW_TRY(tls_->encrypt(out_.view()));
      out_.clear();
    }
    return {};
  }

  void write() {
    if (const Status ready = sign_and_encrypt(); !ready) return loop_.stop(ready.error());
    Buffer& bytes = tls_ ? sealed_ : out_;
    if (blocked_ || bytes.empty()) return;
    asio::error_code error;
    bytes.consume(socket_.write_some(asio::buffer(bytes.data(), bytes.size()), error));
    if (error && error != asio::error::would_block) {
      lost(error);
    } else if (!bytes.empty()) {
      blocked_ = true;
      socket_.async_wait(tcp::socket::wait_write, [this](asio::error_code) {
        blocked_ = false;
        write();
      });
    }
  }

  void read() {
    const std::size_t room = std::max(kChunkSize, missing_);
    char* into = (tls_ ? arrived_ : in_).prepare(room);
    socket_.async_read_some(asio::buffer(into, room), [this](asio::error_code error, std::size_t count) {
      if (error) {
        lost(error);
        return;
      }
      loop_.arrival = read_clock();
      if (const Status handled = handle_arrival(count); handled) {
        read();
      } else {
        loop_.stop(handled.error());
      }
    });
  }

  Status handle_arrival(std::size_t count) {
    (tls_ ? arrived_ : in_).commit(count);
    if (tls_) {
      const bool was_established = tls_->established();
      ESCROW_TRY(tls_->decrypt(arrived_.view(), in_));
      arrived_.clear();
      if (!was_established) write();
    }
    return reader_ ? handle_bytes() : handle_frames();
  }

  Status handle_bytes() {
    const Result<std::size_t> used = reader_(in_.view());
    ESCROW_TRY(used);
    in_.consume(*used);
    return {};
  }

  Status handle_frames() {
    while (true) {
      const Result<std::size_t> size = wire::frame_size(in_.view());
      ESCROW_TRY(size);
      missing_ = *size - std::min(*size, in_.size());
      if (*size == 0 || missing_ > 0) return {};
      const Result<wire::Frame> frame = loop_.parser.parse(in_.view().substr(0, *size));
      ESCROW_TRY(frame);
      if (frame->is_response() && frame->opaque < 0) {
        if (frame->opaque == loop_.call_opaque) loop_.call_reply = copy_of(*frame);
      } else if (handler_) {
        ESCROW_TRY(handler_(*this, *frame));
      }
      in_.consume(*size);
    }
  }

  void lost(const asio::error_code& error) {
    loop_.stop(fail(Fault::kIo, "lost the connection to {}: {}", address_, error.message()));
  }

  Loop& loop_;
  tcp::socket socket_;
  std::string address_;
  Network::Handler handler_;
  Network::Reader reader_;
  const Keys* keys_;  // Null unless it signs.
  // Bytes pass through these from the top down, but for the steps that are switched off.
  Buffer unsigned_;
  Buffer out_;
  Buffer sealed_;
  Buffer arrived_;
  Buffer in_;
  std::optional<net::TlsStream> tls_;
  std::size_t missing_ = 0;  // Of the frame that has partly arrived.
  bool first_ = false;
  bool unflushed_ = false;
  bool blocked_ = false;
};

class AsioNetwork final : public Network {
 public:
  explicit AsioNetwork(const Options& options) : patience_(nanos(options.patience)), loop_(options) {}

  Result<Connection*> connect(const std::string& address, Handler handler) override {
    return open(address, std::move(handler), {});
  }

  Result<Connection*> connect_bytes(const std::string& address, Reader reader) override {
    return open(address, {}, std::move(reader));
  }

  Result<Connection*> open(const std::string& address, Handler handler, Reader reader) {
    const std::size_t colon = address.rfind(':');
    if (colon == std::string::npos) return fail(Fault::kInvalid, "the address {} is not HOST:PORT", address);
    std::string host = address.substr(0, colon);
    std::erase_if(host, [](char c) { return c == '[' || c == ']'; });
    if (loop_.options.tls && !tls_) {
      const Result<net::Tls> dialling = net::Tls::for_dialling();
      ESCROW_TRY(dialling);
      tls_ = *dialling;
    }
    const std::optional<net::Tls> tls = tls_ && reader ? tls_->for_http2() : tls_;
    try {
      tcp::socket socket(loop_.context);
      asio::connect(
          socket,
          tcp::resolver(loop_.context).resolve(host, address.substr(colon + 1), tcp::resolver::numeric_service));
      socket.set_option(tcp::no_delay(true));
      socket.non_blocking(true);
      return &sockets_.emplace_back(loop_, std::move(socket), address, std::move(handler), std::move(reader),
                                    tls ? &*tls : nullptr);
    } catch (const asio::system_error& error) {
      return fail(Fault::kIo, "cannot connect to {}: {}", address, error.code().message());
    }
  }

  Status wait(Time until) override {
    for (std::size_t written = 0; written < kWritesAtOnce && !loop_.unflushed.empty(); ++written) {
      loop_.unflushed.front()->flush();
      loop_.unflushed.pop_front();
    }
    ESCROW_TRY(loop_.status);
    loop_.context.restart();
    if (loop_.unflushed.empty() && until > read_clock()) await_arrival(until);
    loop_.context.poll();
    return loop_.status;
  }

  void await_arrival(Time until) {
    // Setting the alarm is a system call, so one that rings too soon is left alone.
    if (until < alarm_at_) {
      alarm_at_ = until;
      alarm_.expires_after(until - read_clock());
      alarm_.async_wait([this](asio::error_code cancelled) {
        if (!cancelled) alarm_at_ = Time::max();
      });
    }
    loop_.context.run_one();
  }

  [[nodiscard]] Time arrival() const override { return loop_.arrival; }

  Result<Reply> call(Connection& connection, const Request& request) override {
    loop_.call_reply.reset();
    append_request(connection.out(), request, --loop_.call_opaque);
    for (const Time deadline = read_clock() + patience_; read_clock() < deadline;) {
      ESCROW_TRY(wait(deadline));
      if (loop_.call_reply) return std::move(*loop_.call_reply);
    }
    return fail(Fault::kUnavailable, "no answer to {} in {} s", name_of(request.code), Seconds(patience_).count());
  }

  void tell(Connection& connection, const Request& request) override {
    append_request(connection.out(), request, kIgnoredOpaque);
  }

 private:
  [[nodiscard]] Nanos patience() const override { return patience_; }

  Nanos patience_;
  Loop loop_;
  std::optional<net::Tls> tls_;
  std::deque<Socket> sockets_;
  asio::steady_timer alarm_{loop_.context};
  Time alarm_at_ = Time::max();
};

}  // namespace

Error refusal(wire::RequestCode request, wire::ResultCode result, std::string_view remark) {
  return fail(Fault::kInvalid, "{} was answered with code {}: {}", name_of(request), static_cast<int>(result),
              excerpt(remark));
}

bool is_busy(wire::ResultCode result) {
  return result == wire::ResultCode::kSystemBusy || result == wire::ResultCode::kServiceNotAvailable ||
         result == wire::ResultCode::kFlowControl;
}

std::unique_ptr<Network> Network::create(const Options& options) { return std::make_unique<AsioNetwork>(options); }

Result<Reply> Network::demand(Connection& connection, const Request& request) {
  const Time deadline = read_clock() + patience();
  while (true) {
    Result<Reply> reply = call(connection, request);
    if (!reply || reply->code == wire::ResultCode::kSuccess) return reply;
    if (!is_busy(reply->code) || read_clock() > deadline) return refusal(request.code, reply->code, reply->remark);
    ESCROW_TRY(idle(kBusyPause));
  }
}

Status Network::idle(Nanos span) {
  for (const Time end = read_clock() + span; read_clock() < end;) ESCROW_TRY(wait(end));
  return {};
}

}  // namespace escrow::bench
