#include "etcd/registry.h"

#include "base/random.h"
#include "etcd/lease.h"
#include "etcd/operations.h"
#include "etcd/proposer.h"
#include "etcd/publisher.h"
#include "etcd/subscribers.h"
#include "etcd/watch.h"

namespace escrow::etcd {
namespace {

constexpr std::chrono::seconds kStartPatience{5};
constexpr std::chrono::seconds kOperatorPatience{3};  // Long enough for etcd to elect a leader.
constexpr std::chrono::milliseconds kPauseBetweenTries{100};

// Repeats `attempt` while etcd is merely unavailable, for that long after its first failure.
template <class Attempt>
auto persist(std::chrono::seconds patience, const Attempt& attempt) {
  auto result = attempt();
  const auto give_up = std::chrono::steady_clock::now() + patience;
  while (!result && result.error().fault == Fault::kUnavailable && std::chrono::steady_clock::now() < give_up) {
    std::this_thread::sleep_for(kPauseBetweenTries);
    result = attempt();
  }
  return result;
}

Result<std::vector<Url>> check_access(const Options& options) {
  if (options.cluster_name.empty() || options.cluster_name.find('/') != std::string::npos) {
    return fail(Fault::kInvalid, "brokerClusterName must not be empty or hold a slash");
  }
  Result<std::vector<Url>> urls = parse_endpoints(options);
  if (urls && urls->front().tls) ESCROW_TRY(Connection::check_files(options));
  return urls;
}

Result<State> read_after(Gateway& gateway, const Layout& layout, const Change& change) {
  Result<Outcome> outcome =
      persist(kStartPatience, [&] { return transact(gateway, {.change = change, .reads = layout.all_but_topics()}); });
  ESCROW_TRY(outcome);
  Result<State> state = layout.decode(outcome->revision, std::move(outcome->entries));
  if (state && !state->charter.id && !state->entries.empty()) {
    return fail(Fault::kCorrupt, "etcd has keys under {}, but not {}; restore that key, or delete them all",
                layout.root(), layout.charter());
  }
  return state;
}

Result<State> find_or_found(Gateway& gateway, const Layout& layout, const Options& options) {
  Result<State> state = read_after(gateway, layout, {});
  if (!state || state->charter.id) return state;
  const Charter charter{cluster::ClusterId(random_id()), options.broker_name, options.shards};
  return read_after(gateway, layout, {{state->unchanged(layout.charter())}, {{layout.charter(), encode(charter)}}});
}

class EtcdRegistry final : public cluster::Registry {
 public:
  EtcdRegistry(const Options& options, std::vector<Url> urls) : members_(options, std::move(urls)) {}

  Status start() {
    const Options& options = members_.options();
    const Layout layout(options.cluster_name);
    Gateway gateway(members_);
    const Result<State> first = find_or_found(gateway, layout, options);
    ESCROW_TRY(first);
    if (first->charter.broker_name != options.broker_name) {
      return fail(Fault::kConflict, "the cluster '{}' has the brokerName '{}', but this node has '{}'",
                  options.cluster_name, first->charter.broker_name, options.broker_name);
    }
    if (options.shards > first->charter.shards) ESCROW_TRY(operations::check_room(*first, options.shards));

    Mirror& mirror = mirror_.emplace(layout, *first, [this] { subscribers_.notify(); });
    const RunId run(random_id());
    const Result<LeaseId> lease = persist(kStartPatience, [&]() -> Result<LeaseId> {
      ESCROW_TRY(await_name(gateway, mirror, options));
      return claim_name(gateway, mirror, options, run);
    });
    ESCROW_TRY(lease);
    lease_.emplace(members_, mirror, run, *lease);
    ESCROW_TRY(persist(kStartPatience, [&] { return load(gateway, mirror); }));
    watch_.emplace(members_, mirror);
    publisher_.emplace(members_, mirror);
    proposer_.emplace(members_, mirror, [this] { watch_->supervise(); });
    return {};
  }

  [[nodiscard]] std::shared_ptr<const cluster::View> view() const override { return mirror_->view(); }

  std::shared_ptr<void> subscribe(std::function<void()> changed) override {
    return subscribers_.add(std::move(changed));
  }

  void propose(std::size_t shard, cluster::Version version, cluster::ShardState next) override {
    proposer_->propose(shard, version, std::move(next));
  }

  void publish(std::size_t shard, cluster::Epoch epoch, std::shared_ptr<const cluster::Listings> topics) override {
    publisher_->publish(shard, epoch, std::move(topics));
  }

  Status request_transfer(std::size_t shard, const std::string& node) override {
    return operate([&](Gateway& gateway) { return operations::request_transfer(gateway, *mirror_, shard, node); });
  }

  Status set_draining(const std::string& node, bool draining) override {
    return operate([&](Gateway& gateway) { return operations::set_draining(gateway, *mirror_, node, draining); });
  }

  Status remove_node(const std::string& node) override {
    return operate([&](Gateway& gateway) { return operations::remove_node(gateway, *mirror_, node); });
  }

  Status grow(std::size_t count) override {
    return operate([&](Gateway& gateway) { return operations::grow(gateway, *mirror_, count); });
  }

 private:
  // On the caller's thread and a connection of its own.
  Status operate(const std::function<Status(Gateway&)>& operation) {
    Gateway gateway(members_);
    const Result<Revision> read = persist(kOperatorPatience, [&] { return refresh(gateway, *mirror_); });
    const Status ready = read ? mirror_->writable() : read.error();
    if (!ready) return Error{Fault::kUnavailable, ready.error().message};
    return operation(gateway);
  }

  Members members_;
  Subscribers subscribers_;
  // Set by start(), and destroyed from the last to the first.
  std::optional<Mirror> mirror_;
  std::optional<Lease> lease_;
  std::optional<Watch> watch_;
  std::optional<Publisher> publisher_;
  std::optional<Proposer> proposer_;
};

}  // namespace

Status check_options(const Options& options) {
  ESCROW_TRY(check_access(options));
  return {};
}

Result<cluster::ClusterId> find_cluster(const Options& options) {
  const Result<std::vector<Url>> urls = check_access(options);
  ESCROW_TRY(urls);
  Members members(options, *urls);
  Gateway gateway(members);
  const Result<State> state = read_after(gateway, Layout(options.cluster_name), {});
  ESCROW_TRY(state);
  return state->charter.id;
}

Result<std::unique_ptr<cluster::Registry>> join(const Options& options) {
  const Result<std::vector<Url>> urls = check_access(options);
  ESCROW_TRY(urls);
  ESCROW_TRY(operations::check_room({}, options.shards));
  auto registry = std::make_unique<EtcdRegistry>(options, *urls);
  ESCROW_TRY(registry->start());
  return std::unique_ptr<cluster::Registry>(std::move(registry));
}

}  // namespace escrow::etcd
