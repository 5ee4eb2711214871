#include "http/server.h"

#include <httplib.h>

#include "base/logging.h"
#include "base/text.h"
#include "cluster/report.h"
#include "http/guard.h"
#include "http/history.h"
#include "http/metrics.h"
#include "http/router.h"
#include "http/transport.h"
#include "web/assets.h"

namespace escrow::http {
namespace {

constexpr std::size_t kMaxRequestBody = 24 * kMiB;  // The largest message, in base64.

void send_problem(httplib::Response& response, const Problem& problem) {
  response.status = problem.status;
  if (problem.status == 401) response.set_header("WWW-Authenticate", R"(Basic realm="Escrow", charset="UTF-8")");
  if (!problem.location.empty()) response.set_header("Location", problem.location);
  if (problem.passes) response.set_header("Retry-After", "1");
  Json error{{"message", problem.what()}};
  if (!problem.field.empty()) error["field"] = problem.field;
  response.set_content(dump({{"error", std::move(error)}}), "application/json");
}

}  // namespace

class Server::Impl {
 public:
  Impl(Options options, Executor& executor) : core(executor), options_(std::move(options)) {}
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  ~Impl() {
    core.close();
    server_.reset();  // Its threads use all the rest.
  }

  Status listen() {
    server_ = std::make_unique<Transport>(options_.certificate_file, options_.key_file);
    if (!server_->is_valid()) return fail(Fault::kInvalid, "cannot serve HTTPS with {}", options_.certificate_file);
    configure();
    return server_->start(options_.address);
  }

  void turn() {
    if (broker != nullptr) {
      core.turn();
      if (history.sample(*broker)) server_->cut_off();
    } else if (const auto now = std::chrono::steady_clock::now(); now - swept_at_ > History::kInterval) {
      swept_at_ = now;
      server_->cut_off();
    }
  }

  Core core;
  History history;
  Metrics metrics;
  broker::Broker* broker = nullptr;

 private:
  using Outcome = httplib::Server::HandlerResponse;

  void configure() {
    server_->set_tcp_nodelay(true);
    server_->set_payload_max_length(kMaxRequestBody);
    server_->set_default_headers(
        {{"Cache-Control", "no-store"},
         {"Content-Security-Policy", "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"},
         {"Cross-Origin-Resource-Policy", "same-origin"},
         {"X-Content-Type-Options", "nosniff"}});

    // A body is read only for a caller who has been let in.
    server_->set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      // The library would compress with Brotli at its slowest, and cut answers to a Range.
      auto& own = const_cast<httplib::Request&>(request);
      own.headers.erase("Accept-Encoding");
      own.ranges.clear();
      const bool has_body =
          request.method != "GET" && parse_integer<std::uint64_t>(request.get_header_value("Content-Length")) > 0U;
      return answer(request, response, !has_body) ? Outcome::Handled : Outcome::Unhandled;
    });
    const auto with_body = [this](const httplib::Request& request, httplib::Response& response) {
      answer(request, response, true);
    };
    server_->Post(".*", with_body).Put(".*", with_body).Delete(".*", with_body);
    server_->set_error_handler([](const httplib::Request& /*request*/, httplib::Response& response) {
      if (!response.body.empty()) return;
      const bool too_large = response.status == 413;
      send_problem(response,
                   {response.status, too_large ? "the body is too large, or is not JSON" : "the request is malformed"});
    });
  }

  // True if it has written the response, which it does for a refusal even while the body is still to be read.
  bool answer(const httplib::Request& request, httplib::Response& response, bool is_whole) {
    try {
      if (request.path == "/healthz" || request.path == "/readyz") {
        if (request.path == "/readyz") check_ready();
        response.set_content("ok\n", "text/plain");
        return true;
      }
      check_envelope(request, options_);
      Call call{core, options_, history};
      identify(request, call);
      if (!is_whole) return false;
      serve(request, response, call);
    } catch (const Problem& problem) {
      // A read that a change of leader has cut short may simply be repeated.
      const bool repeatable = problem.status == 503 && request.method == "GET" && options_.registry != nullptr;
      send_problem(response, repeatable ? Problem::passing(problem.what()) : problem);
    } catch (const std::exception& error) {
      say::error("{} {} failed: {}", request.method, request.path, error.what());
      send_problem(response, {500, "the request failed; the broker's log says why"});
    }
    return true;
  }

  // In a cluster, a node is ready if its clients get to a leader that serves, here or elsewhere. That outlasts a
  // handover, or a balancer would drop all nodes at once.
  void check_ready() {
    const bool alone = options_.registry == nullptr;
    if (alone ? !core.ready() : core.stopping()) throw Problem(503, "the broker is starting or stopping");
    if (!alone && !options_.reports->get(options_.shard).reachable) {
      throw Problem(503, "this node has no way to a leader that serves");
    }
  }

  void serve(const httplib::Request& request, httplib::Response& response, Call& call) {
    if (request.path.starts_with(kApiRoot)) return serve_api(request, response, call);
    if (request.method != "GET" && request.method != "HEAD") throw Problem(405, "only the API takes this method");
    if (request.path == "/metrics")
      return response.set_content(metrics.scrape(core, options_), "text/plain; version=0.0.4");
    const auto asset = web::find_asset(request.path);
    if (!asset) throw Problem(404, "there is no such page");
    response.set_content(asset->bytes.data(), asset->bytes.size(), std::string(asset->content_type));
  }

  const Options options_;
  std::unique_ptr<Transport> server_;
  std::chrono::steady_clock::time_point swept_at_;
};

Server::Server(Options options, Executor& core) : impl_(std::make_unique<Impl>(std::move(options), core)) {}
Server::~Server() = default;

Folder& Server::timed(Folder& folder) { return impl_->metrics.timed(folder); }
Status Server::listen() { return impl_->listen(); }
void Server::drain() { impl_->core.drain(); }

void Server::attach(broker::Broker& broker) {
  impl_->broker = &broker;
  impl_->history = {};  // Each broker counts from zero.
  impl_->history.sample(broker);
  impl_->core.attach(broker);
}

void Server::detach() {
  impl_->core.detach();
  impl_->broker = nullptr;
}

void Server::turn() { impl_->turn(); }

}  // namespace escrow::http
