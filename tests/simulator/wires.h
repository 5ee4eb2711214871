#pragma once

#include <list>

#include "cluster/channel.h"
#include "simulator/machine.h"

namespace escrow::simulator {

// TCP between the nodes, which it knows by number. Bytes arrive in order, late, and in pieces of any size.
class Wires {
 public:
  Wires(World& world, const ClusterPlan& plan) : world_(world), plan_(plan), stations_(plan.nodes) {}

  void listen(std::size_t node, Machine& machine, cluster::LinkFactory accept);
  void dial(std::size_t from, std::size_t to, const cluster::LinkFactory& factory);
  // The end of a turn: sends what the node has written, and closes what it has closed.
  void flush(std::size_t node);
  // After a kill its peers hear of it. After a power cut they hear nothing until it is back.
  void unplug(std::size_t node, Crash how);

  // These two choose a connection at random.
  void close_one();
  void swallow_one();
  // What is sent meanwhile arrives afterwards.
  void block(std::size_t from, std::size_t to, Millis span);
  void heal();

 private:
  struct End;
  struct Connection;
  using Shared = std::shared_ptr<Connection>;
  struct Station {
    Machine* machine = nullptr;  // Null while nothing listens.
    cluster::LinkFactory accept;
    bool dark = false;
    std::map<std::size_t, Millis> blocked_until;  // By the node that it sends to.
  };

  void send(const Shared& connection, End& from, Millis delay = {});
  void deliver(const Shared& connection, End& from);
  [[nodiscard]] Shared pick();

  World& world_;
  const ClusterPlan& plan_;
  std::vector<Station> stations_;
  std::list<Shared> connections_;
};

}  // namespace escrow::simulator
