#pragma once

#include <chrono>

#include "cluster/handshake.h"
#include "cluster/replica.h"
#include "net/event_loop.h"

namespace escrow::cluster {

// One shard's connections to other nodes, on the real network. It must outlive them.
class Peers final : public Network {
 public:
  struct Options {
    std::string node;
    std::size_t shard = 0;
    ClusterId cluster;
    std::string secret;
    net::Tls tls;  // For dialling.
  };
  Peers(net::EventLoop& loop, Options options);

  void dial(const NodeInfo& node, const LinkFactory& factory) override;
  // To `errand.shard` on that node. It fills in `errand.from`.
  void dial(const NodeInfo& node, Errand errand, const net::SessionFactory& factory);
  // For a connection to haListenPort.
  std::unique_ptr<net::Session> answer(net::TcpLink& link, Welcomer welcome);

 private:
  void complain(const std::string& text);

  net::EventLoop& loop_;
  const Options options_;
  const Handshake handshake_;
  std::map<std::string, std::chrono::steady_clock::time_point> complaints_;
};

}  // namespace escrow::cluster
