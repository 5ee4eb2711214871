#include "bench/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

namespace escrow::bench {
namespace {

using Json = nlohmann::ordered_json;

auto faults(const Tally& tally) {
  return std::to_array<std::pair<const char*, std::uint64_t>>({
      {"lost", tally.undelivered()},
      {"duplicated", tally.duplicated},
      {"corrupt", tally.corrupt},
      {"rolled_back_delivered", tally.rolled_back_delivered},
      {"filtered_delivered", tally.filtered_delivered},
      {"out_of_order", tally.out_of_order},
      {"unanswered", tally.unanswered},
      {"lookups_missed", tally.lookups_missed},
  });
}

double rounded(double value) { return std::round(value * 1000) / 1000; }

double ratio(double amount, double divisor) { return divisor > 0 ? rounded(amount / divisor) : 0; }

void add_percentiles(Json& report, const char* name, const Histogram& histogram) {
  if (histogram.count() == 0) return;
  for (const auto& [label, share] :
       {std::pair{"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"p99.9", 0.999}, {"max", 1.0}}) {
    report[name][label] = rounded(Seconds(histogram.percentile(share)).count() * 1e3);
  }
}

std::string render(const Options& options, const Json& report) {
  if (options.json) return report.dump() + '\n';
  std::string table;
  for (const auto& [name, value] : report.items()) {
    std::string label = name;
    std::ranges::replace(label, '_', ' ');
    table += fmt::format("{:<26}", label);
    for (const auto& [part, number] : value.items())
      table += fmt::format("  {}{}{}", part, part.empty() ? "" : " ", number.dump());
    table += '\n';
  }
  return table;
}

}  // namespace

bool is_clean(const Tally& tally) {
  return std::ranges::all_of(faults(tally), [](const auto& fault) { return fault.second == 0; });
}

std::string describe(const Options& options, const Tally& tally) {
  const Stage& counted = options.produce_only ? tally.acknowledged : tally.delivered;
  const double seconds = std::max(Seconds(tally.window_end - tally.window_start).count(), 0.0);
  Json report = {{"per_second", std::llround(ratio(static_cast<double>(counted.in_window), seconds))},
                 {"seconds", rounded(seconds)}};
  add_percentiles(report, "send_to_ack_ms", tally.acknowledged.latency);
  add_percentiles(report, options.has_timers() ? "timer_lateness_ms" : "send_to_delivery_ms", tally.delivered.latency);
  add_percentiles(report, "lookup_ms", tally.lookup_latency);
  report["acknowledged"] = tally.acknowledged.total;
  report["delivered"] = tally.delivered.total;
  for (const auto& [name, count] : faults(tally)) report[name] = count;
  if (options.has_timers()) report["early"] = tally.early;
  report["busy_answers"] = tally.busy;
  report["checks_answered"] = tally.checks;
  if (tally.delivered.total > 1 && options.grpc.empty()) {
    report["log_bytes_per_message"] = ratio(static_cast<double>(tally.last_log_offset - tally.first_log_offset),
                                            static_cast<double>(tally.delivered.total - 1));
  }
  report["own_cpu_us_per_message"] = ratio(tally.own_cpu.count() * 1e6, static_cast<double>(counted.total));
  return render(options, report);
}

std::string describe_first_send(const Options& options, Time start, Time accepted) {
  return render(options, {{"seconds", rounded(Seconds(accepted - start).count())},
                          {"accepted_at_epoch_seconds", Seconds(accepted.time_since_epoch()).count()}});
}

}  // namespace escrow::bench
