#include "simulator/cluster.h"

#include <set>

#include "cluster/papers.h"
#include "log/witness.h"
#include "simulator/cluster_node.h"
#include "simulator/lone_node.h"

namespace escrow::simulator {
namespace {

using cluster::Member;
using cluster::ShardState;
using cluster::View;

constexpr int kLongestTimeouts = 8;  // Of a pause, a stall or a partition.

std::size_t number_of(const std::string& node) { return static_cast<std::size_t>(node[0] - 'a'); }

// As the kernel does in time.
void write_back(testing::SimDisk& disk, const std::string& file) {
  disk.write_file("log", file, disk.read_file("log", file));
}

class Cluster final : public Site {
 public:
  Cluster(Service& service, const ClusterPlan& plan, Plant plant);

  Machine& pick_machine() override { return machines_[pick_node()]; }
  void heal() override;
  void wait_until_whole() override { wait_for_leader({}); }
  void inspect() override;

 private:
  [[nodiscard]] const ShardState& state() const { return commons_.etcd.shard().state; }
  void join(std::size_t node);
  void renew_leases();
  void swapped(const ShardState& before);

  [[nodiscard]] bool is_there(const Member& member);
  void check_members();
  [[nodiscard]] std::string disorder();
  void wait_for_leader(const std::string& wanted);
  void check_service_without_etcd();
  void check_service_without(std::size_t node);

  void keep_upsetting();
  void befall(Upset upset);
  std::size_t pick_node();
  std::string pick_replica() { return state().nodes[random_.below(state().nodes.size())]; }
  Millis pick_span() { return random_.up_to(random_.one_of({1, 3, 3, kLongestTimeouts}) * plan_.timeout); }
  void isolate(std::size_t node);
  void request_transfer(const std::string& node);
  void drain(const std::string& node);
  [[nodiscard]] bool can_lose_a_copy();
  void wipe(std::size_t node);
  void damage(std::size_t node);
  void retire(std::size_t node);

  World& world_;
  Random& random_;
  const ClusterPlan& plan_;
  Commons commons_;
  std::deque<Machine> machines_;
  std::set<cluster::ReplicaId> emptied_;  // They have lost their segments, and kept their papers.
  std::optional<std::size_t> damaged_;    // Until its log is seen to be right again.
  std::string damaged_file_;
  std::optional<std::size_t> retired_;
};

Cluster::Cluster(Service& service, const ClusterPlan& plan, Plant plant)
    : world_(service.world),
      random_(world_.random),
      plan_(plan),
      commons_{.service = service, .plan = plan, .etcd = Etcd(world_, plan, plant == Plant::kIgnoreVersions)} {
  commons_.check_members = [this] { check_members(); };
  commons_.etcd.swapped = [this](const ShardState& before) { swapped(before); };
  for (std::size_t node = 0; node < plan.nodes; ++node) {
    const bool lies = plant == Plant::kSkipFollowerSync && node != 0;
    machines_.emplace_back(world_, service.plan, lies ? Plant::kSkipLogSync : plant,
                           std::string(1, static_cast<char>('a' + node)));
    if (!plan.begins_alone) join(node);
  }
  if (plan.begins_alone) {
    machines_[0].install(boot_alone(service));
    world_.after(random_.up_to(4s), [this] {
      join(0);
      machines_[0].stop();
    });
  }
  renew_leases();
  keep_upsetting();
}

void Cluster::join(std::size_t node) {
  commons_.etcd.change([&](View& view) {
    view.nodes[machines_[node].name] = {.address = {.port = static_cast<std::uint16_t>(node)}, .alive = true};
  });
  machines_[node].install(
      [this, node](Machine& machine) { return std::make_unique<ClusterNode>(commons_, machine, node); });
}

void Cluster::renew_leases() {
  world_.after(3 * plan_.timeout, [this] { renew_leases(); });
  for (std::size_t node = 0; node < plan_.nodes; ++node) {
    const std::string& name = machines_[node].name;
    const bool alive = commons_.running[node] != nullptr && !machines_[node].paused();
    const cluster::NodeInfo* info = commons_.etcd.truth().node(name);
    if (info == nullptr || info->alive == alive) continue;
    commons_.etcd.change([&](View& view) { view.nodes[name].alive = alive; });
  }
}

void Cluster::swapped(const ShardState& before) {
  std::string members;
  for (const Member& member : state().in_sync) {
    members += fmt::format(" {}/{:04x}", member.node, member.replica.value % 0x10000);
    if (!before.is_in_sync(member)) world_.count("members added");
  }
  for (const Member& member : before.in_sync) {
    if (!state().is_in_sync(member)) world_.count("members dropped");
  }
  for (const std::string& node : before.nodes) {
    if (state().is_placed_on(node)) continue;
    world_.count(number_of(node) == retired_ ? Situation("dead nodes replaced") : Situation("nodes drained"));
  }
  world_.trace("ETCD epoch {}, leader {}, on {} nodes, in sync{}", state().epoch.value, state().leader.node,
               state().nodes.size(), members);
  check_members();
  if (before.epoch || !plan_.begins_alone) return;
  world_.count("clusters founded by a single node");
  for (std::size_t node = 1; node < plan_.nodes; ++node) join(node);
}

// ---- The promises ----

bool Cluster::is_there(const Member& member) {
  const std::size_t node = number_of(member.node);
  const auto papers = cluster::Papers::read(machines_[node].folders().log);
  return papers && papers->replica == member.replica && !emptied_.contains(member.replica) && node != retired_;
}

// Whoever can be elected has the same bytes as any leader has ever settled.
void Cluster::check_members() {
  if (const ClusterNode* node = damaged_ ? commons_.running[*damaged_] : nullptr) {
    const cluster::Role role = node->report().role;
    const bool is_open = role == cluster::Role::kFollower || role == cluster::Role::kLeader;
    testing::SimDisk& disk = machines_[*damaged_].disk;
    if (is_open && commons_.ledger.is_flawless(disk)) {
      // After a kill, what was mended may be only in the page cache. A power cut would make it damage again.
      if (disk.folder("log").open(damaged_file_, OpenMode::kRead)) write_back(disk, damaged_file_);
      damaged_.reset();
    }
  }
  for (const Member& member : state().in_sync) {
    const std::size_t node = number_of(member.node);
    if (node == damaged_ || !is_there(member)) continue;
    const std::string shortfall = commons_.ledger.shortfall(machines_[node].disk);
    require(shortfall.empty(), "{} is in sync, but {}", member.node, shortfall);
  }
}

// What a cluster without faults has yet to put right. Empty if nothing.
std::string Cluster::disorder() {
  if (!state().epoch) return "the shard has not been founded";
  const ClusterNode* leader = commons_.running[number_of(state().leader.node)];
  if (leader == nullptr || !leader->serves() || commons_.served != state().epoch) return "nobody serves";
  if (state().nodes.size() < 3) return "the shard is placed on too few nodes";
  for (const std::string& name : state().nodes) {
    if (commons_.etcd.truth().node(name)->draining) return fmt::format("{} has not been drained", name);
    const ClusterNode* node = commons_.running[number_of(name)];
    if (node == nullptr || !node->report().in_sync) return fmt::format("{} is not in sync", name);
    if (node != leader && node->report().role != cluster::Role::kFollower)
      return fmt::format("{} does not follow", name);
  }
  if (state().in_sync.size() != state().nodes.size()) return "the set has a member that is gone";
  return {};
}

void Cluster::wait_for_leader(const std::string& wanted) {
  for (int round = 0;; ++round) {
    std::string wrong = disorder();
    if (wrong.empty() && !wanted.empty() && state().leader.node != wanted) {
      wrong = fmt::format("the lead has not been handed to {}", wanted);
      request_transfer(wanted);
    }
    if (wrong.empty()) return check_members();
    require(round < 100, "long after the last fault, {}", wrong);
    world_.run_for(plan_.timeout);
  }
}

void Cluster::heal() {
  for (Machine& machine : machines_) machine.heal();
  commons_.wires.heal();
  commons_.etcd.heal();
}

// Damage that nobody has read yet must be mended once it is, any member must be able to lead, and one loss must not
// stop the rest.
void Cluster::inspect() {
  wait_for_leader({});
  if (damaged_ && state().is_placed_on(machines_[*damaged_].name)) {
    Machine& machine = machines_[*damaged_];
    machine.crash(Crash::kPowerCut);
    machine.delete_files("index");
    wait_for_leader({});
    require(!damaged_, "the log of {} is never mended", machine.name);
  }
  wait_for_leader(pick_replica());
  if (!random_.chance(20)) return;
  world_.run_for(2s + kLongestTimeouts * plan_.timeout);  // Until nothing is left of earlier faults.
  wait_for_leader({});
  if (plan_.min_in_sync == 3 || random_.chance(30)) return check_service_without_etcd();
  check_service_without(number_of(pick_replica()));
}

void Cluster::check_service_without_etcd() {
  world_.count("quiet spells without etcd");
  for (Etcd::Watch& watch : commons_.etcd.watches) watch.cut(5 * plan_.timeout);
  for (int round = 0; round < 10; ++round) {
    world_.run_for(plan_.timeout / 2);
    require(disorder().empty(), "only etcd is down, and {}", disorder());
  }
}

// Silence is the slowest way to go.
void Cluster::check_service_without(std::size_t node) {
  world_.count("quiet spells without a node");
  Machine& machine = machines_[node];
  const Millis allowed = 3 * plan_.timeout + 6 * (plan_.etcd_delay + plan_.link_delay + machine.plan.disk_delay);
  machine.pause(allowed + plan_.timeout);
  world_.run_for(allowed);
  const ClusterNode* leader = commons_.running[number_of(state().leader.node)];
  require(leader != nullptr && leader->serves() && state().in_sync.size() == state().nodes.size() - 1,
          "{} ms after {} fell silent, the others do not serve without it", allowed.count(), machine.name);
  wait_for_leader({});
}

// ---- The faults ----

void Cluster::keep_upsetting() {
  world_.after(random_.up_to(2 * plan_.upset_gap), [this] {
    if (world_.calm) return;
    check_members();
    befall(plan_.upsets.pick(random_));
    keep_upsetting();
  });
}

// The leader more often than its share.
std::size_t Cluster::pick_node() {
  if (!state().epoch) return plan_.begins_alone ? 0 : random_.below(plan_.nodes);
  return random_.chance(30) ? number_of(state().leader.node) : random_.below(plan_.nodes);
}

void Cluster::befall(Upset upset) {
  const std::size_t node = pick_node();
  Machine& machine = machines_[node];
  switch (upset) {
    case Upset::kKillLeader:
      return machines_[state().epoch ? number_of(state().leader.node) : node].crash(Crash::kKill);
    case Upset::kPowerCutEverywhere:
      world_.count("power cuts everywhere");
      for (Machine& each : machines_) each.crash(Crash::kPowerCut);
      return check_members();
    case Upset::kPause:
      return machine.pause(pick_span());
    case Upset::kStalledDisk:
      return machine.stall_the_disk(random_.up_to(kLongestTimeouts * plan_.timeout));
    case Upset::kClosedLink:
      return commons_.wires.close_one();
    case Upset::kBlackHole:
      return commons_.wires.swallow_one();
    case Upset::kOneWayPartition: {
      world_.count("one-way partitions");
      std::pair way(node, (node + 1 + random_.below(plan_.nodes - 1)) % plan_.nodes);
      if (random_.chance(50)) std::swap(way.first, way.second);
      return commons_.wires.block(way.first, way.second, pick_span());
    }
    case Upset::kIsolation:
      return isolate(node);
    case Upset::kStaleView:
      world_.trace("the view of {} goes stale", machine.name);
      return commons_.etcd.watches[node].lag(2 * pick_span());
    case Upset::kCutFromEtcd:
      world_.trace("{} is cut off from etcd", machine.name);
      return commons_.etcd.watches[node].cut(pick_span());
    case Upset::kEtcdDown: {
      world_.trace("etcd is down");
      world_.count("outages of etcd");
      const Millis span = pick_span();
      for (Etcd::Watch& watch : commons_.etcd.watches) watch.cut(span);
      return;
    }
    case Upset::kWipe:
      return wipe(node);
    case Upset::kDamage:
      return damage(node);
    case Upset::kTransfer:
      if (state().epoch) request_transfer(state().in_sync[random_.below(state().in_sync.size())].node);
      return;
    case Upset::kDrain:
      if (plan_.nodes > 3 && state().epoch && !retired_) drain(random_.chance(80) ? machine.name : "");
      return;
    case Upset::kRetirement:
      return retire(node);
  }
}

// From all its peers, in one direction or both, and perhaps without news from etcd.
void Cluster::isolate(std::size_t node) {
  world_.count("isolations");
  const Millis span = pick_span();
  const int ways = random_.below(4);
  for (std::size_t other = 0; other < plan_.nodes; ++other) {
    if (other != node && ways != 0) commons_.wires.block(node, other, span);
    if (other != node && ways != 1) commons_.wires.block(other, node, span);
  }
  if (random_.chance(60)) commons_.etcd.watches[node].lag(span + pick_span());
}

void Cluster::request_transfer(const std::string& node) {
  if (node == state().leader.node || !commons_.etcd.shard().transfer_to.empty()) return;
  world_.trace("an operator asks that {} lead", node);
  commons_.etcd.change([node](View& view) { view.shards[0].transfer_to = node; });
  world_.after(3 * plan_.timeout,
               [this] { commons_.etcd.change([](View& view) { view.shards[0].transfer_to.clear(); }); });
}

// That node alone, or none.
void Cluster::drain(const std::string& node) {
  world_.trace("an operator drains \"{}\"", node);
  commons_.etcd.change([&](View& view) {
    for (auto& [name, info] : view.nodes) info.draining = name == node;
  });
}

// Nothing is promised once every copy in sync is harmed. So each set that etcd has, or may yet accept, must have two
// members, and all of them whole.
bool Cluster::can_lose_a_copy() {
  const auto is_whole = [this](const ShardState& set) {
    return set.in_sync.size() >= 2 &&
           std::ranges::all_of(set.in_sync, [this](const Member& each) { return is_there(each); });
  };
  return !damaged_ && is_whole(state()) &&
         std::ranges::all_of(commons_.etcd.in_flight(), [&](const Etcd::Proposal& proposal) {
           return proposal.version != commons_.etcd.shard().version || is_whole(proposal.next);
         });
}

void Cluster::wipe(std::size_t node) {
  if (!can_lose_a_copy()) return;
  Machine& machine = machines_[node];
  machine.crash(Crash::kPowerCut);
  const auto papers = cluster::Papers::read(machine.folders().log);
  if (papers && state().is_in_sync({machine.name, papers->replica})) world_.count("members wiped");
  if (papers && papers->describe_the_log() && random_.chance(30)) {
    world_.trace("WIPE the segments of {}", machine.name);
    emptied_.insert(papers->replica);
    return machine.delete_files("log", ".log");
  }
  world_.trace("WIPE {}", machine.name);
  machine.delete_files("log");
  machine.delete_files("index");
}

// Only where the witness proves that the log was synced: past that, damage looks like a torn write.
void Cluster::damage(std::size_t node) {
  Machine& machine = machines_[node];
  testing::SimDisk& disk = machine.disk;
  const auto papers = cluster::Papers::read(machine.folders().log);
  if (!can_lose_a_copy() || !papers || !papers->describe_the_log()) return;
  const LogPosition synced = log::Witness::read(machine.folders().log, papers->salt);
  std::vector<LogPosition> segments = segments_on(disk);
  std::erase_if(segments, [&](LogPosition base) { return base >= synced || !commons_.ledger.covers(base.value); });
  if (segments.empty()) return;

  const LogPosition base = segments[random_.below(segments.size())];
  const std::string name = log::segment_name(base);
  const std::string bytes = disk.read_file("log", name);
  const std::size_t offset = random_.below(std::min(bytes.size(), synced.value - base.value));
  const bool deletes = segments.size() > 1 && random_.chance(30);
  if (!deletes && (bytes[offset] == 0 || !commons_.ledger.covers(base.value + offset))) return;
  world_.trace("DAMAGE on {}: {} {}", machine.name, name, deletes ? "is deleted" : fmt::format("at byte {}", offset));
  world_.count(deletes ? Situation("segments deleted") : Situation("bits flipped"));
  world_.damaged = true;
  damaged_ = node;
  damaged_file_ = name;
  write_back(disk, "synced");
  deletes ? disk.delete_file("log", name) : disk.flip_bit("log", name, offset, random_.below(8));
  // A running node would go on writing to a newest segment that has no name.
  if ((deletes && base == segments.back()) || random_.chance(25)) machine.crash(Crash::kKill);
}

// It never comes back, and the operator drains it.
void Cluster::retire(std::size_t node) {
  if (plan_.nodes == 3 || retired_ || !can_lose_a_copy()) return;
  retired_ = node;
  machines_[node].switch_off();
  drain(machines_[node].name);
}

}  // namespace

std::unique_ptr<Site> make_cluster(Service& service, const ClusterPlan& plan, Plant plant) {
  return std::make_unique<Cluster>(service, plan, plant);
}

}  // namespace escrow::simulator
