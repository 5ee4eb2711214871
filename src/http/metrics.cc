#include "http/metrics.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include "broker/survey.h"

namespace escrow::http {
namespace {

// A direct write does most of the waiting, so it counts toward the sync that follows. One thread writes a given file.
class TimedFile final : public File {
 public:
  TimedFile(std::shared_ptr<File> file, prometheus::Histogram& syncs) : file_(std::move(file)), syncs_(syncs) {}

  Status write(std::uint64_t offset, std::span<const std::string_view> pieces) override {
    return timed([&] { return file_->write(offset, pieces); });
  }
  Status sync() override {
    Status synced = timed([&] { return file_->sync(); });
    syncs_.Observe(std::exchange(spent_, {}).count());
    return synced;
  }

  Result<std::size_t> read(std::uint64_t offset, std::span<char> into) override { return file_->read(offset, into); }
  bool read_cached(std::uint64_t offset, std::span<char> into) override { return file_->read_cached(offset, into); }
  void will_read(std::uint64_t offset, std::uint64_t size) override { file_->will_read(offset, size); }
  Status allocate(std::uint64_t size) override { return file_->allocate(size); }
  Status truncate(std::uint64_t size) override { return file_->truncate(size); }
  Result<std::uint64_t> size() override { return file_->size(); }

 private:
  template <class Work>
  Status timed(Work work) {
    const auto start = std::chrono::steady_clock::now();
    Status status = work();
    spent_ += std::chrono::steady_clock::now() - start;
    return status;
  }

  std::shared_ptr<File> file_;
  prometheus::Histogram& syncs_;
  std::chrono::duration<double> spent_{};
};

class TimedFolder final : public Folder {
 public:
  TimedFolder(Folder& folder, prometheus::Histogram& syncs) : folder_(folder), syncs_(syncs) {}

  Result<std::shared_ptr<File>> open(const std::string& name, OpenMode mode) override {
    auto file = folder_.open(name, mode);
    if (!file || mode == OpenMode::kRead) return file;
    return std::shared_ptr<File>(std::make_shared<TimedFile>(*file, syncs_));
  }

  Result<std::vector<std::string>> list() override { return folder_.list(); }
  Status remove(const std::string& name) override { return folder_.remove(name); }
  Status rename(const std::string& from, const std::string& to) override { return folder_.rename(from, to); }
  Status sync() override { return folder_.sync(); }
  Result<DiskSpace> space() override { return folder_.space(); }
  [[nodiscard]] std::string path_of(const std::string& name) const override { return folder_.path_of(name); }

 private:
  Folder& folder_;
  prometheus::Histogram& syncs_;
};

std::vector<prometheus::MetricFamily> collect(const broker::Broker& broker) {
  using prometheus::MetricType;
  std::vector<prometheus::MetricFamily> families;
  const auto family = [&](const char* name, const char* help) {
    const MetricType type = std::string_view(name).ends_with("_total") ? MetricType::Counter : MetricType::Gauge;
    families.push_back({std::string("escrow_") + name, help, type, {}});
  };
  const auto sample = [&](auto value, std::vector<prometheus::ClientMetric::Label> labels = {}) {
    prometheus::ClientMetric& metric = families.back().metric.emplace_back();
    metric.label = std::move(labels);
    metric.gauge.value = metric.counter.value = static_cast<double>(value);
  };
  const auto add = [&](const char* name, auto value, const char* help) {
    family(name, help);
    sample(value);
  };

  const broker::Vitals vitals = vitals_of(broker);
  add("transactions_pending", vitals.pending, "Transactions without a verdict that are still being checked.");
  add("transactions_parked", vitals.parked, "Transactions whose checks brought no verdict.");
  add("transactions_held", vitals.held, "Committed messages that wait for an earlier one with their order key.");
  add("oldest_pending_age_seconds", std::chrono::duration<double>(vitals.oldest_pending).count(),
      "The age of the oldest pending transaction.");
  add("timers_waiting", vitals.timers, "Delayed messages and retries that are not due yet.");
  add("connections", vitals.connections, "Open client connections.");
  add("disk_used_bytes", vitals.disk_used, "The size of the log and the indexes.");
  add("disk_available_bytes", vitals.disk_available, "What the data folder may still grow by.");
  add("refusing_sends", vitals.refusing, "1 while a full disk refuses new sends.");

  const broker::Counters& totals = vitals.counters;
  add("messages_published_total", totals.published, "Messages that entered a queue.");
  add("messages_delivered_total", totals.delivered, "Messages handed to consumers.");
  add("transactions_committed_total", totals.committed, "Transactions committed.");
  add("transactions_rolled_back_total", totals.rolled_back, "Transactions rolled back.");
  add("transaction_checks_total", totals.checks, "Checks sent to producers.");
  add("transaction_conflicts_total", totals.conflicts, "Verdicts that contradicted an earlier one.");
  add("dead_letters_added_total", totals.dead_letters, "Messages that became dead letters.");
  add("sends_refused_total", totals.refused_sends, "Sends refused for a full disk or overload.");

  family("consumer_lag", "Messages that a group has yet to consume.");
  auto dead_letters = dead_letters_by_group(broker);
  for (const store::Group* group : application_groups(broker)) {
    dead_letters.try_emplace(group->config.name);
    for (const auto& [topic, subscription] : group->subscriptions) {
      if (!subscription.broadcast)
        sample(lag_of(broker, *group, subscription), {{"group", group->config.name}, {"topic", topic}});
    }
  }
  family("dead_letters", "Dead letters that wait to be replayed or deleted.");
  for (const auto& [group, count] : dead_letters) sample(count, {{"group", group}});
  return families;
}

}  // namespace

Metrics::Metrics()
    : syncs_(prometheus::Histogram::BucketBoundaries{0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05,
                                                     0.1, 0.25, 1, 5}) {}

Folder& Metrics::timed(Folder& folder) { return *(timed_ = std::make_unique<TimedFolder>(folder, syncs_)); }

std::string Metrics::scrape(Core& core) const {
  std::vector<prometheus::MetricFamily> families = core.call(collect);
  families.push_back({"escrow_sync_duration_seconds",
                      "The time to write and sync one batch of the log.",
                      prometheus::MetricType::Histogram,
                      {syncs_.Collect()}});
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace escrow::http
