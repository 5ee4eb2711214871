#include "simulator/etcd.h"

namespace escrow::simulator {

Etcd::Etcd(World& world, const ClusterPlan& plan, bool ignores_versions)
    : world_(world),
      plan_(plan),
      ignores_versions_(ignores_versions),
      truth_(std::make_shared<cluster::View>(
          cluster::View{.cluster = cluster::ClusterId(1), .shards = {cluster::Shard()}})),
      revisions_{truth_} {
  while (watches.size() < plan.nodes) watches.emplace_back(*this);
}

void Etcd::change(const std::function<void(cluster::View&)>& edit) {
  const auto next = std::make_shared<cluster::View>(*truth_);
  edit(*next);
  truth_ = revisions_.emplace_back(next);
  for (Watch& watch : watches) watch.send_news();
}

void Etcd::apply(const Proposal& proposal, bool late) {
  if (proposal.version != shard().version && !ignores_versions_) return world_.count("proposals refused");
  if (late) world_.count("proposals applied late");
  const cluster::ShardState before = shard().state;
  change([&](cluster::View& view) {
    cluster::Shard& key = view.shards[0];
    if (key.state.epoch != proposal.next.epoch) key.transfer_to.clear();
    key.state = proposal.next;
    ++key.version.value;
  });
  swapped(before);
}

void Etcd::heal() {
  for (Watch& watch : watches) {
    watch.deaf_until_ = watch.cut_until_ = {};
    watch.send_news();
  }
}

void Etcd::Watch::propose(std::size_t /*shard*/, cluster::Version version, cluster::ShardState next) {
  World& world = etcd_.world_;
  const ClusterPlan& plan = etcd_.plan_;
  const bool late = world.elapsed() < cut_until_ || (!world.calm && world.random.chance(plan.unreliable_etcd));
  if (late && world.random.chance(60)) return world.count("proposals lost");
  const Millis held_up = std::max(0ms, cut_until_ - world.elapsed());
  const auto proposal = etcd_.in_flight_.insert(etcd_.in_flight_.end(), {version, std::move(next)});
  world.after(held_up + world.random.up_to(late ? 3 * plan.timeout : plan.etcd_delay), [&etcd = etcd_, proposal, late] {
    etcd.apply(*proposal, late);
    etcd.in_flight_.erase(proposal);
  });
}

void Etcd::Watch::send_news() {
  World& world = etcd_.world_;
  world.after(world.random.up_to(etcd_.plan_.etcd_delay), [this, &world, revision = etcd_.revisions_.size() - 1] {
    if (world.elapsed() < deaf_until_ || revision < revision_) return;
    revision_ = revision;
    show(etcd_.revisions_[revision]);
  });
}

void Etcd::Watch::show(std::shared_ptr<const cluster::View> view) {
  view_ = std::move(view);
  if (changed) changed();
}

void Etcd::Watch::reconnect() {
  World& world = etcd_.world_;
  revision_ = etcd_.revisions_.size() - 1;
  if (!world.calm && world.random.chance(15)) {
    world.count("starts with a stale view");
    revision_ -= world.random.below(std::min<std::size_t>(revision_, 6) + 1);
    lag(world.random.up_to(3 * etcd_.plan_.timeout));
  }
  view_ = etcd_.revisions_[revision_];
}

void Etcd::Watch::lag(Millis span) {
  deaf_until_ = std::max(deaf_until_, etcd_.world_.elapsed() + span);
  etcd_.world_.after(span, [this] { send_news(); });
}

void Etcd::Watch::cut(Millis span) {
  lag(span);
  cut_until_ = std::max(cut_until_, etcd_.world_.elapsed() + span);
  const auto troubled = std::make_shared<cluster::View>(*view_);
  troubled->trouble = "no answer";
  show(troubled);
}

}  // namespace escrow::simulator
