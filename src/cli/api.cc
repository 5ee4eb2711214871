#include "cli/api.h"

#include <httplib.h>

#include <csignal>
#include <thread>

#include "base/http_errors.h"

namespace escrow::cli {
namespace {

constexpr std::string_view kDefaultServer = "http://127.0.0.1:9880";
constexpr std::chrono::seconds kConnectPatience{5};
constexpr std::chrono::seconds kAnswerPatience{60};
// The broker ends an idle connection, as during a question to the user, and under TLS the library would not notice.
constexpr std::chrono::seconds kIdleReuse{2};
constexpr std::chrono::seconds kFailoverPatience{10};
constexpr std::chrono::milliseconds kFailoverPoll{100};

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

void ignore_closed_pipes_on_this_thread() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

Error transport_error(httplib::Error error, const std::string& server) {
  if (is_untrusted_certificate(error)) {
    return fail(Fault::kUnavailable,
                "the certificate of {} is not trusted, or is for another host; name its authority with --ca-file",
                server);
  }
  switch (error) {
    case httplib::Error::SSLLoadingCerts:
      return fail(Fault::kInvalid, "--ca-file must name a readable file of PEM certificates");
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
                  "cannot connect to {}; start the broker, or name its httpPort with --server or ESCROW_SERVER; a "
                  "broker on another machine needs a bindAddress",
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
    case 307:
    case 503:
      return {Fault::kUnavailable, message};
    default:
      return {status < 500 ? Fault::kInvalid : Fault::kIo, message};
  }
}

// Once, so that one shard's list is not taken for the whole cluster's.
void mention_shard(const std::string& which) {
  static bool mentioned = false;
  if (which.empty() || which.ends_with(" of 1") || std::exchange(mentioned, true)) return;
  print_note(fmt::format("This is shard {}. Name another with --shard.", which));
}

}  // namespace

std::vector<Option> Api::options() {
  return {{"--server", "URL", fmt::format("The broker's HTTP address (ESCROW_SERVER, or {})", kDefaultServer)},
          {"--ca-file", "FILE", "For https: the authorities to trust, in place of the system's"},
          {"--shard", "N", "In a cluster: the shard to work on (the one whose port --server names)"}};
}

Api::Api(const Arguments& arguments)
    : server_(arguments.text("--server").value_or(environment("ESCROW_SERVER", kDefaultServer))),
      shard_(arguments.number("--shard")),
      ca_file_(arguments.text("--ca-file")) {
  while (server_.ends_with('/')) server_.pop_back();
  if (server_.find("://") == std::string::npos) server_.insert(0, "http://");
}

// Credentials go only to the server that the user named, and to the leader that this finds in the cluster's view.
// A redirect is no more than the cue to look.
Result<bool> Api::look_for_leader() {
  const auto cluster = get("/cluster");
  if (!cluster && cluster.error().fault == Fault::kNotFound && shard_ == 0) {
    leader_ = server_;
    return true;
  }
  ESCROW_TRY(cluster);
  const Json& shards = cluster->at("shards");
  const std::uint64_t number = shard_.value_or(cluster->at("shard"));
  if (number >= shards.size()) {
    return fail(Fault::kNotFound, "there is no shard {}: the cluster has {}, numbered from 0", number, shards.size());
  }
  const Json& shard = shards.at(number);
  const bool is_same_port = number == cluster->at("shard");
  if (is_same_port && (shard.at("leader") == cluster->at("node") || shard.at("leaderUrl").is_null())) {
    leader_ = server_;
    return true;
  }
  if (shard.at("leaderUrl").is_null()) return false;
  const std::string url = as_text(shard.at("leaderUrl"));
  // A local address may be the mouth of a tunnel, which keys must not bypass.
  static const std::regex local(R"(http://(localhost|127\.[\d.]+|\[::1\])(:\d+)?)");
  const bool tunnelled =
      !environment("ESCROW_ACCESS_KEY").empty() && std::regex_match(server_, local) && !std::regex_match(url, local);
  if ((server_.starts_with("https://") || tunnelled) && !url.starts_with("https://")) {
    return fail(Fault::kUnavailable,
                "the leader of shard {} is at {}, without TLS; to use it so, name it with --server", number, url);
  }
  leader_ = url;
  return true;
}

Status Api::find_leader(std::chrono::steady_clock::time_point deadline) {
  for (;; std::this_thread::sleep_for(kFailoverPoll)) {
    const Result<bool> found = look_for_leader();
    ESCROW_TRY(found);
    if (*found) return {};
    if (std::chrono::steady_clock::now() > deadline) {
      return fail(Fault::kUnavailable, "shard {} has no leader with an httpPort", shard_.value_or(0));
    }
  }
}

Status Api::exchange(const std::string& method, const std::string& target, const Json& body, const Receive& receive) {
  if (target.starts_with("/cluster")) return attempt(server_, method, target, body, receive).status;
  const auto deadline = std::chrono::steady_clock::now() + kFailoverPatience;
  if (shard_ && leader_.empty()) ESCROW_TRY(find_leader(deadline));
  for (bool first = true;; first = false) {
    const Attempt tried = attempt(leader_.empty() ? server_ : leader_, method, target, body, receive);
    if (!tried.leader_moved || std::chrono::steady_clock::now() > deadline) return tried.status;
    if (!first) std::this_thread::sleep_for(kFailoverPoll);
    ESCROW_TRY(find_leader(deadline));
  }
}

Api::Attempt Api::attempt(const std::string& server, const std::string& method, const std::string& target,
                          const Json& body, const Receive& receive) {
  // The library takes anything that it cannot parse for a host name. The URL is not echoed: it may hold a secret.
  static const std::regex url(R"(https?://(\[[0-9a-fA-F:]+\]|[\w.-]+)(:\d{1,5})?)");
  if (!std::regex_match(server, url)) {
    return {fail(Fault::kInvalid, "--server or ESCROW_SERVER must be http://HOST:PORT or https://HOST:PORT")};
  }
  if (std::exchange(client_server_, server) != server || std::chrono::steady_clock::now() - answered_at_ > kIdleReuse) {
    client_ = std::make_shared<httplib::Client>(server);
  }
  httplib::Client& client = *client_;
  client.set_keep_alive(true);
  client.set_url_encode(false);
  client.set_tcp_nodelay(true);
  client.set_connection_timeout(kConnectPatience);
  client.set_read_timeout(kAnswerPatience);
  if (ca_file_) client.set_ca_cert_path(*ca_file_);
  if (const std::string key = environment("ESCROW_ACCESS_KEY"); !key.empty()) {
    client.set_basic_auth(key, environment("ESCROW_SECRET_KEY"));
  }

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
  const bool answered = std::async(std::launch::async, [&] {
                          ignore_closed_pipes_on_this_thread();
                          return client.send(request, response, error);
                        }).get();
  answered_at_ = std::chrono::steady_clock::now();
  if (error == httplib::Error::Canceled) return {fail(Fault::kIo, "cannot write the output")};
  if (!answered && server != server_) {
    const bool unsent = error == httplib::Error::Connection || error == httplib::Error::ConnectionTimeout;
    if (unsent) return {fail(Fault::kUnavailable, "cannot connect to the shard's leader at {}", server), true};
  }
  if (!answered) return {transport_error(error, server)};
  if (response.status == 200) {
    if (!shard_) mention_shard(response.get_header_value("Escrow-Shard"));
    return {};
  }
  const Error refused = refusal(server, response.status, complaint);
  const bool moved = response.status == 307 || (response.status == 503 && response.has_header("Retry-After"));
  return {refused, moved};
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

std::future<Result<Json>> Api::get_ahead(const std::string& path, const Query& query) {
  return std::async(std::launch::async, [this, path, query] { return get(path, query); });
}

Status Api::download(const std::string& path, const Query& query,
                     const std::function<bool(std::string_view)>& receive) {
  return exchange("GET", with_query(path, query), {}, receive);
}

Arguments on_shard(Arguments arguments, const std::string& shard) {
  arguments.values["--shard"] = {shard};
  return arguments;
}

std::string item_path(std::string_view collection, std::string_view name) {
  return fmt::format("{}/{}", collection, url_encoded(name));
}

}  // namespace escrow::cli
