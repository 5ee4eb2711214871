#include "http/transport.h"

#include <semaphore>

#include "base/buffer.h"

namespace escrow::http {
namespace {

constexpr std::ptrdiff_t kConnections = 32;
constexpr std::size_t kMaxHead = 64 * kKiB;
constexpr std::chrono::seconds kHeadPatience{5};
constexpr timeval kSocketPatience{.tv_sec = 5};
constexpr std::chrono::milliseconds kAcceptPause{10};

// Accepts no connection while every thread has one, so the rest wait in the kernel and take no descriptor.
class BoundedPool final : public httplib::ThreadPool {
 public:
  BoundedPool() : ThreadPool(kConnections) {}

  void enqueue(std::function<void()> task) override {
    free_.acquire();
    ThreadPool::enqueue([this, task = std::move(task)] {
      task();
      free_.release();
    });
  }

 private:
  std::counting_semaphore<kConnections> free_{kConnections};
};

// The socket's own time-outs bound each call.
class BioStream final : public httplib::Stream {
 public:
  BioStream(socket_t socket, SSL_CTX* tls) : socket_(socket) {
    BIO* below = BIO_new_socket(socket, BIO_NOCLOSE);
    if (tls != nullptr) below = BIO_push(BIO_new_ssl(tls, 0), below);
    bio_.reset(BIO_push(BIO_new(BIO_f_buffer()), below));
  }

  void end_head() { in_head_ = false; }

  [[nodiscard]] bool is_readable() const override { return true; }
  [[nodiscard]] bool is_writable() const override { return true; }
  [[nodiscard]] socket_t socket() const override { return socket_; }

  ssize_t read(char* into, std::size_t size) override {
    if (in_head_ && (head_size_ += size) > kMaxHead) return -1;
    return BIO_read(bio_.get(), into, static_cast<int>(std::min(size, kMiB)));
  }
  ssize_t write(const char* from, std::size_t size) override {
    if (size == 0) return 0;
    const int written = BIO_write(bio_.get(), from, static_cast<int>(std::min(size, kMiB)));
    return written > 0 && BIO_flush(bio_.get()) > 0 ? written : -1;
  }

  void get_remote_ip_and_port(std::string& ip, int& port) const override { name(getpeername, ip, port); }
  void get_local_ip_and_port(std::string& ip, int& port) const override { name(getsockname, ip, port); }

 private:
  void name(decltype(&getpeername) get, std::string& ip, int& port) const {
    sockaddr_storage storage{};
    socklen_t size = sizeof storage;
    auto* address = reinterpret_cast<sockaddr*>(&storage);
    std::array<char, NI_MAXHOST> host{};
    std::array<char, NI_MAXSERV> service{};
    if (get(socket_, address, &size) != 0 || getnameinfo(address, size, host.data(), host.size(), service.data(),
                                                         service.size(), NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
      return;
    }
    ip = host.data();
    port = std::stoi(service.data());
  }

  socket_t socket_;
  std::unique_ptr<BIO, decltype(&BIO_free_all)> bio_{nullptr, BIO_free_all};
  std::size_t head_size_ = 0;
  bool in_head_ = true;
};

}  // namespace

Transport::Transport(const std::string& certificate_file, const std::string& key_file)
    : secure_(!certificate_file.empty()) {
  if (!secure_) return;
  tls_.reset(SSL_CTX_new(TLS_server_method()));
  if (!tls_ || SSL_CTX_set_min_proto_version(tls_.get(), TLS1_2_VERSION) != 1 ||
      SSL_CTX_use_certificate_chain_file(tls_.get(), certificate_file.c_str()) != 1 ||
      SSL_CTX_use_PrivateKey_file(tls_.get(), key_file.c_str(), SSL_FILETYPE_PEM) != 1) {
    tls_.reset();
  }
}

Transport::~Transport() {
  if (!acceptor_.joinable()) return;
  closed_ = true;
  cut_off();
  ::shutdown(svr_sock_, SHUT_RDWR);  // Ends the wait in `accept`.
  acceptor_.join();
  ::close(svr_sock_);
}

Status Transport::start(const Endpoint& address) {
  // The library's default, SO_REUSEPORT, would let a second broker share the port.
  set_socket_options([](socket_t socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  if (!bind_to_port(address.host(), address.port)) {
    return cannot_listen(address, errno);
  }
  ::listen(svr_sock_, SOMAXCONN);  // Its backlog of five is less than a browser opens at once.
  acceptor_ = std::thread([this] { accept_all(); });
  return {};
}

void Transport::accept_all() {
  BoundedPool pool;
  while (!closed_) {
    if (const socket_t socket = ::accept(svr_sock_, nullptr, nullptr); socket >= 0) {
      pool.enqueue([this, socket] { serve(socket); });
    } else {
      std::this_thread::sleep_for(kAcceptPause);
    }
  }
  pool.shutdown();
}

void Transport::serve(socket_t socket) {
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    setsockopt(socket, SOL_SOCKET, option, &kSocketPatience, sizeof kSocketPatience);
  }
  set_deadline(socket, std::chrono::steady_clock::now() + kHeadPatience);
  {
    BioStream stream(socket, tls_.get());
    bool client_closes = false;
    process_request(stream, true, client_closes, [&](httplib::Request& /*request*/) {
      stream.end_head();
      set_deadline(socket, Time::max());
    });
  }
  const std::lock_guard lock(mutex_);
  deadlines_.erase(socket);
  ::shutdown(socket, SHUT_RDWR);
  ::close(socket);
}

void Transport::set_deadline(socket_t socket, Time deadline) {
  const std::lock_guard lock(mutex_);
  deadlines_[socket] = deadline;
  if (closed_) ::shutdown(socket, SHUT_RDWR);
}

void Transport::cut_off() {
  const std::lock_guard lock(mutex_);
  for (const auto& [socket, deadline] : deadlines_) {
    if (closed_ || deadline < std::chrono::steady_clock::now()) ::shutdown(socket, SHUT_RDWR);
  }
}

}  // namespace escrow::http
