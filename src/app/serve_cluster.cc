#include "app/serve_cluster.h"

#include <absl/cleanup/cleanup.h>

#include <future>

#include "app/banner.h"
#include "app/shard_node.h"
#include "app/wiring.h"
#include "base/logging.h"
#include "cluster/papers.h"
#include "etcd/registry.h"

namespace escrow::app {
namespace {

constexpr Millis kLookGap{50};
constexpr std::chrono::seconds kRetryGap{10};

// One shard's folders, node and thread.
class ShardThread {
 public:
  ShardThread(Membership& membership, std::size_t shard, DataFolder data)
      : membership_(membership), shard_(shard), data_(std::move(data)) {}

  Status take_ports() {
    node_.reset();
    node_ = std::make_unique<ShardNode>(membership_, shard_, data_);
    return node_->take_ports();
  }

  Status start() {
    ESCROW_TRY(node_->start(false));
    outcome_ = std::async(std::launch::async, [this] {
      pthread_setname_np(pthread_self(), fmt::format("escrow-shard-{}", shard_).c_str());
      // After an exception too, or the node would stay up with this shard dead, and nobody told.
      const absl::Cleanup stop_the_others = [this] {
        membership_.stopping = true;
        node_.reset();
      };
      return with_rebuild([this](bool rebuild) { return run(rebuild); });
    });
    return {};
  }

  Status join() { return outcome_.get(); }

 private:
  Status run(bool rebuild) {
    if (rebuild) {
      ESCROW_TRY(take_ports());
      ESCROW_TRY(node_->start(true));
    }
    return node_->run();
  }

  Membership& membership_;
  const std::size_t shard_;
  DataFolder data_;
  std::unique_ptr<ShardNode> node_;
  std::future<Status> outcome_;
};

using ShardThreads = std::vector<std::unique_ptr<ShardThread>>;

Status start_further_shards(Membership& membership, ShardThreads& shards) {
  while (shards.size() < membership.registry->view()->shards.size()) {
    Settings grown = membership.settings;
    grown.shards = static_cast<std::uint32_t>(shards.size() + 1);
    ESCROW_TRY(check_cluster(grown));
    auto data = DataFolder::open(for_shard(grown, shards.size()).data_dir);
    ESCROW_TRY(data);
    auto shard = std::make_unique<ShardThread>(membership, shards.size(), std::move(*data));
    ESCROW_TRY(shard->take_ports());
    ESCROW_TRY(shard->start());
    shards.push_back(std::move(shard));
  }
  return {};
}

// A shard that is added later and cannot start must not take the others down, since it may fail on every node.
void watch_for_shards(Membership& membership, ShardThreads& shards) {
  for (auto next_try = std::chrono::steady_clock::now(); !membership.stopping; std::this_thread::sleep_for(kLookGap)) {
    if (std::chrono::steady_clock::now() < next_try) continue;
    if (const Status started = start_further_shards(membership, shards); !started) {
      say::error("cannot start shard {}: {}", shards.size(), started.error().message);
      next_try = std::chrono::steady_clock::now() + kRetryGap;
    }
  }
  say::info("stopping");
}

}  // namespace

Status serve_cluster(const Settings& settings) {
  etcd::Options options = etcd_options(settings);
  const auto cluster = etcd::find_cluster(options);
  ESCROW_TRY(cluster);
  auto data = DataFolder::open(settings.data_dir);
  ESCROW_TRY(data);
  ESCROW_TRY(cluster::check_belongs(*data->log, *cluster));
  const auto security = Security::open(settings);
  ESCROW_TRY(security);
  if (security->accounts) security->accounts->watch();

  std::atomic<bool> replaced = false;
  Membership membership{settings, *security};
  // Two nodes of one name would keep taking each other's place as a follower.
  options.on_replaced = [&](const Error& /*logged*/) { membership.stopping = replaced = true; };
  ShardThreads shards;
  // Holding the peer port shows that an earlier run under this name and address is over.
  ESCROW_TRY(shards.emplace_back(std::make_unique<ShardThread>(membership, 0, std::move(*data)))->take_ports());
  auto registry = etcd::join(options);
  ESCROW_TRY(registry);
  membership.registry = std::move(*registry);
  ESCROW_TRY(shards.front()->start());

  Status outcome = start_further_shards(membership, shards);
  if (outcome) {
    announce(settings, *security,
             fmt::format("node {} of {}, peers at {}", settings.node_name, settings.cluster_name,
                         options.info.address.text()),
             fmt::format("replies and deliveries wait for fdatasync on every in-sync replica, at least {} of {}",
                         settings.min_in_sync, settings.replicas));
    watch_for_shards(membership, shards);
  }
  membership.stopping = true;
  for (const auto& shard : shards) {
    if (Status ended = shard->join(); outcome) outcome = std::move(ended);
  }
  return replaced ? fail(Fault::kConflict, "stopped, because another node has taken the name {}", settings.node_name)
                  : outcome;
}

}  // namespace escrow::app
