#include "app/node.h"

#include <sys/resource.h>

#include <random>

#include "app/wiring.h"
#include "base/logging.h"

namespace escrow::app {
namespace {

// Long enough for consumers to pull once more and hear that the broker is going, and for verdicts on their way.
constexpr Millis kFarewell{150};
constexpr std::chrono::seconds kSendingPatience{1};
constexpr std::chrono::seconds kDiskPatience{30};

// All the descriptors that the system allows, less those that the store must always be able to open.
std::size_t max_connections() {
  constexpr rlim_t kForFiles = 128;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur - std::min(kForFiles, limit.rlim_cur / 2);
}

}  // namespace

Node::Node(Settings settings, const Security& security, store::Folders folders)
    : settings_(std::move(settings)),
      security_(security),
      folders_(folders),
      loop_(clock_, {.connections = max_connections(), .memory = settings_.connection_memory}) {}

Node::~Node() {
  if (protocols_) protocols_->detach();
  loop_.close_all();
  writer_.join();
  readers_.join();
  background_.join();
}

Status Node::start(bool rebuild_indexes) {
  for (const std::uint16_t port : {settings_.namesrv_port, settings_.listen_port, settings_.vip_port()}) {
    ESCROW_TRY(loop_.listen(settings_.listener(port), security_.tls,
                            [this](net::Link& link) { return protocols_->remoting.open(link); }));
  }
  if (settings_.grpc_port != 0) {
    ESCROW_TRY(loop_.listen(settings_.listener(settings_.grpc_port), security_.tls.for_http2(),
                            [this](net::Link& link) { return protocols_->grpc.open(link); }));
  }
  if (settings_.http_port != 0) {
    http_ = std::make_unique<http::Server>(http_options(settings_, security_), loop_);
    ESCROW_TRY(http_->listen());
  }

  store::Options options = store_options(settings_);
  std::random_device random;
  options.new_salt = log::Salt(std::uniform_int_distribution<std::uint64_t>(1)(random));
  options.rebuild = rebuild_indexes;
  Folder& log_folder = http_ ? http_->timed(folders_.log) : folders_.log;
  auto store = store::Store::open({log_folder, folders_.index}, {loop_, writer_, readers_, background_}, options);
  ESCROW_TRY(store);
  store_ = std::move(*store);
  broker_ = std::make_unique<broker::Broker>(*store_, broker_config(settings_), clock_.now());
  protocols_ = std::make_unique<Protocols>(*broker_, settings_);
  take_up_accounts();
  if (http_) http_->attach(*broker_);
  return {};
}

Status Node::run() {
  loop_.run({.set_time = [this](Timestamp now) { broker_->set_time(now); },
             .turn = [this] { return turn(); },
             .signalled =
                 [this] {
                   say::info("stopping");
                   signalled_at_ = broker_->context.now;
                   broker_->stop_consumers();
                   if (http_) http_->drain();
                 }});
  return outcome_;
}

Timestamp Node::turn() {
  const Timestamp wake = signalled_at_ ? wind_down(broker_->context.now) : kNever;
  broker_->turn();
  protocols_->turn();
  if (http_) http_->turn();
  take_up_accounts();
  if (const auto& failure = store_->log().failure()) {
    outcome_ = fail(Fault::kIo, "stopped, because the log can no longer be written: {}", failure->message);
    loop_.stop();
  }
  return std::min(wake, broker_->next_work());
}

// The loop turns at least once a second, and closes connections right after a turn.
void Node::take_up_accounts() {
  if (!security_.accounts) return;
  const std::uint64_t version = security_.accounts->version();
  if (std::exchange(accounts_version_, version) != version) protocols_->set_accounts(security_.accounts->current());
}

Timestamp Node::wind_down(Timestamp now) {
  const Millis elapsed = abs(now - *signalled_at_);
  if (!broker_->stopping) {
    if (elapsed < kFarewell && loop_.connections() > 0) return *signalled_at_ + kFarewell;
    loop_.stop_reading();
    protocols_->grpc.stop();
    broker_->stop();
  } else if (store_->closed() && (loop_.all_sent() || elapsed > kSendingPatience)) {
    loop_.stop();
  } else if (elapsed > kDiskPatience) {
    outcome_ = fail(Fault::kIo, "stopped without waiting longer for the disk; what was acknowledged is safe");
    loop_.stop();
  }
  return now + Millis(5);
}

}  // namespace escrow::app
