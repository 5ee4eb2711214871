#include "http/transport.h"

#include <semaphore>

#include "base/buffer.h"
#include "base/thread_pool.h"

namespace escrow::http {
namespace {

constexpr std::ptrdiff_t kConnections = 32;
// An idle connection holds a thread, so some must stay free for new ones.
constexpr std::size_t kKeptConnections = kConnections / 2;
constexpr std::size_t kMaxHead = 64 * kKiB;
constexpr std::chrono::seconds kHeadPatience{5};
constexpr timeval kSocketPatience{.tv_sec = 5};
constexpr std::chrono::milliseconds kAcceptPause{10};

// The socket's own time-outs bound each call.
class BioStream final : public httplib::Stream {
 public:
  BioStream(socket_t socket, SSL_CTX* tls) : socket_(socket) {
    BIO* below = BIO_new_socket(socket, BIO_NOCLOSE);
    if (tls != nullptr) below = BIO_push(BIO_new_ssl(tls, 0), below);
    bio_.reset(BIO_push(BIO_new(BIO_f_buffer()), below));
  }

  void begin_head() {
    in_head_ = true;
    head_size_ = body_size_ = 0;
  }
  void end_head() { in_head_ = false; }

  // Whether the next byte is certain to begin a new request.
  [[nodiscard]] bool has_read_all_of(const httplib::Request& request) const {
    if (in_head_ || request.has_header("Transfer-Encoding")) return false;
    const std::size_t lengths = request.get_header_value_count("Content-Length");
    if (lengths == 0) return body_size_ == 0;
    return lengths == 1 && request.get_header_value("Content-Length") == std::to_string(body_size_);
  }

  [[nodiscard]] bool is_readable() const override { return true; }
  [[nodiscard]] bool is_writable() const override { return true; }
  [[nodiscard]] socket_t socket() const override { return socket_; }

  ssize_t read(char* into, std::size_t size) override {
    if (in_head_ && (head_size_ += size) > kMaxHead) return -1;
    const int count = BIO_read(bio_.get(), into, static_cast<int>(std::min(size, kMiB)));
    if (!in_head_ && count > 0) body_size_ += count;
    return count;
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
  std::size_t body_size_ = 0;
  bool in_head_ = true;
};

// The request that this thread is serving. The library hands its hooks nothing that leads to the connection.
struct Exchange {
  const BioStream* stream = nullptr;
  bool client_closes = false;
  bool keeps_connection = false;
};
thread_local Exchange serving;

}  // namespace

Transport::Transport(const std::string& certificate_file, const std::string& key_file)
    : secure_(!certificate_file.empty()) {
  set_post_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
    const std::lock_guard lock(mutex_);
    serving.keeps_connection = request.version == "HTTP/1.1" && !serving.client_closes &&
                               serving.stream->has_read_all_of(request) && deadlines_.size() <= kKeptConnections;
    if (!serving.keeps_connection) return;
    response.headers.erase("Connection");
    response.set_header("Keep-Alive", fmt::format("timeout={}", kHeadPatience.count() - 1));
  });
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
  std::counting_semaphore<kConnections> free_threads{kConnections};
  ThreadPool pool("escrow-http", kConnections);
  while (!closed_) {
    if (const socket_t socket = ::accept(svr_sock_, nullptr, nullptr); socket >= 0) {
      free_threads.acquire();  // Meanwhile the rest wait in the kernel, and take no descriptor.
      pool.post([&, socket] {
        serve(socket);
        free_threads.release();
      });
    } else {
      std::this_thread::sleep_for(kAcceptPause);
    }
  }
}

// The answer says that the connection ends, unless the hook takes that back.
template <class Stream>
bool Transport::process(Stream& stream, bool& client_closes, const std::function<void(httplib::Request&)>& after_head) {
  if constexpr (requires { this->process_request(stream, true, client_closes, after_head); }) {
    return process_request(stream, true, client_closes, after_head);
  } else {  // From version 0.18 on, the library is told the addresses.
    std::string remote;
    std::string local;
    int remote_port = 0;
    int local_port = 0;
    stream.get_remote_ip_and_port(remote, remote_port);
    stream.get_local_ip_and_port(local, local_port);
    return process_request(stream, remote, remote_port, local, local_port, true, client_closes, after_head);
  }
}

void Transport::serve(socket_t socket) {
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    setsockopt(socket, SOL_SOCKET, option, &kSocketPatience, sizeof kSocketPatience);
  }
  for (BioStream stream(socket, tls_.get());;) {
    set_deadline(socket, std::chrono::steady_clock::now() + kHeadPatience);
    stream.begin_head();
    serving = {.stream = &stream};
    const auto after_head = [&](httplib::Request& /*request*/) {
      stream.end_head();
      set_deadline(socket, Time::max());
    };
    if (!process(stream, serving.client_closes, after_head) || !serving.keeps_connection) break;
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
