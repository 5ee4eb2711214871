#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/endpoint.h"
#include "base/executor.h"
#include "base/folder.h"
#include "base/result.h"

namespace escrow::broker {
struct Broker;
}

namespace escrow::cluster {
class Registry;
class Reports;
}  // namespace escrow::cluster

namespace escrow::http {

enum class Role : std::uint8_t {
  kUnknown,  // No such account, or the wrong secret.
  kNone,     // An account for messaging only.
  kReader,
  kOperator,
};

struct Options {
  Endpoint address;
  // With both, the port speaks HTTPS only.
  std::string certificate_file;
  std::string key_file;
  // Empty without accounts. Called on the server's own threads.
  std::function<Role(std::string_view access_key, std::string_view secret_key)> authenticate;

  // For the status.
  std::uint16_t name_server_port = 0;
  std::uint16_t broker_port = 0;
  std::string advertised_host;
  bool sync_flush = true;

  // Null without a cluster. Each shard has a server of its own on every node.
  cluster::Registry* registry = nullptr;
  const cluster::Reports* reports = nullptr;
  std::string cluster_name;
  std::string first_broker_name;  // That of shard 0.
  std::string node;
  std::size_t shard = 0;
};

// The HTTP API, the dashboard, metrics and health checks, on threads of their own. They reach the broker only by
// posting to the core thread.
class Server {
 public:
  Server(Options options, Executor& core);
  // Fails the requests that wait for the core thread, and joins its threads.
  ~Server();

  // `folder`, with the time of each file's sync reported as a metric. Valid for as long as the server.
  Folder& timed(Folder& folder);

  // Takes the port. Until `attach`, it is alive but not ready.
  Status listen();
  // The rest are for the core thread.
  void attach(broker::Broker& broker);
  // This node no longer leads. Fails the requests that wait for the broker, which is about to be destroyed.
  void detach();
  // Call in each turn, after the broker's if there is one. It answers the actions that have settled, takes samples,
  // and ends connections that stall.
  void turn();
  // No longer ready, because the broker is stopping.
  void drain();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace escrow::http
