#include "http/router.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include "base/logging.h"
#include "base/text.h"
#include "cluster/registry.h"
#include "http/handlers.h"

namespace escrow::http {
namespace {

constexpr int kMaxNesting = 8;
constexpr std::size_t kMaxJsonValues = 20'000;

struct Route {
  std::string_view method;
  const char* pattern;  // A `*` stands for one part of the path.
  Json (*handler)(const Call&);
};

constexpr auto kRoutes = std::to_array<Route>({
    {"GET", "status", get_status},
    {"GET", "history", get_history},
    {"GET", "doctor", get_findings},
    {"GET", "transactions", list_transactions},
    {"GET", "transactions/*", get_transaction},
    {"POST", "transactions/actions", act_on_transactions},
    {"POST", "transactions/*/*", act_on_transaction},
    {"GET", "messages", list_messages},
    {"POST", "messages", send_message},
    {"GET", "messages/*", get_message},
    {"GET", "dead-letters", list_dead_letters},
    {"POST", "dead-letters/actions", act_on_dead_letters},
    {"GET", "topics", list_topics},
    {"GET", "topics/*", get_topic},
    {"PUT", "topics/*", put_topic},
    {"DELETE", "topics/*", delete_topic},
    {"GET", "groups", list_groups},
    {"GET", "groups/*", get_group},
    {"PUT", "groups/*", put_group},
    {"DELETE", "groups/*", delete_group},
    {"POST", "groups/*/reset-offsets", reset_offsets},
    {"GET", "clients", list_clients},
    {"GET", "cluster", get_cluster},
    {"POST", "cluster/shards/*/transfer", transfer_shard},
    {"POST", "cluster/nodes/*/drain", drain_node},
    {"POST", "cluster/nodes/*/undrain", undrain_node},
    {"DELETE", "cluster/nodes/*", remove_node},
    {"POST", "cluster/grow", grow_cluster},
});

// The parts of `path` that the stars stand for, if it matches.
std::optional<std::vector<std::string>> match(const char* pattern, const std::vector<std::string>& path) {
  const std::vector<std::string> wanted = absl::StrSplit(pattern, '/');
  if (wanted.size() != path.size()) return {};
  std::vector<std::string> variables;
  for (std::size_t i = 0; i < path.size(); ++i) {
    if (wanted[i] == "*") {
      variables.push_back(path[i]);
    } else if (wanted[i] != path[i]) {
      return {};
    }
  }
  return variables;
}

Json parse_body(const httplib::Request& request) {
  if (request.body.empty()) return {};
  if (!absl::StartsWithIgnoreCase(request.get_header_value("Content-Type"), "application/json")) {
    throw Problem(415, "the body must be sent as application/json", "Content-Type");
  }
  std::size_t values = 0;
  try {
    return Json::parse(request.body, [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
      if (depth > kMaxNesting || ++values > kMaxJsonValues)
        throw Problem(400, "the body is nested too deeply or has too many values");
      return true;
    });
  } catch (const Json::exception& error) {
    throw Problem(400, fmt::format("the body is not JSON: {}", excerpt(error.what())));
  }
}

void send_download(httplib::Response& response, const Download& download) {
  response.set_header("Content-Disposition", fmt::format("attachment; filename=\"{}\"", download.file_name));
  response.set_chunked_content_provider(download.content_type,
                                        [next = download.next](std::size_t, httplib::DataSink& sink) {
                                          try {
                                            const std::string piece = next();
                                            if (!piece.empty()) return sink.write(piece.data(), piece.size());
                                            sink.done();
                                            return true;
                                          } catch (const std::exception& error) {
                                            // The client sees the stream break off, and so knows that the file is not
                                            // whole.
                                            say::warning("an export failed: {}", error.what());
                                            return false;
                                          }
                                        });
}

}  // namespace

void serve_api(const httplib::Request& request, httplib::Response& response, Call& call) {
  const std::string method = request.method == "HEAD" ? "GET" : request.method;
  const std::string rest = request.path.substr(kApiRoot.size());
  call.query = request.params;
  const std::vector<std::string> path = absl::StrSplit(rest, '/');
  const bool needs_broker = path.front() != "cluster";
  if (needs_broker) refuse_unless_leading(call, request.target);
  if (const cluster::Registry* registry = call.options.registry; registry != nullptr && needs_broker) {
    response.set_header("Escrow-Shard", fmt::format("{} of {}", call.options.shard, registry->view()->shards.size()));
  }
  if (method == "GET" && rest == "dead-letters/export") return send_download(response, export_dead_letters(call));

  bool path_exists = false;
  for (const Route& route : kRoutes) {
    auto variables = match(route.pattern, path);
    path_exists = path_exists || variables;
    if (!variables || route.method != method) continue;
    if (method != "GET" && !call.may_act) throw Problem(403, "this account is read-only", "Authorization");
    call.path = std::move(*variables);
    call.body = parse_body(request);
    const Json answer = route.handler(call);
    if (method != "GET" && needs_broker) call.core.settle();
    return response.set_content(dump(answer), "application/json");
  }
  throw Problem(path_exists ? 405 : 404, fmt::format("the API has no {} {}", method, excerpt(request.path)));
}

}  // namespace escrow::http
