#include "simulator/cluster_node.h"

#include "broker/names.h"
#include "cluster/papers.h"
#include "simulator/client.h"

namespace escrow::simulator {

ClusterNode::ClusterNode(Commons& commons, Machine& machine, std::size_t number)
    : commons_(commons),
      service_(commons.service),
      world_(machine.world),
      machine_(machine),
      number_(number),
      watch_(commons.etcd.watches[number]) {
  watch_.reconnect();
  replica_.emplace(cluster::ReplicaOptions{.node = machine.name,
                                           .min_in_sync = commons.plan.min_in_sync,
                                           .timeout = commons.plan.timeout,
                                           .seed = world_.random.next(),
                                           .store = machine.store_options()},
                   machine.folders(), machine.executors(), watch_, static_cast<cluster::Network&>(*this),
                   static_cast<cluster::Host&>(*this));
  commons.running[number] = this;
  commons.wires.listen(number, machine, [this](net::Link& link) { return replica_->accept(link); });
  watch_.changed = [&machine] { machine.wake(); };
  machine.wake();
}

void ClusterNode::set_time(Timestamp now) {
  if (term_) term_->desk.broker.set_time(now);
}

std::optional<Timestamp> ClusterNode::turn() {
  const Timestamp next = replica_->turn(world_.clock());
  if (machine_.disk.halted()) return {};
  if (const Error* failure = replica_->failure()) {
    world_.trace("it stops: {}", failure->message);
    require(failure->message.ends_with("injected failure") || failure->message.ends_with("No space left on device"),
            "{} stops: {}", machine_.name, failure->message);
    world_.count("stops after a failed write or sync");
    return {};
  }
  if (term_ && term_->watcher.follow() && term_->epoch < commons_.etcd.shard().state.epoch) {
    world_.count("records settled by a deposed leader");
    commons_.check_members();
  }
  commons_.wires.flush(number_);
  review(replica_->report());
  if (replica_->left()) {
    world_.count("clean stops");
    return {};
  }
  require(world_.elapsed() < stop_by_, "{} was told to stop, and does not", machine_.name);
  return term_ ? std::min(next, term_->desk.broker.next_work()) : next;
}

// Counts what has happened, and aims crashes at the changes to its files that follow a new epoch.
void ClusterNode::review(cluster::Report report) {
  using cluster::Role;
  const bool recovers = report.role == Role::kRecovering;
  if (report.mended > report_.mended) {
    world_.count(recovers ? Situation("logs mended at a start") : Situation("logs mended while open"));
  }
  Random& random = world_.random;
  if (!world_.calm && report_.epoch) {
    if (recovers && report_.role != Role::kRecovering && random.chance(15)) {
      machine_.crash_during(Aim::kBackgroundWork, random.one_of({Crash::kKill, Crash::kPowerCut}));
    } else if (report.epoch != report_.epoch && random.chance(3)) {
      const auto changes = random.below<std::uint64_t>(7);
      machine_.crash_after(changes, random.one_of({Crash::kKill, Crash::kPowerCut}));
    }
  }
  report_ = std::move(report);
}

void ClusterNode::stop() {
  world_.trace("it is told to stop");
  stop_by_ = std::min(stop_by_, world_.elapsed() + 60 * commons_.plan.timeout);
  machine_.run([this] { replica_->leave(); });
}

void ClusterNode::die(Crash how) {
  if (term_) step_down();
  watch_.changed = {};
  commons_.wires.unplug(number_, how);
  commons_.running[number_] = nullptr;

  if (!machine_.disk.halted()) return;
  Folder& folder = machine_.folders().log;
  const auto papers = cluster::Papers::read(folder);
  if (report_.role == cluster::Role::kRecovering) world_.count("crashes inside recovery");
  if (papers && papers->cut_at) world_.count("crashes inside cutting back");
  if (papers && papers->anew) world_.count("crashes inside starting anew");
  if (folder.open(fmt::format("{}.new", log::kReplicaFile), OpenMode::kRead)) {
    world_.count("crashes inside saving an epoch");
  }
}

std::uint64_t ClusterNode::unsettled_bytes() const { return report_.appended.value - report_.settled.value; }

bool ClusterNode::serves() const { return term_ && service_.is_at(term_->desk) && !service_.refusing(); }

void ClusterNode::dial(const cluster::NodeInfo& node, const cluster::LinkFactory& factory) {
  commons_.wires.dial(number_, node.address.port, factory);
}

// ---- While it leads ----

void ClusterNode::lead(store::Store& store) {
  term_.emplace(commons_.ledger, machine_, store, watch_.view()->shards[0].state.epoch);
}

void ClusterNode::serve(const std::optional<Error>& outage) {
  Desk& desk = term_->desk;
  if (outage && !desk.broker.context.outage && term_->has_served) world_.count("outages");
  desk.broker.context.outage = outage;
  if (!outage && !std::exchange(term_->has_served, true) && term_->epoch >= commons_.served) {
    require(term_->epoch != commons_.served, "two leaders serve in epoch {}", term_->epoch.value);
    if (std::exchange(commons_.served, term_->epoch)) world_.count("failovers");
    service_.open(desk);
  }
  // Even in an outage, which a real host heeds: the fence must hold without that.
  if (term_->epoch < commons_.served) send_as_straggler();
  service_.turn(desk);
  if (commons_.plan.logs_offsets_at_once) {
    desk.store().log_offsets();
    desk.store().log().flush();
  }
  term_->watcher.note_state();
}

void ClusterNode::send_as_straggler() {
  broker::Broker& broker = term_->desk.broker;
  if (!term_->straggler) {
    world_.count("deposed leaders that went on");
    term_->straggler = broker.clients.add(*this, {});
  }
  if (world_.elapsed() < term_->straggled_at + 50ms) return;
  term_->straggled_at = world_.elapsed();
  static constexpr broker::Send::Part kPart{.body = "too late"};
  broker.sends.send({.connection = term_->straggler,
                     .producer_group = "stragglers",
                     .topic = broker::names::kTraceTopic,
                     .parts = {&kPart, 1}},
                    [](const Result<broker::Receipt>& /*receipt*/) {});
}

bool ClusterNode::drain() {
  Desk& desk = term_->desk;
  desk.draining = true;
  desk.broker.stop_consumers();
  return desk.broker.idle() && !(service_.is_at(desk) && service_.holds_answers());
}

void ClusterNode::resume() {
  world_.count("handovers that failed");
  term_->desk.draining = false;
  term_->desk.broker.resume_consumers();
  // Consumers that were refused have stopped asking.
  world_.after(0ms, [&service = service_] {
    for (Client* client : service.clients) client->reconnect();
  });
}

void ClusterNode::step_down() {
  if (!term_->has_served) world_.count("terms that never served");
  term_->watcher.follow();
  service_.close(term_->desk);
  term_.reset();
}

}  // namespace escrow::simulator
