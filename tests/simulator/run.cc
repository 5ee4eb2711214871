#include "simulator/run.h"

#include "base/logging.h"
#include "simulator/cluster.h"
#include "simulator/consumer.h"
#include "simulator/lone_node.h"
#include "simulator/operator.h"
#include "simulator/receiver.h"
#include "simulator/stray.h"

namespace escrow::simulator {
namespace {

World* listener = nullptr;  // Of the broker's log lines.

void hear(say::Level /*level*/, std::string_view line) {
  const auto has = [&](std::string_view text) { return line.find(text) != std::string_view::npos; };
  listener->trace("  \"{}\"", line);
  if (has("an unfinished write")) listener->count("torn tails cut");
  if (has("rebuilding the indexes")) listener->count("torn index pages");
  if (has("cannot save the indexes")) listener->count("failed checkpoints");
  if (has("nothing is acknowledged until")) listener->count("times the log had no space");
  if (has("COMMIT overturns")) listener->count("rollbacks overturned");
  if (has("is parked")) listener->count("transactions parked");
  if (has("handing over"))
    listener->count(has("stuck") ? Situation("handovers for a stuck disk") : Situation("handovers"));
  if (has("never acknowledged")) listener->count("logs cut back");
  if (has("copied anew")) listener->count("logs copied anew after retention");
  require(listener->damaged || !has("the log is damaged"), "the broker says: {}", line);
}

void crash_somewhere(Machine& machine, Crash how) {
  Random& random = machine.world.random;
  const int when = random.below(6);
  if (when == 0) return machine.crash(how);
  if (when == 1) return machine.crash_after(random.below<std::uint64_t>(16), how);
  machine.crash_during(when < 4 ? Aim::kLargeBatch : Aim::kBackgroundWork, how);
}

void befall(Service& service, Machine& machine, Mishap mishap) {
  World& world = machine.world;
  Random& random = world.random;
  testing::SimDisk& disk = machine.disk;
  switch (mishap) {
    case Mishap::kPowerCut:
      return crash_somewhere(machine, Crash::kPowerCut);
    case Mishap::kKill:
      return crash_somewhere(machine, Crash::kKill);
    case Mishap::kCleanStop:
      return machine.stop();
    case Mishap::kFailedWrite: {
      const Fault fault = random.one_of({Fault::kIo, Fault::kNoSpace});
      return disk.fail_write(1 + random.below(8U), fault);
    }
    case Mishap::kFailedSync:
      return disk.fail_sync(1 + random.below(8U));
    case Mishap::kFullDisk:
      world.trace("another program fills the disk");
      disk.set_capacity(disk.used() + random.one_of({0, 0, 1, 4, 16, 40}) * kPageSize);
      return world.after(random.up_to(5s), [&disk] { disk.set_capacity(Machine::kCapacity); });
    case Mishap::kClockForward:
      world.count("clock jumps forward");
      return world.shift_clock(random.up_to(random.one_of<Millis>({5s, 2min, 2min, 2h})));
    case Mishap::kClockBack:
      world.count("clock jumps back");
      return world.shift_clock(-random.up_to(random.one_of<Millis>({1s, 10s, 2min, 2h})));
    case Mishap::kStalledThread:
      return machine.stall_a_thread(random.up_to(2s));
    case Mishap::kColdCache:
      return disk.set_cache_cold(random.chance(70));
    case Mishap::kBrokenConnection:
      return service.clients[random.below(service.clients.size())]->reconnect();
    case Mishap::kCloggedConnection: {
      Client* client = service.clients[random.below(service.clients.size())];
      return client->clog(random.up_to(3s));
    }
  }
}

void keep_troubling(Service& service, Site& site) {
  service.world.after(service.world.random.up_to(2 * service.plan.mishap_gap), [&service, &site] {
    if (service.world.calm) return;
    Machine& victim = site.pick_machine();
    befall(service, victim, service.plan.mishaps.pick(service.world.random));
    keep_troubling(service, site);
  });
}

// The clock runs ever faster, so that the longest delay and the slowest checks cost only a few rounds.
void wait_for_all_that_is_owed(Service& service, const LeaseModel& leases) {
  World& world = service.world;
  world.shift_clock(world.latest_clock() - world.clock());
  std::string owed;
  for (int round = 0; round < 300 + std::ssize(service.model.letters); ++round) {
    world.run_for(300ms + 2 * service.plan.disk_delay);
    owed = service.unfinished();
    if (owed.empty()) owed = service.model.debt();
    if (owed.empty()) owed = leases.debt();
    if (owed.empty()) return;
    world.shift_clock(std::min<Millis>(1h, 1s * (std::int64_t{1} << std::min(2 * round, 20))));
  }
  require(false, "long after the last fault, {}", owed);
}

// Nothing is owed any more, so nothing may keep a segment.
void wait_for_retention(Service& service) {
  const std::uint64_t newest = service.segments().second;
  for (int round = 0; !service.listening() || service.segments().first < newest; ++round) {
    require(round < 300, "nothing is owed, but the segments before {} stay", newest);
    service.world.shift_clock(2h);
    service.world.run_for(500ms);
  }
  service.world.count("logs that expired altogether");
}

}  // namespace

std::uint64_t run(std::uint64_t seed, bool clustered, Plant plant, bool tracing, Coverage& coverage) {
  World world(seed, coverage, tracing);
  listener = &world;
  say::redirect(hear);
  Plan plan(world.random);
  const auto cluster_plan = clustered ? std::optional<ClusterPlan>(plan) : std::nullopt;
  Model model(world, plan);
  LeaseModel leases(world, plan, model);
  Service service(world, plan, model);
  const std::unique_ptr<Site> site =
      clustered ? make_cluster(service, *cluster_plan, plant) : make_lone_site(service, plant);
  std::array databases{Database{"checkout", false}, Database{"ledger", true}};

  Operator the_operator(service, databases);
  keep_troubling(service, *site);
  while (!the_operator.has_set_up()) {
    require(world.elapsed() < 10min, "the topics are never created");
    world.run_for(200ms);
  }
  std::array producers{Producer(service, "checkout-1", databases[0]), Producer(service, "checkout-2", databases[0]),
                       Producer(service, "ledger-1", databases[1])};
  std::array consumers{Consumer(service, 0), Consumer(service, 1)};
  std::array receivers{Receiver(service, "mailing-1", leases), Receiver(service, "mailing-2", leases)};
  Stray stray(service);
  world.run_for(plan.duration);

  world.trace("CALM");
  world.calm = true;
  site->heal();
  for (Producer& producer : producers) producer.finish_work();
  for (Consumer& consumer : consumers) consumer.reconnect();
  for (Receiver& receiver : receivers) receiver.reconnect();
  site->wait_until_whole();
  wait_for_all_that_is_owed(service, leases);
  if (plan.awaits_retention) wait_for_retention(service);
  site->inspect();

  model.check_order();
  for (const Database& database : databases) {
    for (const auto& [number, row] : database.rows) {
      model.check_against_database(model.parcels[number], row == Database::Row::kCommitted, database.has_barrier);
    }
  }
  return service.digest() ^ world.random.next();
}

}  // namespace escrow::simulator
