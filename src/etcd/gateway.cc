#include "etcd/gateway.h"

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace escrow::etcd {
namespace {

constexpr std::size_t kMaxAnswer = 64 << 20;
constexpr std::chrono::seconds kLoginPatience{3};  // etcd checks passwords with bcrypt.
constexpr std::chrono::hours kStreamPatience{1};

// gRPC's status codes, as far as they say that the request is at fault. With any other, the member is.
enum Code : std::uint8_t {
  kOk = 0,
  kInvalidArgument = 3,
  kNotFound = 5,
  kPermissionDenied = 7,
  kResourceExhausted = 8,
  kFailedPrecondition = 9,
  kOutOfRange = 11,
  kUnauthenticated = 16,
};

Error not_etcd(int status, std::string_view body) {
  if (body.starts_with("CommonName")) {
    return fail(Fault::kForbidden, "refuses an etcdCertFile with a common name (CN), since it has authentication on");
  }
  // A proxy in front of etcd may answer like this for a while.
  return fail(status >= 502 && status <= 504 ? Fault::kUnavailable : Fault::kInvalid,
              "answers (with HTTP status {}), but not as the JSON gateway of etcd 3.4 or later does", status);
}

}  // namespace

std::string to_text(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

struct Gateway::Reply {
  Json json;
  int code = kOk;
  std::string message;

  [[nodiscard]] bool says(std::string_view words) const { return message.find(words) != std::string::npos; }

  [[nodiscard]] bool wants_login() const {
    return code == kUnauthenticated || says("invalid auth token") || says("user name is empty") ||
           says("revision of auth store is old");
  }

  // Nothing if another member may do better.
  [[nodiscard]] std::optional<Error> refusal(const Options& options) const {
    if (says("authentication failed")) {
      return fail(Fault::kForbidden, "etcd refuses the user '{}': etcdUser or etcdPassword is wrong", options.user);
    }
    if (options.user.empty() && (wants_login() || code == kPermissionDenied)) {
      return fail(Fault::kForbidden, "etcd has authentication on; set etcdUser and etcdPassword");
    }
    if (wants_login()) return {};  // Even a new token can be overtaken, by a restart or a change of roles.
    switch (code) {
      case kPermissionDenied:
        return fail(Fault::kForbidden, "etcd's user '{}' needs the right to read and write the prefix /escrow/{}/",
                    options.user, options.cluster_name);
      case kNotFound:           // A lease has lapsed.
      case kOutOfRange:         // A revision has been compacted.
      case kResourceExhausted:  // Too many requests, or its database is full.
        return fail(Fault::kUnavailable, "etcd refuses a request: {}", excerpt(message));
      case kInvalidArgument:
      case kFailedPrecondition:
        return fail(Fault::kInvalid, "etcd refuses a request: {}", excerpt(message));
      default:
        return {};
    }
  }
};

Result<Gateway::Reply> Gateway::exchange(const Url& url, Connection::Request request) {
  std::string body;
  request.receive = [&](int status, std::string_view piece) {
    // The gateway ends an error with an HTTP trailer, which the library would take for a broken answer.
    return body.append(piece).size() <= kMaxAnswer && (status == 200 || !Json::accept(body));
  };
  const Result<int> status = connection_.post(url, request);
  ESCROW_TRY(status);

  // Renewing a lease is a stream of one message, and streams wrap theirs, a line each.
  Json json = Json::parse(body.starts_with("{\"result\"") ? body.substr(0, body.find('\n')) : body, nullptr, false);
  for (const char* wrapper : {"result", "error"}) {
    if (json.contains(wrapper) && json[wrapper].is_object()) json = Json(json[wrapper]);
  }
  if (*status == 200 && json.contains("header")) return Reply{.json = std::move(json)};
  if (!json.is_object()) return not_etcd(*status, body);
  const Json& code = json[json.contains("grpc_code") ? "grpc_code" : "code"];
  if (!code.is_number_integer() || code < 1 || code > 16 || !json["message"].is_string()) {
    return not_etcd(*status, body);
  }
  return Reply{.code = code.get<int>(), .message = json["message"].get<std::string>()};
}

Result<Gateway::Reply> Gateway::exchange_as_user(const Url& url, Connection::Request request) {
  const Options& options = members_.options();
  if (options.user.empty()) return exchange(url, request);
  if (const auto token = members_.token()) {
    request.token = *token;
    Result<Reply> reply = exchange(url, request);
    if (!reply || !reply->wants_login()) return reply;
  }
  Result<Reply> login = exchange(url, {.path = "/v3/auth/authenticate",
                                       .body = to_text({{"name", options.user}, {"password", options.password}}),
                                       .patience = kLoginPatience});
  if (!login || (login->code != kOk && !login->says("authentication is not enabled"))) return login;
  const Json& token = login->json["token"];
  request.token = token.is_string() ? token.get<std::string>() : "";
  members_.set_token(request.token);
  return exchange(url, request);
}

Result<Json> Gateway::call(const std::string& path, const Json& request, std::chrono::milliseconds patience) {
  const std::vector<Url>& urls = members_.urls();
  const Connection::Request post{.path = path, .body = to_text(request), .patience = patience};
  std::vector<Error> errors(urls.size());
  const std::size_t first = members_.current();
  for (std::size_t tried = 0; tried < urls.size(); ++tried) {
    const std::size_t member = (first + tried) % urls.size();
    Result<Reply> reply = exchange_as_user(urls[member], post);
    if (reply && reply->code == kOk) return std::move(reply->json);
    if (connection_.is_closed()) return fail(Fault::kUnavailable, "the node is stopping");
    if (const auto refusal = reply ? reply->refusal(members_.options()) : std::nullopt) return *refusal;
    errors[member] = reply ? fail(Fault::kUnavailable, "says \"{}\"", excerpt(reply->message)) : reply.error();
    members_.leave(member);
  }
  // A token names a place in etcd's log. An etcd that has lost its data waits to get there, and does not refuse it.
  members_.set_token(std::nullopt);

  Error all = fail(errors.front().fault, "cannot reach etcd:");
  for (std::size_t member = 0; member < urls.size(); ++member) {
    all.message += fmt::format("{} {} {}", member == 0 ? "" : ";", urls[member].text(), errors[member].message);
    if (errors[member].fault == Fault::kUnavailable) all.fault = Fault::kUnavailable;
  }
  return all;
}

void Gateway::stream(std::size_t member, const std::string& path, const Json& request,
                     const std::function<bool(const Json&)>& receive) {
  std::string line;
  const auto split = [&](int status, std::string_view piece) {
    for (std::size_t end = 0; (end = piece.find('\n')) != std::string_view::npos; piece.remove_prefix(end + 1)) {
      const Json message = Json::parse(line.append(piece.substr(0, end)), nullptr, false);
      line.clear();
      if (!message.contains("result") || !receive(message["result"])) return false;
    }
    return status == 200 && line.append(piece).size() <= kMaxAnswer;
  };
  // Why it ended does not matter: the next call finds out whether etcd is in trouble.
  std::ignore = connection_.post(members_.urls()[member],
                                 {path, to_text(request), members_.token().value_or(""), kStreamPatience, split});
}

}  // namespace escrow::etcd
