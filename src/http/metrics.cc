#include "http/metrics.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include "base/forwarding_folder.h"
#include "broker/survey.h"
#include "http/standing.h"

namespace escrow::http {
namespace {

// A direct write does most of the waiting, so it counts toward the sync that follows. One thread writes a given file.
class TimedFile final : public ForwardingFile {
 public:
  TimedFile(std::shared_ptr<File> file, prometheus::Histogram& syncs)
      : ForwardingFile(std::move(file)), syncs_(syncs) {}

  Status write(std::uint64_t offset, std::span<const std::string_view> pieces) override {
    return timed([&] { return ForwardingFile::write(offset, pieces); });
  }
  Status sync() override {
    Status synced = timed([&] { return ForwardingFile::sync(); });
    syncs_.Observe(std::exchange(spent_, {}).count());
    return synced;
  }

 private:
  template <class Work>
  Status timed(Work work) {
    const auto start = std::chrono::steady_clock::now();
    Status status = work();
    spent_ += std::chrono::steady_clock::now() - start;
    return status;
  }

  prometheus::Histogram& syncs_;
  std::chrono::duration<double> spent_{};
};

class TimedFolder final : public ForwardingFolder {
 public:
  TimedFolder(Folder& folder, prometheus::Histogram& syncs) : ForwardingFolder(folder), syncs_(syncs) {}

  Result<std::shared_ptr<File>> open(const std::string& name, OpenMode mode) override {
    auto file = ForwardingFolder::open(name, mode);
    // Only segments, which one thread writes. The witness is synced by another, and holds up no reply.
    if (!file || mode == OpenMode::kRead || !log::parse_segment_name(name)) return file;
    return std::shared_ptr<File>(std::make_shared<TimedFile>(*file, syncs_));
  }

 private:
  prometheus::Histogram& syncs_;
};

struct Families {
  using Labels = std::vector<prometheus::ClientMetric::Label>;

  void family(const char* name, const char* help) {
    using prometheus::MetricType;
    const MetricType type = std::string_view(name).ends_with("_total") ? MetricType::Counter : MetricType::Gauge;
    all.push_back({std::string("escrow_") + name, help, type, {}});
  }
  // Of the latest family.
  void sample(auto value, const Labels& labels = {}) {
    prometheus::ClientMetric& metric = all.back().metric.emplace_back();
    metric.label = common;
    metric.label.insert(metric.label.end(), labels.begin(), labels.end());
    metric.gauge.value = metric.counter.value = static_cast<double>(value);
  }
  void add(const char* name, auto value, const char* help) {
    family(name, help);
    sample(value);
  }

  Labels common;
  std::vector<prometheus::MetricFamily> all;
};

Families collect_cluster(const Options& options) {
  const Standing standing(options);
  const std::size_t shard = options.shard;
  const cluster::Report& report = standing.report(shard);
  const cluster::NodeInfo* leader = standing.view().node(standing.leader(shard));
  Families out{.common = {{"cluster_name", options.cluster_name}, {"shard", std::to_string(shard)}}};
  out.add("cluster_etcd_reachable", standing.view().trouble.empty(), "1 while this node reaches etcd.");
  out.add("cluster_has_leader", standing.has_leader(shard), "1 while this node is or hears the shard's leader.");
  out.add("cluster_outage", !standing.outage(shard).empty(), "1 while the shard serves no clients through this node.");
  out.add("cluster_epoch", standing.state(shard).epoch.value, "Rises by one with each new leader.");
  out.add("cluster_in_sync_replicas", standing.state(shard).in_sync.size(), "The size of the in-sync set.");
  out.add("cluster_wanted_replicas", standing.replicas_wanted(shard), "The leader's setting `replicas`.");
  out.add("cluster_min_in_sync_replicas", leader == nullptr ? 0 : leader->min_in_sync,
          "The leader's setting `minInSyncReplicas`.");
  out.add("cluster_in_sync", report.in_sync, "1 while this node is in the in-sync set.");
  out.family("cluster_role", "1 for this node's role in the shard.");
  using enum cluster::Role;
  for (const cluster::Role role : {kNone, kRecovering, kSeeking, kFollower, kLeader}) {
    out.sample(report.role == role, {{"role", std::string(name_of(role))}});
  }
  out.family("cluster_follower_lag_bytes", "How far each linked follower is behind. Only the leader reports it.");
  for (const cluster::Lag& lag : report.lags) {
    if (report.role == kLeader) out.sample(lag.bytes, {{"follower", lag.node}});
  }
  out.add("cluster_log_appended_bytes", report.appended.value, "The end of this node's log.");
  out.add("cluster_log_settled_bytes", report.settled.value,
          "How far the log is known to be on every in-sync replica.");
  out.add("cluster_terms_led_total", report.terms_led, "The times that this node took the lead.");
  out.add("cluster_shipped_bytes_total", report.bytes_shipped, "Log sent to followers.");
  out.add("cluster_truncations_total", report.truncations, "The times that this node cut its log back to a leader's.");
  out.add("cluster_mended_total", report.mended, "Damaged stretches of the log that were fetched again from a peer.");
  return out;
}

Families collect(const broker::Broker& broker) {
  Families out;
  const broker::Vitals vitals = vitals_of(broker);
  out.add("transactions_pending", vitals.pending, "Transactions without a verdict that are still being checked.");
  out.add("transactions_parked", vitals.parked, "Transactions whose checks brought no verdict.");
  out.add("transactions_held", vitals.held, "Committed messages that wait for an earlier one with their order key.");
  out.add("oldest_pending_age_seconds", std::chrono::duration<double>(vitals.oldest_pending).count(),
          "The age of the oldest pending transaction.");
  out.add("timers_waiting", vitals.timers, "Delayed messages and retries that are not due yet.");
  out.add("connections", vitals.connections, "Open client connections.");
  out.add("disk_used_bytes", vitals.disk_used, "The size of the log and the indexes.");
  out.add("disk_available_bytes", vitals.disk_available, "What the data folder may still grow by.");
  out.add("refusing_sends", vitals.refusing, "1 while a full disk refuses new sends.");

  const broker::Counters& totals = vitals.counters;
  out.add("messages_published_total", totals.published, "Messages that entered a queue.");
  out.add("messages_delivered_total", totals.delivered, "Messages handed to consumers.");
  out.add("transactions_committed_total", totals.committed, "Transactions committed.");
  out.add("transactions_rolled_back_total", totals.rolled_back, "Transactions rolled back.");
  out.add("transaction_checks_total", totals.checks, "Checks sent to producers.");
  out.add("transaction_conflicts_total", totals.conflicts, "Verdicts that contradicted an earlier one.");
  out.add("dead_letters_added_total", totals.dead_letters, "Messages that became dead letters.");
  out.add("sends_refused_total", totals.refused_sends, "Sends refused for a full disk or overload.");

  out.family("consumer_lag", "Messages that a group has yet to consume.");
  auto dead_letters = dead_letters_by_group(broker);
  for (const store::Group* group : application_groups(broker)) {
    dead_letters.try_emplace(group->config.name);
    for (const auto& [topic, subscription] : group->subscriptions) {
      if (!subscription.broadcast)
        out.sample(lag_of(broker, *group, subscription), {{"group", group->config.name}, {"topic", topic}});
    }
  }
  out.family("dead_letters", "Dead letters that wait to be replayed or deleted.");
  for (const auto& [group, count] : dead_letters) out.sample(count, {{"group", group}});
  return out;
}

}  // namespace

Metrics::Metrics()
    : syncs_(prometheus::Histogram::BucketBoundaries{0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05,
                                                     0.1, 0.25, 1, 5}) {}

Folder& Metrics::timed(Folder& folder) { return *(timed_ = std::make_unique<TimedFolder>(folder, syncs_)); }

std::string Metrics::scrape(Core& core, const Options& options) const {
  std::vector<prometheus::MetricFamily> families;
  try {
    families = core.call(collect).all;
  } catch (const Problem&) {
    if (options.registry == nullptr) throw;
  }
  if (options.registry != nullptr) std::ranges::move(collect_cluster(options).all, std::back_inserter(families));
  families.push_back({"escrow_sync_duration_seconds",
                      "The time to write and sync one batch of the log.",
                      prometheus::MetricType::Histogram,
                      {syncs_.Collect()}});
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace escrow::http
