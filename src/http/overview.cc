#include "broker/doctor.h"
#include "http/handlers.h"
#include "http/history.h"

namespace escrow::http {

Json get_status(const Call& call) {
  return call.core.call([&](const broker::Broker& broker) -> Json {
    const broker::Vitals vitals = vitals_of(broker);
    const broker::Counters& totals = vitals.counters;
    const auto topics = std::ranges::count_if(broker.context.catalog().topics(), [&](const store::Topic& topic) {
      return !topic.config.deleted && !is_internal(broker, topic.config.name);
    });
    return {{"version", ESCROW_VERSION},
            {"brokerName", broker.context.config.broker_name},
            {"clusterName", broker.context.config.cluster_name},
            {"node", or_null(call.options.node)},
            {"shard", call.options.shard},
            {"nameServerPort", call.options.name_server_port},
            {"brokerPort", call.options.broker_port},
            {"advertisedHost", or_null(call.options.advertised_host)},
            {"durability", call.options.sync_flush ? "SYNC_FLUSH" : "ASYNC_FLUSH"},
            {"startedAt", epoch_millis(call.history.started_at())},
            {"now", epoch_millis(vitals.time)},
            {"user", or_null(call.user)},
            {"mayAct", call.may_act},
            {"pending", vitals.pending},
            {"parked", vitals.parked},
            {"held", vitals.held},
            {"conflicted", vitals.conflicted},
            {"oldestPendingAgeMs", vitals.oldest_pending.count()},
            {"timers", vitals.timers},
            {"lag", vitals.lag},
            {"deadLetters", vitals.dead_letters},
            {"topics", topics},
            {"groups", application_groups(broker).size()},
            {"connections", vitals.connections},
            {"diskUsedBytes", vitals.disk_used},
            {"diskAvailableBytes", vitals.disk_available},
            {"refusingSends", vitals.refusing},
            {"totals",
             {{"published", totals.published},
              {"delivered", totals.delivered},
              {"committed", totals.committed},
              {"rolledBack", totals.rolled_back},
              {"checks", totals.checks},
              {"conflicts", totals.conflicts},
              {"deadLetters", totals.dead_letters},
              {"refusedSends", totals.refused_sends}}}};
  });
}

Json get_history(const Call& call) {
  const Timestamp since = from_epoch_millis(static_cast<std::int64_t>(call.number_param("since").value_or(0)));
  const auto samples = call.core.call([&](const broker::Broker&) { return call.history.samples(); });
  Json list = Json::array();
  for (std::size_t i = 1; i < samples.size(); ++i) {
    const broker::Vitals& now = samples[i];
    if (now.time <= since) continue;
    const auto rate = [&, seconds = std::chrono::duration<double>(abs(now.time - samples[i - 1].time))](auto counter) {
      const auto count = static_cast<double>(now.counters.*counter - samples[i - 1].counters.*counter);
      return std::round(100 * count / seconds.count()) / 100;
    };
    using broker::Counters;
    list.push_back({{"time", epoch_millis(now.time)},
                    {"publishedPerSecond", rate(&Counters::published)},
                    {"deliveredPerSecond", rate(&Counters::delivered)},
                    {"committedPerSecond", rate(&Counters::committed)},
                    {"rolledBackPerSecond", rate(&Counters::rolled_back)},
                    {"checksPerSecond", rate(&Counters::checks)},
                    {"conflictsPerSecond", rate(&Counters::conflicts)},
                    {"pending", now.pending},
                    {"parked", now.parked},
                    {"oldestPendingAgeMs", now.oldest_pending.count()},
                    {"lag", now.lag},
                    {"deadLetters", now.dead_letters},
                    {"diskUsedBytes", now.disk_used}});
  }
  return {{"samples", std::move(list)}};
}

Json get_findings(const Call& call) {
  std::vector<broker::Finding> findings;
  call.core.await([&](broker::Broker& broker, const Task& done) {
    diagnose(broker, [&, done](std::vector<broker::Finding> found) {
      findings = std::move(found);
      done();
    });
  });
  Json list = cluster_findings(call.options);
  for (const broker::Finding& finding : findings) {
    list.push_back({{"kind", finding.kind},
                    {"severity", finding.is_error ? "error" : "warning"},
                    {"subject", or_null(finding.subject)},
                    {"count", finding.count},
                    {"message", finding.message},
                    {"advice", finding.advice}});
  }
  std::ranges::stable_partition(list.get_ref<Json::array_t&>(),
                                [](const Json& one) { return one["severity"] == "error"; });
  return {{"findings", std::move(list)}};
}

}  // namespace escrow::http
