#pragma once

#include "cluster/replica.h"
#include "simulator/etcd.h"
#include "simulator/ledger.h"
#include "simulator/service.h"
#include "simulator/wires.h"

namespace escrow::simulator {

class ClusterNode;

// What the nodes of a cluster share.
struct Commons {
  Service& service;
  const ClusterPlan& plan;
  Etcd etcd;
  Wires wires{service.world, plan};
  Ledger ledger{service.world, plan};
  std::vector<ClusterNode*> running{plan.nodes};  // By number. Null for one that is down.
  cluster::Epoch served;                          // The latest that has.
  Task check_members;
};

// The real replica, with the real broker as its host.
//
// Clients stay with a leader until a later one has served. Only then is all that it has not settled gone for good,
// which is how the Model thinks of a crash.
class ClusterNode final : public Program, cluster::Host, cluster::Network, broker::Peer {
 public:
  ClusterNode(Commons& commons, Machine& machine, std::size_t number);

  void set_time(Timestamp now) override;
  std::optional<Timestamp> turn() override;
  void stop() override;
  void die(Crash how) override;
  [[nodiscard]] std::uint64_t unsettled_bytes() const override;

  [[nodiscard]] const cluster::Report& report() const { return report_; }
  [[nodiscard]] bool serves() const;

 private:
  void dial(const cluster::NodeInfo& node, const cluster::LinkFactory& factory) override;

  void lead(store::Store& store) override;
  void serve(const std::optional<Error>& outage) override;
  bool drain() override;
  void resume() override;
  void step_down() override;

  // It is the one client that a deposed leader is left with.
  void ask(const broker::Check& /*check*/) override {}
  void rebalance(std::string_view /*group*/) override {}
  [[nodiscard]] bool congested() const override { return false; }
  void send_as_straggler();

  void review(cluster::Report report);

  struct Term {
    Term(Ledger& ledger, Machine& machine, store::Store& store, cluster::Epoch its_epoch)
        : epoch(its_epoch), watcher(ledger, machine, store, epoch), desk(machine, store) {}

    const cluster::Epoch epoch;
    Ledger::Term watcher;
    Desk desk;
    bool has_served = false;
    ConnectionId straggler;
    Millis straggled_at{};
  };

  Commons& commons_;
  Service& service_;
  World& world_;
  Machine& machine_;
  const std::size_t number_;
  Etcd::Watch& watch_;
  std::optional<cluster::Replica> replica_;
  std::optional<Term> term_;
  cluster::Report report_;
  Millis stop_by_ = Millis::max();
};

}  // namespace escrow::simulator
