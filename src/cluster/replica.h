#pragma once

#include <list>

#include "cluster/channel.h"
#include "cluster/report.h"
#include "store/store.h"

namespace escrow::cluster {

class Copy;
class Follower;
class Leader;
class Mender;

struct ReplicaOptions {
  std::size_t shard = 0;
  std::string node;
  std::size_t replicas = 3;
  std::size_t min_in_sync = 2;
  Millis timeout{1000};    // Of silence, after which a peer is given up.
  std::uint64_t seed = 0;  // For ids and salts, so it must be random.
  store::Options store;
};

// The seam for reaching peers.
class Network {
 public:
  virtual ~Network() = default;
  // Leads to `Replica::accept` on that node. The session is made at once and may write, and is destroyed in a later
  // turn if the connection fails.
  virtual void dial(const NodeInfo& node, const LinkFactory& factory) = 0;
};

// What serves clients from the store while this replica leads.
class Host {
 public:
  virtual ~Host() = default;

  virtual void lead(store::Store& store) = 0;
  // Called in each turn while it leads. With an outage it must append nothing of its own accord, and refuse clients.
  // A term begins with one.
  virtual void serve(const std::optional<Error>& outage) = 0;
  // Called in each turn of a handover: it takes no more requests. True once all that it took are answered.
  virtual bool drain() = 0;
  // The handover has failed, and it goes on leading.
  virtual void resume() = 0;
  // It must let go of the store at once. Nothing that it had posted to the core thread will run.
  virtual void step_down() = 0;
};

// What the parts of a replica work with.
struct Surroundings {
  const ReplicaOptions options;
  Coordinator& coordinator;
  Network& network;
  std::shared_ptr<const View> view;
  Report report;

  [[nodiscard]] const Shard& shard() const { return view->shards[options.shard]; }
  [[nodiscard]] const ShardState& state() const { return shard().state; }
  void propose(ShardState next) const { coordinator.propose(options.shard, shard().version, std::move(next)); }
};

// One node's part in one shard: it leads, follows, or stands for election, as the view says. It has no socket, thread
// or clock of its own, so whole clusters run in the simulator.
//
// Owned by the core thread. The executors must be drained, and the links closed, before it is destroyed.
class Replica {
 public:
  Replica(ReplicaOptions options, store::Folders folders, Executors executors, Coordinator& coordinator,
          Network& network, Host& host);
  ~Replica();

  // For a peer that has dialled this node.
  std::unique_ptr<net::Session> accept(net::Link& link);

  // Call after each burst of work and each change of the view. Returns when the next turn is due at the latest.
  Timestamp turn(Timestamp now);

  // Hands the lead over if it can, and never takes it again. Keep calling `turn` until it has `left`.
  void leave() { leaving_ = true; }
  [[nodiscard]] bool left() const;

  // Whether clients that wait should be let in: it leads, and either serves or knows that it cannot.
  [[nodiscard]] bool admits() const;
  // It is to follow, but has not heard its leader for a while.
  [[nodiscard]] bool is_cut_off() const;
  // Once it is not null, the node must stop.
  [[nodiscard]] const Error* failure() const;
  [[nodiscard]] Report report() const;
  // The one that it last acted on.
  [[nodiscard]] const std::shared_ptr<const View>& view() const { return around_.view; }

 private:
  struct Visitor;

  void drop_stale_roles();
  void take_role();
  void found_shard();
  void begin_term();
  void end_term();
  void stand_for_election();
  void mend();
  bool attend(Visitor& visitor);
  void tick();

  Surroundings around_;
  Host& host_;
  std::unique_ptr<Copy> copy_;
  std::unique_ptr<Leader> leader_;
  std::unique_ptr<Follower> follower_;
  std::shared_ptr<Mender> mender_;
  std::list<std::unique_ptr<Visitor>> visitors_;

  Timestamp ticked_at_;
  int ticks_unfounded_ = 0;
  int futile_terms_ = 0;      // In a row, in which it never served.
  int ticks_to_propose_ = 0;  // Until it may repeat a proposal.
  Epoch warned_of_;
  bool leaving_ = false;
};

}  // namespace escrow::cluster
