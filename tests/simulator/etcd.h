#pragma once

#include <deque>
#include <list>

#include "cluster/view.h"
#include "simulator/plan.h"

namespace escrow::simulator {

// The keys of one shard, and all that cluster::Coordinator allows to happen on the way there and back.
class Etcd {
 public:
  // One node's way to it.
  class Watch final : public cluster::Coordinator {
   public:
    explicit Watch(Etcd& etcd) : etcd_(etcd), view_(etcd.truth_) {}

    [[nodiscard]] std::shared_ptr<const cluster::View> view() const override { return view_; }
    void propose(std::size_t shard, cluster::Version version, cluster::ShardState next) override;

    // For a process that starts. It may be left with a view older than its predecessor had.
    void reconnect();
    // It hears nothing for a while, and does not know it.
    void lag(Millis span);
    // Nothing passes either way, and the view says so.
    void cut(Millis span);

    Task changed;

   private:
    friend class Etcd;
    void send_news();
    void show(std::shared_ptr<const cluster::View> view);

    Etcd& etcd_;
    std::shared_ptr<const cluster::View> view_;
    std::size_t revision_ = 0;
    Millis deaf_until_{};
    Millis cut_until_{};
  };

  struct Proposal {
    cluster::Version version;
    cluster::ShardState next;
  };

  Etcd(World& world, const ClusterPlan& plan, bool ignores_versions);

  [[nodiscard]] const cluster::View& truth() const { return *truth_; }
  [[nodiscard]] const cluster::Shard& shard() const { return truth_->shards[0]; }
  [[nodiscard]] const std::list<Proposal>& in_flight() const { return in_flight_; }
  void change(const std::function<void(cluster::View&)>& edit);
  void heal();

  std::deque<Watch> watches;                                       // By node.
  std::function<void(const cluster::ShardState& before)> swapped;  // After each proposal that takes effect.

 private:
  void apply(const Proposal& proposal, bool late);

  World& world_;
  const ClusterPlan& plan_;
  const bool ignores_versions_;
  std::shared_ptr<const cluster::View> truth_;
  std::vector<std::shared_ptr<const cluster::View>> revisions_;
  std::list<Proposal> in_flight_;
};

}  // namespace escrow::simulator
