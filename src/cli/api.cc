#include "cli/api.h"

#include <httplib.h>

#include <csignal>

namespace escrow::cli {
namespace {

constexpr std::string_view kDefaultServer = "http://127.0.0.1:9880";
constexpr std::chrono::seconds kConnectPatience{5};
constexpr std::chrono::seconds kAnswerPatience{60};

std::string environment(const char* name, std::string_view fallback = {}) {
  const char* value = std::getenv(name);
  return std::string(value == nullptr || *value == '\0' ? fallback : value);
}

std::string url_encoded(std::string_view text) { return httplib::detail::encode_query_param(std::string(text)); }

std::string with_query(std::string path, const Query& query) {
  char separator = '?';
  for (const auto& [name, value] : query) path += std::exchange(separator, '&') + name + '=' + url_encoded(value);
  return path;
}

Error transport_error(httplib::Error error, const std::string& server) {
  switch (error) {
    case httplib::Error::SSLLoadingCerts:
      return fail(Fault::kInvalid, "--ca-file must name a readable file of PEM certificates");
    case httplib::Error::SSLServerVerification:
      return fail(Fault::kUnavailable,
                  "the certificate of {} is not trusted, or is for another host; name its authority with --ca-file",
                  server);
    case httplib::Error::SSLConnection:
      return fail(Fault::kUnavailable, "no TLS handshake with {}; if the broker has no certificate, use http://",
                  server);
    case httplib::Error::Read:
    case httplib::Error::Write:
      return fail(Fault::kUnavailable,
                  "{} gave no whole answer; check that this is the broker's httpPort, and use https:// if it has TLS",
                  server);
    default:
      return fail(Fault::kUnavailable,
                  "cannot connect to {}; start the broker, or name its httpPort with --server or ESCROW_SERVER",
                  server);
  }
}

Error foreign_answer(const std::string& server, int status) {
  return fail(Fault::kUnavailable, "{} answered {}, but not as Escrow's API does; check --server", server, status);
}

Error refusal(const std::string& server, int status, const std::string& body) {
  const Json answer = Json::parse(body, nullptr, false);
  const Json::json_pointer where("/error/message");
  if (!answer.contains(where)) return foreign_answer(server, status);
  const std::string message = as_text(answer.at(where));
  switch (status) {
    case 401:
      return fail(Fault::kForbidden, "{}; set ESCROW_ACCESS_KEY and ESCROW_SECRET_KEY to an account's keys", message);
    case 403:
      return {Fault::kForbidden, message};
    case 404:
      return {Fault::kNotFound, message};
    case 409:
      return {Fault::kConflict, message};
    case 503:
      return {Fault::kUnavailable, message};
    default:
      return {status < 500 ? Fault::kInvalid : Fault::kIo, message};
  }
}

}  // namespace

std::vector<Option> Api::options() {
  return {{"--server", "URL", fmt::format("The broker's HTTP address (ESCROW_SERVER, or {})", kDefaultServer)},
          {"--ca-file", "FILE", "For https: the authorities to trust, in place of the system's"}};
}

Api::Api(const Arguments& arguments)
    : server_(arguments.text("--server").value_or(environment("ESCROW_SERVER", kDefaultServer))),
      ca_file_(arguments.text("--ca-file")) {
  while (server_.ends_with('/')) server_.pop_back();
  if (server_.find("://") == std::string::npos) server_.insert(0, "http://");
}

Api::~Api() = default;

Status Api::connect() {
  // The library takes anything that it cannot parse for a host name. The URL is not echoed: it may hold a secret.
  if (!std::regex_match(server_, std::regex(R"(https?://(\[[0-9a-fA-F:]+\]|[\w.-]+)(:\d{1,5})?)"))) {
    return fail(Fault::kInvalid, "--server or ESCROW_SERVER must be http://HOST:PORT or https://HOST:PORT");
  }
  client_ = std::make_unique<httplib::Client>(server_);
  client_->set_url_encode(false);
  client_->set_keep_alive(true);
  client_->set_tcp_nodelay(true);
  client_->set_connection_timeout(kConnectPatience);
  client_->set_read_timeout(kAnswerPatience);
  if (ca_file_) client_->set_ca_cert_path(*ca_file_);
  if (const std::string key = environment("ESCROW_ACCESS_KEY"); !key.empty()) {
    client_->set_basic_auth(key, environment("ESCROW_SECRET_KEY"));
  }
  return {};
}

Status Api::exchange(const std::string& method, const std::string& target, const Json& body,
                     const std::function<bool(std::string_view)>& receive) {
  if (!client_) ESCROW_TRY(connect());
  httplib::Request request;
  request.method = method;
  request.path = "/api/v1" + target;
  if (!body.is_null()) {
    request.set_header("Content-Type", "application/json");
    request.body = json_text(body);
  }
  httplib::Response response;
  std::string complaint;
  request.content_receiver = [&](const char* data, std::size_t size, std::uint64_t, std::uint64_t) {
    if (response.status == 200) return receive({data, size});
    complaint.append(data, size);
    return true;
  };
  auto error = httplib::Error::Success;
  // A closed socket must be an error, while a closed pipe to `head` should still end the command quietly.
  const auto on_closed_pipe = std::signal(SIGPIPE, SIG_IGN);
  const bool answered = client_->send(request, response, error);
  std::signal(SIGPIPE, on_closed_pipe);
  if (error == httplib::Error::Canceled) return fail(Fault::kIo, "cannot write the output");
  if (!answered) return transport_error(error, server_);
  if (response.status != 200) return refusal(server_, response.status, complaint);
  return {};
}

Result<Json> Api::call(const std::string& method, const std::string& path, const Json& body) {
  std::string text;
  ESCROW_TRY(exchange(method, path, body, [&](std::string_view piece) {
    text += piece;
    return true;
  }));
  Json answer = Json::parse(text, nullptr, false);
  if (!answer.is_object()) return foreign_answer(server_, 200);
  return answer;
}

Result<Json> Api::get(const std::string& path, const Query& query) { return call("GET", with_query(path, query)); }

Status Api::download(const std::string& path, const Query& query,
                     const std::function<bool(std::string_view)>& receive) {
  return exchange("GET", with_query(path, query), {}, receive);
}

std::string item_path(std::string_view collection, std::string_view name) {
  return fmt::format("{}/{}", collection, url_encoded(name));
}

}  // namespace escrow::cli
