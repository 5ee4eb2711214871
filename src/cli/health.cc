#include <netdb.h>
#include <sys/socket.h>

#include <cstring>

#include "base/descriptor.h"
#include "cli/api.h"
#include "cli/commands.h"

namespace escrow::cli {
namespace {

std::string as_uptime(const Json& status) {
  return as_duration(status.at("now").get<std::int64_t>() - status.at("startedAt").get<std::int64_t>());
}

void print_status(const Json& status) {
  if (!status.value("node", Json()).is_null()) print_fields(status, {{"Shard", "/shard"}, {"Led by", "/node"}});
  print_fields(status, {{"Broker", "/brokerName"},
                        {"Cluster", "/clusterName"},
                        {"Version", "/version"},
                        {"Up for", "", as_uptime},
                        {"Durability", "/durability"},
                        {"Connections", "/connections"},
                        {"Topics", "/topics"},
                        {"Groups", "/groups"}});
  print_line();
  print_fields(status, {{"Pending", "/pending"},
                        {"Oldest pending", "/oldestPendingAgeMs", as_duration},
                        {"Parked", "/parked"},
                        {"Held for order", "/held"},
                        {"Conflicted", "/conflicted"},
                        {"Delayed", "/timers"},
                        {"Lag", "/lag"},
                        {"Dead letters", "/deadLetters"}});
  print_line();
  print_fields(status, {{"Disk used", "/diskUsedBytes", as_bytes},
                        {"Disk available", "/diskAvailableBytes", as_bytes},
                        {"Refusing sends", "/refusingSends"}});
}

Status show_status(const Arguments& arguments) {
  return print_answer(arguments, Api(arguments).get("/status"), print_status);
}

Status try_connecting(const std::string& host, const std::string& port) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int code = getaddrinfo(host.c_str(), port.c_str(), &wanted, &found); code != 0) {
    return Error{Fault::kUnavailable, gai_strerror(code)};
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(found, freeaddrinfo);
  int reason = 0;
  for (const addrinfo* address = found; address != nullptr; address = address->ai_next) {
    const Descriptor link(::socket(address->ai_family, SOCK_STREAM, 0));
    const timeval patience{.tv_sec = 3};  // As long as RocketMQ's clients wait.
    setsockopt(link.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (::connect(link.get(), address->ai_addr, address->ai_addrlen) == 0) return {};
    reason = errno == EINPROGRESS ? ETIMEDOUT : errno;
  }
  return Error{Fault::kUnavailable, std::strerror(reason)};
}

// Only a client's side of the network can tell, so the broker does not report this one itself.
void check_advertised_address(const Json& status, Json& findings) {
  if (status.at("advertisedHost").is_null()) return;
  const std::string host = as_text(status.at("advertisedHost"));
  const std::string port = as_text(status.at("brokerPort"));
  const Status reached = try_connecting(host, port);
  if (reached) return;
  findings.push_back(
      {{"kind", "unreachableAddress"},
       {"severity", "error"},
       {"subject", host},
       {"count", 1},
       {"message", fmt::format("Routes send clients to {} port {}, which cannot be reached from here: {}.", host, port,
                               reached.error().message)},
       {"advice",
        "Set brokerIP1 to an address that clients can reach and that bindAddress covers, or leave it unset."}});
}

Result<Json> examine_broker(const Arguments& arguments) {
  Api api(arguments);
  auto report = api.get("/doctor");
  ESCROW_TRY(report);
  const auto status = api.get("/status");
  ESCROW_TRY(status);
  check_advertised_address(*status, report->at("findings"));
  return report;
}

// What the node that was asked knows of the cluster, which needs no leader, and then what each shard's leader finds.
Json examine_cluster(const Arguments& arguments, const Json& cluster) {
  Json findings = cluster.at("findings");
  for (const Json& shard : cluster.at("shards")) {
    const std::string number = as_text(shard.at("shard"));
    const auto report = shard.at("serving") == true ? examine_broker(on_shard(arguments, number))
                                                    : Result<Json>(Json{{"findings", Json::array()}});
    if (!report) {
      findings.push_back(
          {{"kind", "unreachableLeader"},
           {"severity", "error"},
           {"subject", nullptr},
           {"count", 1},
           {"message", fmt::format("Shard {} could not be examined: {}.", number, report.error().message)},
           {"advice", "Run this again where its leader can be reached."}});
      continue;
    }
    for (Json finding : report->at("findings")) {
      if (as_text(finding.at("kind")).starts_with("cluster")) continue;
      if (cluster.at("shards").size() > 1)
        finding["message"] = fmt::format("Shard {}: {}", number, as_text(finding.at("message")));
      findings.push_back(std::move(finding));
    }
  }
  return {{"findings", std::move(findings)}};
}

Status diagnose(const Arguments& arguments) {
  const auto cluster = Api(arguments).get("/cluster");
  if (!cluster && cluster.error().fault != Fault::kNotFound) return cluster.error();
  const bool whole = cluster && !arguments.has("--shard");
  const Result<Json> report = whole ? examine_cluster(arguments, *cluster) : examine_broker(arguments);
  ESCROW_TRY(print_answer(arguments, report, print_findings));
  const Json& findings = report->at("findings");
  if (findings.empty()) return {};
  return fail(Fault::kConflict, "found {}", count_of(findings.size(), "problem"));
}

}  // namespace

Command status_command() { return {"status", "Show the broker at a glance", {}, show_status}; }

Command doctor_command() { return {"doctor", "Say what is wrong, and what to do about it", {}, diagnose}; }

}  // namespace escrow::cli
