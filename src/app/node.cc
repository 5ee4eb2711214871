#include "app/node.h"

#include "base/descriptor.h"
#include "base/logging.h"

namespace escrow::app {
namespace {

// Descriptors that each shard keeps from clients: for its files, and in a cluster for its links to other replicas.
constexpr std::size_t kDescriptorsForFiles = 128;
constexpr std::size_t kDescriptorsForPeers = 32;

net::EventLoop::Limits loop_limits(const Settings& settings) {
  const std::size_t all = raise_descriptor_limit();
  const std::size_t shards = settings.clustered() ? settings.shards : 1;
  const std::size_t for_files = std::min(kDescriptorsForFiles * shards, all / 2);
  const std::size_t for_peers = settings.clustered() ? std::min(kDescriptorsForPeers * shards, all / 8) : 0;
  return {.connections = all - for_files - for_peers, .for_peers = for_peers, .memory = settings.connection_memory};
}

}  // namespace

Node::Node(Settings settings, const Security& security, store::Folders folders)
    : settings_(std::move(settings)), security_(security), loop_(clock_, loop_limits(settings_)), folders_(folders) {}

void Node::halt() {
  if (protocols_) protocols_->detach();
  loop_.close_all();
  writer_.join();
  readers_.join();
  background_.join();
  if (http_) http_->detach();
  protocols_.reset();
  broker_.reset();
}

Result<store::Folders> Node::listen_for_http(http::Options options) {
  if (settings_.http_port == 0) return folders_;
  http_ = std::make_unique<http::Server>(std::move(options), loop_);
  ESCROW_TRY(http_->listen());
  return store::Folders{http_->timed(folders_.log), folders_.index};
}

void Node::open_broker(store::Store& store, broker::Config config) {
  broker_ = std::make_unique<broker::Broker>(store, std::move(config), clock_.now());
  protocols_ = std::make_unique<Protocols>(*broker_, settings_);
  accounts_version_ = 0;
  take_up_accounts();
}

Status Node::run() {
  loop_.run({.set_time =
                 [this](Timestamp now) {
                   if (broker_) broker_->set_time(now);
                 },
             .turn = [this] { return turn(); },
             .signalled = [this] { on_signal(); }});
  return outcome_;
}

void Node::turn_broker() {
  broker_->turn();
  protocols_->turn();
  if (http_) http_->turn();
  take_up_accounts();
}

void Node::stop_with(Error error) {
  outcome_ = std::move(error);
  loop_.stop();
}

// The loop turns at least once a second, and closes connections right after a turn.
void Node::take_up_accounts() {
  if (!security_.accounts) return;
  const std::uint64_t version = security_.accounts->version();
  if (std::exchange(accounts_version_, version) != version) protocols_->set_accounts(security_.accounts->current());
}

Status with_rebuild(const std::function<Status(bool rebuild)>& serve) {
  for (bool rebuild = false;; rebuild = true) {
    try {
      return serve(rebuild);
    } catch (const store::IndexDamaged& damaged) {
      if (rebuild) {
        return fail(Fault::kCorrupt, "stopped, because rebuilt indexes were damaged again: {}", damaged.what());
      }
      say::error("{}; closing all connections and rebuilding the indexes from the log", damaged.what());
    }
  }
}

}  // namespace escrow::app
