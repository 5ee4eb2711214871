#include "etcd/connection.h"

#include <absl/strings/ascii.h>
#include <httplib.h>

#include "base/http_errors.h"
#include "base/text.h"
#include "net/tls.h"

namespace escrow::etcd {
namespace {

constexpr std::uint16_t kClientPort = 2379;

bool consists_of(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return absl::ascii_isalnum(static_cast<unsigned char>(c)) || punctuation.find(c) != std::string_view::npos;
  });
}

std::optional<Url> parse_url(std::string_view text, bool tls) {
  Url url{.tls = tls, .port = kClientPort};
  if (const std::size_t end = text.find("://"); end != std::string_view::npos) {
    url.tls = equal_ignoring_case(text.substr(0, end), "https");
    if (!url.tls && !equal_ignoring_case(text.substr(0, end), "http")) return {};
    text.remove_prefix(end + 3);
  }
  while (text.ends_with('/')) text.remove_suffix(1);
  if (const std::size_t colon = text.rfind(':'); colon != std::string_view::npos && !text.ends_with(']')) {
    url.port = parse_integer<std::uint16_t>(text.substr(colon + 1)).value_or(0);
    text = text.substr(0, colon);
  }
  const bool bracketed = text.starts_with('[') && text.ends_with(']');
  url.host = bracketed ? text.substr(1, text.size() - 2) : text;
  if (url.port == 0 || !(bracketed ? Endpoint::parse(url.host, 0).has_value() : consists_of(text, ".-_"))) return {};
  return url;
}

Status configure_tls(SSL_CTX* context, const Url& url, const Options& options) {
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });  // Never ask at the terminal.
  // The library's own check of the name would also accept the subject of a certificate that lists other hosts.
  X509_VERIFY_PARAM* check = SSL_CTX_get0_param(context);
  if (X509_VERIFY_PARAM_set1_ip_asc(check, url.host.c_str()) != 1) {
    X509_VERIFY_PARAM_set1_host(check, url.host.data(), url.host.size());
  }
  ERR_clear_error();
  const auto unusable = [](std::string_view setting, const std::string& file) {
    return fail(Fault::kInvalid, "cannot use {} {}: {}", setting, file, net::openssl_failure());
  };
  if (!options.ca_file.empty() && SSL_CTX_load_verify_file(context, options.ca_file.c_str()) != 1) {
    return unusable("etcdCaFile", options.ca_file);
  }
  if (options.certificate_file.empty()) return {};
  if (SSL_CTX_use_certificate_chain_file(context, options.certificate_file.c_str()) != 1) {
    return unusable("etcdCertFile", options.certificate_file);
  }
  if (SSL_CTX_use_PrivateKey_file(context, options.key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    return unusable("etcdKeyFile", options.key_file);
  }
  return {};
}

// A watch only reads, so nothing else would show that a firewall has forgotten its connection.
void probe_when_idle(int socket) {
  const int on = 1;
  const int seconds = 2;
  setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof seconds);
  setsockopt(socket, IPPROTO_TCP, TCP_KEEPINTVL, &seconds, sizeof seconds);
}

Error explain(httplib::Error error, const Url& url, const httplib::ClientImpl& http) {
  if (is_untrusted_certificate(error)) {
    const long verdict = static_cast<const httplib::SSLClient&>(http).get_openssl_verify_result();
    return fail(Fault::kForbidden, "has a certificate that is not trusted ({}); check etcdCaFile and the host's name",
                X509_verify_cert_error_string(verdict == X509_V_OK ? X509_V_ERR_HOSTNAME_MISMATCH : verdict));
  }
  if (error == httplib::Error::Connection || error == httplib::Error::ConnectionTimeout) {
    return fail(Fault::kUnavailable, "accepts no connection");
  }
  if (!url.tls) return fail(Fault::kUnavailable, "gives no answer (it is stalled, or not etcd, or wants https://)");
  const int reason = ERR_GET_LIB(ERR_peek_error()) == ERR_LIB_SSL ? ERR_GET_REASON(ERR_peek_error()) : 0;
  if (reason > SSL_AD_REASON_OFFSET && reason < SSL_AD_REASON_OFFSET + 256) {
    return fail(Fault::kForbidden, "refuses the TLS handshake ({}); check etcdCertFile and etcdKeyFile",
                net::openssl_failure());
  }
  return fail(Fault::kUnavailable, "gives no answer (it is stalled, or wants {})",
              error == httplib::Error::SSLConnection ? "http://" : "another etcdCertFile");
}

}  // namespace

std::string Url::text() const {
  return fmt::format("{}://{}:{}", tls ? "https" : "http",
                     host.find(':') == std::string::npos ? host : '[' + host + ']', port);
}

Result<std::vector<Url>> parse_endpoints(const Options& options) {
  if (options.certificate_file.empty() != options.key_file.empty()) {
    return fail(Fault::kInvalid, "etcdCertFile and etcdKeyFile must be set together");
  }
  if (options.user.empty() != options.password.empty()) {
    return fail(Fault::kInvalid, "etcdUser and etcdPassword must be set together");
  }
  const bool tls = !options.ca_file.empty() || !options.certificate_file.empty();
  std::vector<Url> urls;
  for (const std::string& typed : options.endpoints) {
    if (trim(typed).empty()) continue;
    if (typed.find('@') != std::string::npos) {  // Not quoted, since it may hold a password.
      return fail(Fault::kInvalid, "etcdEndpoints must name no user; set etcdUser and etcdPassword");
    }
    const auto url = parse_url(trim(typed), tls);
    if (!url) return fail(Fault::kInvalid, "'{}' in etcdEndpoints is not like http://HOST:PORT", excerpt(typed));
    if (tls && !url->tls) {
      return fail(Fault::kInvalid, "{} in etcdEndpoints must be https://, since etcdCaFile or etcdCertFile is set",
                  url->text());
    }
    urls.push_back(*url);
  }
  if (urls.empty()) return fail(Fault::kInvalid, "etcdEndpoints names no member of etcd");
  return urls;
}

Connection::Connection(const Options& options) : options_(options) {}

Connection::~Connection() = default;

Status Connection::check_files(const Options& options) {
  return Connection(options).open({.tls = true, .host = "localhost"});
}

// The files are read each time, so renewed certificates need no restart.
Status Connection::open(const Url& url) {
  if (url.tls) {
    auto https = std::make_unique<httplib::SSLClient>(url.host, url.port);
    ESCROW_TRY(configure_tls(https->ssl_context(), url, options_));
    https->set_ca_cert_path(options_.ca_file);  // Or the library would add the system's authorities.
    http_ = std::move(https);
  } else {
    http_ = std::make_unique<httplib::ClientImpl>(url.host, url.port);
  }
  url_ = url;
  http_->set_keep_alive(true);
  http_->set_tcp_nodelay(true);
  http_->set_connection_timeout(kPatience);
  http_->set_write_timeout(kPatience);
  http_->set_socket_options([this](int socket) {
    probe_when_idle(socket);
    hold(Descriptor(fcntl(socket, F_DUPFD_CLOEXEC, 0)));
  });
  return {};
}

Result<int> Connection::post(const Url& url, const Request& request) {
  const std::lock_guard posting(posting_);
  if (closed_) return fail(Fault::kUnavailable, "was not asked, since the node is stopping");
  if (!http_ || url != url_) ESCROW_TRY(open(url));

  httplib::Request out;
  httplib::Response in;
  out.method = "POST";
  out.path = request.path;
  out.body = request.body;
  out.set_header("Content-Type", "application/json");
  // A member without a leader then refuses at once, and ends its watches.
  out.set_header("Grpc-Metadata-Hasleader", "true");
  if (!request.token.empty()) out.set_header("Authorization", request.token);
  out.content_receiver = [&](const char* data, std::size_t size, std::uint64_t, std::uint64_t) {
    return request.receive(in.status, {data, size});
  };
  http_->set_read_timeout(request.patience);
  ERR_clear_error();
  auto error = httplib::Error::Success;
  if (http_->send(out, in, error)) return in.status;

  const Result<int> outcome = error == httplib::Error::Canceled ? Result<int>(in.status) : explain(error, url, *http_);
  http_.reset();
  hold(Descriptor(-1));
  return outcome;
}

void Connection::hold(Descriptor socket) {
  const std::lock_guard lock(socket_mutex_);
  socket_ = std::move(socket);
}

void Connection::interrupt() {
  const std::lock_guard lock(socket_mutex_);
  if (socket_) shutdown(socket_.get(), SHUT_RDWR);
}

void Connection::close() {
  closed_ = true;
  // Repeated, because a request that has begun may not have its socket yet.
  while (!posting_.try_lock()) {
    interrupt();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  posting_.unlock();
}

}  // namespace escrow::etcd
