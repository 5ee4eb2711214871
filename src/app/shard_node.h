#pragma once

#include <atomic>

#include "app/data_folder.h"
#include "app/directory.h"
#include "app/node.h"
#include "cluster/lobby.h"
#include "cluster/peers.h"
#include "cluster/registry.h"

namespace escrow::app {

// What the shards of one node share. Each runs on its own thread.
struct Membership {
  Settings settings;  // Shard 0's.
  const Security& security;
  cluster::Reports reports;
  std::atomic<bool> stopping = false;
  std::unique_ptr<cluster::Registry> registry;
};

// One shard on one node of a cluster. It has a broker only while its replica leads.
class ShardNode final : public Node, private cluster::Host {
 public:
  ShardNode(Membership& membership, std::size_t shard, const DataFolder& data);
  ~ShardNode() override;

  // Comes before `start`, and needs no registry yet.
  Status take_ports();
  Status start(bool rebuild_indexes) override;

 private:
  Timestamp turn() override;
  void on_signal() override { membership_.stopping = true; }
  void wind_down(Timestamp now);
  void report(Timestamp now);

  void lead(store::Store& store) override;
  void serve(const std::optional<Error>& outage) override;
  bool drain() override;
  void resume() override;
  void step_down() override;

  Status listen_for_clients(std::uint16_t port, cluster::Port kind);
  std::unique_ptr<net::Session> open_session(net::Link& link, const cluster::Caller& caller);
  Result<std::unique_ptr<net::Session>> welcome_peer(net::TcpLink& link, const cluster::Errand& errand);
  void dial_for_lobby(const cluster::NodeInfo& node, cluster::Errand errand, const net::SessionFactory& factory);

  Membership& membership_;
  const std::size_t shard_;
  std::unique_ptr<cluster::Peers> peers_;
  std::unique_ptr<cluster::Lobby> lobby_;
  std::unique_ptr<cluster::Replica> replica_;
  std::unique_ptr<ShardDirectory> directory_;
  std::shared_ptr<void> subscription_;

  cluster::Epoch epoch_;  // Of its own term.
  bool has_served_ = false;
  Timestamp reported_at_;
  std::optional<Timestamp> reached_at_;  // When its clients last had a way to a serving leader.
  bool draining_ = false;
  bool leaving_ = false;
  std::optional<Timestamp> left_at_;
};

}  // namespace escrow::app
