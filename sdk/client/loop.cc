#include "client/loop.h"

#include <pthread.h>

#include <asio/connect.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/post.hpp>
#include <asio/ssl.hpp>
#include <asio/steady_timer.hpp>
#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

#include "base/endpoint.h"
#include "base/text.h"

namespace escrow::client {
namespace {

using asio::ip::tcp;

// Reads of this size make system calls cheap, and still find their bytes in the processor's cache.
constexpr std::size_t kReadSize = 128 * kKiB;

// What the sockets of one loop share.
struct Shared {
  std::optional<asio::ssl::context> tls;
  Tls tls_options;
  wire::FrameParser parser;
  asio::io_context context{1};
};

class Socket final : public Link, public std::enable_shared_from_this<Socket> {
 public:
  Socket(Shared& shared, std::string address, Listener listener)
      : shared_(shared), address_(std::move(address)), listener_(std::move(listener)) {}

  void open() {
    const HostPort target = HostPort::parse(address_).value_or(HostPort{});
    resolver_.async_resolve(target.host, target.port, tcp::resolver::numeric_service,
                            [self = shared_from_this(), target](asio::error_code error, const auto& found) {
                              if (self->goes_on(error)) self->dial(found, target.host);
                            });
  }

  Buffer& out() override {
    if (connected_ && !std::exchange(writing_, true)) {
      asio::post(shared_.context, [self = shared_from_this()] { self->write(); });
    }
    return next_;
  }

  [[nodiscard]] bool has_connected() const override { return connected_; }
  [[nodiscard]] std::uint64_t bytes_received() const override { return received_; }

  void close() override {
    closed_ = true;
    asio::error_code ignored;
    resolver_.cancel();
    socket_.close(ignored);
  }

 private:
  using Completion = std::function<void(asio::error_code, std::size_t)>;

  void dial(const tcp::resolver::results_type& found, const std::string& host) {
    asio::async_connect(socket_, found, [self = shared_from_this(), host](asio::error_code error, const auto&) {
      if (!error) self->socket_.set_option(tcp::no_delay(true), error);
      if (!self->goes_on(error)) return;
      if (self->shared_.tls) return self->shake_hands(host);
      self->begin();
    });
  }

  void shake_hands(const std::string& host) {
    const Tls& options = shared_.tls_options;
    const std::string& name = options.server_name.empty() ? host : options.server_name;
    SSL* ssl = secure_.emplace(socket_, *shared_.tls).native_handle();
    if (!Endpoint::parse(name, 0)) SSL_set_tlsext_host_name(ssl, name.c_str());
    if (SSL_set1_host(ssl, name.c_str()) != 1) return lose({Cause::kInvalid, "bad TLS server name " + name});
    secure_->async_handshake(asio::ssl::stream_base::client, [self = shared_from_this(), ssl](asio::error_code error) {
      const long verdict = SSL_get_verify_result(ssl);
      if (error && self->shared_.tls_options.verify && verdict != X509_V_OK) {
        return self->lose({Cause::kDenied, fmt::format("the certificate of {} is not trusted: {}", self->address_,
                                                       X509_verify_cert_error_string(verdict))});
      }
      if (self->goes_on(error)) self->begin();
    });
  }

  void begin() {
    connected_ = writing_ = true;
    write();
    read();
  }

  void write() {
    if (leaving_.empty()) leaving_.swap(next_);
    writing_ = !leaving_.empty() && !closed_;
    if (!writing_) return;
    Completion done = [self = shared_from_this()](asio::error_code error, std::size_t count) {
      self->leaving_.consume(count);
      if (self->goes_on(error)) self->write();
    };
    const asio::const_buffer bytes(leaving_.data(), leaving_.size());
    if (secure_) return secure_->async_write_some(bytes, std::move(done));
    socket_.async_write_some(bytes, std::move(done));
  }

  void read() {
    Completion done = [self = shared_from_this()](asio::error_code error, std::size_t count) {
      self->in_.commit(count);
      self->received_ += count;
      if (!self->goes_on(error)) return;
      if (const Status handled = self->handle_frames(); !handled) {
        self->lose({Cause::kUnreachable,
                    fmt::format("{} does not speak the protocol: {}", self->address_, handled.error().message)});
      }
      if (!self->closed_) self->read();
    };
    const asio::mutable_buffer room(in_.prepare(kReadSize), kReadSize);
    if (secure_) return secure_->async_read_some(room, std::move(done));
    socket_.async_read_some(room, std::move(done));
  }

  Status handle_frames() {
    while (!closed_) {
      const Result<std::size_t> size = wire::frame_size(in_.view());
      ESCROW_TRY(size);
      if (*size == 0 || *size > in_.size()) break;
      const Result<wire::Frame> frame = shared_.parser.parse(in_.view().substr(0, *size));
      ESCROW_TRY(frame);
      listener_.on_frame(*frame);
      in_.consume(*size);
    }
    return {};
  }

  bool goes_on(const asio::error_code& error) {
    if (error) {
      const std::string_view what = connected_ ? "lost the connection to"
                                    : secure_  ? "cannot agree on TLS with"
                                               : "cannot connect to";
      lose({Cause::kUnreachable, fmt::format("{} {}: {}", what, address_, error.message())});
    }
    return !closed_;
  }

  void lose(const Error& error) {
    if (closed_) return;
    close();
    listener_.on_lost(error);
  }

  Shared& shared_;
  std::string address_;
  Listener listener_;
  tcp::resolver resolver_{shared_.context};
  tcp::socket socket_{shared_.context};
  std::optional<asio::ssl::stream<tcp::socket&>> secure_;
  Buffer in_;
  Buffer leaving_;  // Asio points into it, so new frames gather in `next_`.
  Buffer next_;
  std::uint64_t received_ = 0;
  bool connected_ = false;
  bool writing_ = false;
  bool closed_ = false;
};

asio::ssl::context make_tls_context(const Tls& options) {
  asio::ssl::context context(asio::ssl::context::tls_client);
  SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
  context.set_verify_mode(options.verify ? asio::ssl::verify_peer : asio::ssl::verify_none);
  asio::error_code error;
  if (options.ca_file.empty()) {
    context.set_default_verify_paths(error);
  } else {
    context.load_verify_file(options.ca_file, error);
  }
  if (error) {
    throw Exception(
        {Cause::kInvalid, fmt::format("cannot read certificates from '{}': {}", options.ca_file, error.message())});
  }
  return context;
}

class AsioLoop final : public Loop {
 public:
  explicit AsioLoop(const std::optional<Tls>& tls) {
    if (tls) {
      shared_.tls_options = *tls;
      shared_.tls = make_tls_context(*tls);
    }
    thread_ = std::thread([this] {
      pthread_setname_np(pthread_self(), "escrow-network");
      const auto busy = asio::make_work_guard(shared_.context);
      shared_.context.run();
    });
  }
  ~AsioLoop() override { stop(); }

  // Tasks that gather while the loop is busy cost it one wake-up between them.
  void post(Task task) override {
    {
      const std::lock_guard lock(mutex_);
      posted_.push_back(std::move(task));
      if (std::exchange(is_woken_, true)) return;
    }
    asio::post(shared_.context, [this] { run_posted(); });
  }

  // A timer that is already set serves for this task too.
  void post_unhurried(Task task, Millis patience) override {
    {
      const std::lock_guard lock(mutex_);
      posted_.push_back(std::move(task));
      if (is_woken_ || has_timer_.exchange(true)) return;
    }
    after(patience, [this] {
      has_timer_ = false;
      run_posted();
    });
  }

  [[nodiscard]] bool is_this_thread() const override { return shared_.context.get_executor().running_in_this_thread(); }

  void stop() override {
    shared_.context.stop();
    if (thread_.joinable()) thread_.join();
  }

  void after(Millis delay, Task task) override {
    const auto timer = std::make_shared<asio::steady_timer>(shared_.context, delay);
    timer->async_wait([timer, task = std::move(task)](asio::error_code) { task(); });
  }

  std::shared_ptr<Link> connect(const std::string& address, Link::Listener listener) override {
    auto socket = std::make_shared<Socket>(shared_, address, std::move(listener));
    socket->open();
    return socket;
  }

 private:
  void run_posted() {
    {
      const std::lock_guard lock(mutex_);
      running_.swap(posted_);
      is_woken_ = false;
    }
    for (const Task& task : running_) task();
    running_.clear();
  }

  mutable Shared shared_;
  std::mutex mutex_;
  std::vector<Task> posted_;  // Guarded by `mutex_`, as is the next.
  bool is_woken_ = false;
  std::atomic<bool> has_timer_ = false;
  std::vector<Task> running_;
  std::thread thread_;
};

}  // namespace

std::optional<HostPort> HostPort::parse(std::string_view address) {
  const std::size_t colon = address.rfind(':');
  if (colon == std::string_view::npos) return {};
  HostPort parts{std::string(address.substr(0, colon)), std::string(address.substr(colon + 1))};
  std::erase_if(parts.host, [](char c) { return c == '[' || c == ']'; });
  if (parts.host.empty() || parse_integer<std::uint16_t>(parts.port).value_or(0) == 0) return {};
  return parts;
}

std::unique_ptr<Loop> Loop::start(const std::optional<Tls>& tls) { return std::make_unique<AsioLoop>(tls); }

}  // namespace escrow::client
