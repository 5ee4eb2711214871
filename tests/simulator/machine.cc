#include "simulator/machine.h"

#include "base/hash.h"
#include "broker/broker.h"
#include "simulator/client.h"

namespace escrow::simulator {

// Runs each task some time after it was posted: in order, or as a pool of threads would.
class Machine::Thread final : public Executor {
 public:
  Thread(Machine& machine, Millis delay, bool in_order) : machine_(machine), delay_(delay), in_order_(in_order) {}

  void post(Task task) override {
    tasks_.push_back(std::move(task));
    World& world = machine_.world;
    const Millis stall = std::max(0ms, stalled_until - world.elapsed());
    world.after(stall + world.random.up_to(delay_), [this, &machine = machine_, life = machine_.life_] {
      if (life == machine.life_) machine.work(*this);
    });
  }

  void run_one() {
    const auto next = tasks_.begin() + (in_order_ ? 0 : machine_.world.random.below(std::ssize(tasks_)));
    const Task task = std::move(*next);
    tasks_.erase(next);
    task();
  }

  Millis stalled_until{};

 private:
  Machine& machine_;
  const Millis delay_;
  const bool in_order_;
  std::deque<Task> tasks_;
};

struct Machine::Process {
  struct Held {
    LogPosition until;  // Zero until the end of its turn.
    Millis since{};
    std::size_t mark = 0;
    Task release;
  };

  Process(Machine& machine, bool rebuilding)
      : core(machine, 1ms, true),
        writer(machine, machine.plan.disk_delay, true),
        readers(machine, machine.plan.disk_delay, false),
        background(machine, 2 * machine.plan.disk_delay, true),
        rebuilt(rebuilding) {}

  Thread core;
  Thread writer;
  Thread readers;
  Thread background;
  const bool rebuilt;
  std::unique_ptr<store::Store> store;
  std::unique_ptr<broker::Broker> broker;
  std::deque<Held> held;
  Millis next_turn = Millis::max();
  Millis stop_by = Millis::max();
  LogPosition retained_from;
};

Machine::Machine(World& its_world, const Plan& its_plan, Model& its_model, Plant plant)
    : world(its_world),
      plan(its_plan),
      model(its_model),
      plant_(plant),
      log_folder_(skip_syncs(disk.folder("log"), plant == Plant::kSkipLogSync, plant == Plant::kSkipDirectorySync)),
      index_folder_(skip_syncs(disk.folder("index"), plant == Plant::kSkipIndexSync, false)) {
  world.after(0ms, [this] { start(false); });
}

Machine::~Machine() = default;

// Whatever runs the broker's code may meet a damaged index page, or the moment of a planned crash.
template <class Step>
void Machine::guarded(Step step) {
  try {
    step();
  } catch (const store::IndexDamaged& damaged) {
    world.trace("{}", damaged.what());
    world.count("torn index pages");
    require(!process_->rebuilt, "rebuilt indexes are damaged again: {}", damaged.what());
    end_process();
    return world.after(1ms, [this] { start(true); });
  }
  if (disk.halted()) crash(planned_crash_);
}

void Machine::start(bool rebuild) {
  world.trace("the broker starts");
  if (!world.calm && world.random.chance(5)) {
    world.count("indexes deleted");
    const auto names = index_folder_->list();
    for (const std::string& name : *names) disk.delete_file("index", name);
  }
  if (!world.calm && world.random.chance(20)) {
    const auto changes = world.random.below<std::uint64_t>(12);
    crash_after(changes, world.random.one_of({Crash::kKill, Crash::kPowerCut}));
  }
  process_ = std::make_unique<Process>(*this, rebuild);
  guarded([&] { open(rebuild); });
}

void Machine::open(bool rebuild) {
  if (!rebuild && (plant_ == Plant::kForgetVerdict || plant_ == Plant::kForgetTimer)) {
    falsify_checkpoint(*index_folder_, plan.salt, plant_);
  }
  Process& process = *process_;
  const store::Options options{.log = {.segment_size = plan.segment_size,
                                       .block_size = plan.block_size,
                                       .tail_budget = 2 * plan.block_size,
                                       .sync_before_settling = plan.sync_flush && plant_ != Plant::kReplyBeforeSync},
                               .cache_pages = plan.cache_pages,
                               .checkpoint_interval = plan.checkpoint_interval,
                               .new_salt = log::Salt(plan.salt),
                               .rebuild = rebuild};
  auto store = store::Store::open({*log_folder_, *index_folder_},
                                  {process.core, process.writer, process.readers, process.background}, options);
  if (disk.halted()) return world.count("crashes inside recovery");
  if (!store) {
    const Error& error = store.error();
    require(error.message.ends_with("injected failure") || (error.fault == Fault::kNoSpace && !ever_started_),
            "the broker cannot start: {}", error.message);
    return crash(Crash::kKill);
  }
  ever_started_ = true;
  process.store = std::move(*store);
  process.retained_from = process.store->start();
  world.trace("the log runs from {} to {}", process.retained_from.value, process.store->log().appended().value);
  broker::Config config{.broker_name = "broker",
                        .cluster_name = "cluster",
                        .default_queues = 1,
                        .max_body_size = 16 * kKiB,
                        .max_open_transactions = 1'000'000,
                        .first_check_after = plan.first_check_after / (plant_ == Plant::kCheckEarly ? 2 : 1),
                        .max_check_gap = plan.max_check_gap,
                        .max_checks = plan.max_checks,
                        .parked_check_gap = plan.parked_check_gap,
                        .delay_levels = {10ms, 100ms, 300ms, 1500ms, 4000ms},
                        .max_delay = 72h,
                        .retention = plan.retention,
                        .segment_size = plan.segment_size,
                        .disk_quota = plan.disk_quota};
  process.broker = std::make_unique<broker::Broker>(*process.store, std::move(config), world.clock());
  audit();
  turn_after(0ms);
  for (Client* client : clients) client->reconnect();
}

// Only what is in memory, since reading a page could find damage that the broker would have met later.
void Machine::audit() {
  store::Store& store = *process_->store;
  model.restarted([&](std::uint64_t txn) { return store.txns().open().contains(TxnId(txn)); });
  for (const Model::Queue& queue : model.queues) {
    const auto key = process_->broker->topics.queue(queue.topic, queue.number);
    model.queue_ends(queue, key ? store.catalog().queue(*key).visible : 0);
  }
}

std::string Machine::unfinished() {
  if (!listening()) return "the broker is down";
  store::Store& store = *process_->store;
  if (const TxnId open = store.txns().open().next_after({})) return fmt::format("transaction {} is open", open.value);
  if (store.timers().waiting().size() != 0) return "a timer has not fired";
  if (!process_->held.empty() && process_->held.front().since + 1s < world.elapsed()) return "an answer is held back";
  for (const Model::Queue& queue : model.queues) {
    const auto key = process_->broker->topics.queue(queue.topic, queue.number);
    if (!key) continue;
    const store::Queue& stored = store.catalog().queue(*key);
    if (queue.kind == Model::Kind::kDeadLetters && std::min(stored.begin, queue.read_to) < stored.end) {
      return fmt::format("{} is not empty", queue.topic);
    }
    for (std::size_t group = 0; group < kGroups.size(); ++group) {
      if (!queue.is_read_by(group)) continue;
      const auto offset = process_->broker->groups.offset(kGroups[group], queue.topic, queue.number, true);
      if (const QueueOffset done = offset ? *offset : 0; done < stored.end) {
        return fmt::format("{} stays at {} of {} in {}/{}", kGroups[group], done, stored.end, queue.topic,
                           queue.number);
      }
    }
  }
  return {};
}

std::pair<std::uint64_t, std::uint64_t> Machine::segments() const {
  const std::vector<LogPosition>& all = process_->store->log().segments();
  return {all.front().value, all.back().value};
}

bool Machine::listening() const { return process_ && process_->broker && !process_->broker->stopping; }

void Machine::enter(const std::function<void(broker::Broker&)>& command) {
  if (!listening()) return;
  guarded([&] {
    process_->broker->set_time(world.clock());
    command(*process_->broker);
    turn_after(0ms);
  });
}

void Machine::hold(Task release) { process_->held.push_back({{}, world.elapsed(), model.mark(), std::move(release)}); }

void Machine::work(Thread& thread) {
  Process& process = *process_;
  guarded([&] {
    if (&thread == &process.core) {
      process.broker->set_time(world.clock());
      turn_after(0ms);
    } else if (aim_ == Aim::kBackgroundWork && &thread == &process.background) {
      aim_ = Aim::kNone;
      disk.halt_after(world.random.below<std::uint64_t>(12));
    } else if (aim_ == Aim::kLargeBatch && &thread == &process.writer &&
               process.store->log().appended().value > process.store->log().durable().value + 400) {
      aim_ = Aim::kNone;
      disk.halt_after(world.random.chance(60) ? 1 : world.random.below<std::uint64_t>(10));
    }
    thread.run_one();
    if (!disk.halted()) return;
    world.count(&thread == &process.writer ? Situation("crashes inside a log write")
                                           : Situation("crashes inside background work"));
  });
}

void Machine::turn_after(Millis delay) {
  if (world.elapsed() + delay >= process_->next_turn) return;
  process_->next_turn = world.elapsed() + delay;
  world.after(delay, [this, life = life_] {
    if (life == life_ && process_->next_turn == world.elapsed()) guarded([this] { turn(); });
  });
}

void Machine::turn() {
  Process& process = *process_;
  const log::Log& log = process.store->log();
  process.next_turn = Millis::max();
  process.broker->set_time(world.clock());
  if (plant_ == Plant::kDeleteOwedSegment && plan.retention > 1min) trim_blindly(*process.store);
  process.broker->turn();

  const std::array facts{digest_, log.appended().value, static_cast<std::uint64_t>(world.elapsed().count())};
  digest_ = hash64({reinterpret_cast<const char*>(facts.data()), sizeof facts});
  if (std::exchange(process.retained_from, process.store->start()) != process.store->start()) {
    world.trace("the log is trimmed to {} at {}", process.retained_from.value, log.appended().value);
    world.count("trims");
  }
  for (auto held = process.held.rbegin(); held != process.held.rend() && !held->until; ++held)
    held->until = log.appended();
  for (; !process.held.empty() && process.held.front().until <= log.settled(); process.held.pop_front()) {
    model.acknowledged(process.held.front().mark);
    process.held.front().release();
  }

  if (log.failure()) {
    require(log.failure()->message.ends_with("injected failure"), "the log fails: {}", log.failure()->message);
    world.count("stops after a failed write or sync");
  } else if (process.store->closed()) {
    world.count("clean stops");
  } else if (world.elapsed() < process.stop_by) {
    return turn_after(std::clamp<Millis>(process.broker->next_work() - world.clock(), 0ms, 1s));
  }
  crash(Crash::kKill);
}

void Machine::end_process() {
  ++life_;
  process_.reset();
  model.crashed();
  for (Client* client : clients) client->disconnected();
}

void Machine::crash(Crash how) {
  const bool was_running = process_ != nullptr;
  if (was_running) end_process();
  if (how == Crash::kPowerCut && plan.sync_flush) {
    world.trace("POWER CUT");
    world.count("power cuts");
    using testing::Unsynced;
    const auto fate =
        world.random.one_of({Unsynced::kRandom, Unsynced::kRandom, Unsynced::kRandom, Unsynced::kDropAll});
    disk.lose_power(world.random.next(), fate);
  } else {
    world.trace("KILL");
    world.count("kills");
    disk.forget_failures();
  }
  if (was_running) world.after(world.random.up_to(200ms), [this] { start(false); });
}

void Machine::crash_after(std::uint64_t changes, Crash how) {
  planned_crash_ = how;
  disk.halt_after(changes);
}

void Machine::crash_during(Aim aim, Crash how) {
  planned_crash_ = how;
  aim_ = aim;
}

void Machine::stop() {
  enter([this](broker::Broker& broker) {
    world.trace("the broker is told to stop");
    process_->stop_by = world.elapsed() + 2s;
    broker.stop_consumers();
    broker.stop();
  });
}

void Machine::stall_a_thread(Millis span) {
  if (!process_) return;
  Thread* thread = world.random.one_of({&process_->writer, &process_->readers, &process_->background});
  thread->stalled_until = world.elapsed() + span;
}

void Machine::heal() {
  aim_ = Aim::kNone;
  disk.forget_failures();
  disk.set_capacity(kCapacity);
}

}  // namespace escrow::simulator
