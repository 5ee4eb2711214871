#include "app/node.h"

#include <sys/resource.h>

#include <random>

#include "base/logging.h"
#include "base/posix_folder.h"
#include "log/version.h"

namespace escrow::app {
namespace {

// All the descriptors that the system allows, less those that the stores must always be able to open.
std::size_t max_connections(std::size_t shards) {
  const rlim_t for_files = 128 * shards;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur - std::min(for_files, limit.rlim_cur / 2);
}

}  // namespace

Node::Node(Settings settings, const Security& security, store::Folders folders)
    : settings_(std::move(settings)),
      security_(security),
      loop_(clock_, {.connections = max_connections(settings_.clustered() ? settings_.shards : 1),
                     .memory = settings_.connection_memory}),
      folders_(folders) {}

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

std::uint64_t Node::random_number() {
  std::random_device random;
  return std::uniform_int_distribution<std::uint64_t>(1)(random);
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

Result<DataFolder> DataFolder::open(const std::string& path) {
  auto log = open_posix_folder(path + "/log");
  ESCROW_TRY(log);
  ESCROW_TRY(log::check_version(**log));
  auto index = open_posix_folder(path + "/index");
  ESCROW_TRY(index);
  const auto space = (*log)->space();
  ESCROW_TRY(space);
  return DataFolder{std::move(*log), std::move(*index), space->total};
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
