#include "simulator/machine.h"

namespace escrow::simulator {

// Runs each task some time after it was posted: in order, or as a pool of threads would.
class Machine::Thread final : public Executor {
 public:
  Thread(Machine& machine, Millis delay, bool in_order) : machine_(machine), delay_(delay), in_order_(in_order) {}

  void post(Task task) override {
    tasks_.push_back(std::move(task));
    World& world = machine_.world;
    const Millis stall = std::max(0ms, stalled_until - world.elapsed());
    machine_.later(stall + world.random.up_to(delay_), [this] { machine_.work(*this); });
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
  std::unique_ptr<Program> program;
  Millis next_turn = Millis::max();
  Millis paused_until{};
};

Machine::Machine(World& its_world, const Plan& its_plan, Plant its_plant, std::string its_name)
    : world(its_world),
      plan(its_plan),
      plant(its_plant),
      name(std::move(its_name)),
      log_folder_(skip_syncs(disk.folder("log"), plant == Plant::kSkipLogSync, plant == Plant::kSkipDirectorySync)),
      index_folder_(skip_syncs(disk.folder("index"), plant == Plant::kSkipIndexSync, false)) {}

Machine::~Machine() = default;

template <class Step>
void Machine::later(Millis delay, Step step) {
  world.after(delay, [this, life = life_, step] {
    if (life != life_) return;
    paused() ? later(process_->paused_until - world.elapsed(), step) : step();
  });
}

// Whatever runs the broker's code may meet a damaged index page, or the moment of a planned crash.
template <class Step>
void Machine::guarded(Step step) {
  const std::string_view outer = std::exchange(world.actor, name);
  try {
    step();
    if (disk.halted()) crash(planned_crash_);
  } catch (const store::IndexDamaged& damaged) {
    world.trace("{}", damaged.what());
    world.count("torn index pages");
    require(!process_->rebuilt, "rebuilt indexes are damaged again: {}", damaged.what());
    end_process(Crash::kKill);
    world.after(1ms, [this] { start(true); });
  }
  world.actor = outer;
}

void Machine::install(Boot boot) {
  if (!std::exchange(boot_, std::move(boot))) world.after(0ms, [this] { start(false); });
}

void Machine::switch_off() {
  boot_ = {};
  crash(Crash::kPowerCut);
}

void Machine::start(bool rebuild) {
  if (!boot_) return;
  world.trace("START {}", name);
  if (!world.calm && world.random.chance(5)) {
    world.count("indexes deleted");
    delete_files("index");
  }
  if (!world.calm && world.random.chance(20)) {
    const auto changes = world.random.below<std::uint64_t>(12);
    crash_after(changes, world.random.one_of({Crash::kKill, Crash::kPowerCut}));
  }
  process_ = std::make_unique<Process>(*this, rebuild);
  guarded([&] {
    process_->program = boot_(*this);
    if (!process_->program && !disk.halted()) crash(Crash::kKill);
  });
}

Executors Machine::executors() const {
  return {process_->core, process_->writer, process_->readers, process_->background};
}

store::Options Machine::store_options() const {
  return {.log = {.segment_size = plan.segment_size,
                  .block_size = plan.block_size,
                  .tail_budget = 2 * plan.block_size,
                  .sync_before_settling = plan.sync_flush && plant != Plant::kReplyBeforeSync},
          .cache_pages = plan.cache_pages,
          .checkpoint_interval = plan.checkpoint_interval,
          .new_salt = log::Salt(plan.salt),
          .rebuild = process_->rebuilt};
}

void Machine::run(absl::FunctionRef<void()> step) {
  guarded([&] {
    process_->program->set_time(world.clock());
    step();
    wake();
  });
}

void Machine::work(Thread& thread) {
  Process& process = *process_;
  guarded([&] {
    if (&thread == &process.core) {
      process.program->set_time(world.clock());
      wake();
    } else if (aim_ == Aim::kBackgroundWork && &thread == &process.background) {
      aim_ = Aim::kNone;
      disk.halt_after(world.random.below<std::uint64_t>(12));
    } else if (aim_ == Aim::kLargeBatch && &thread == &process.writer && process.program->unsettled_bytes() > 400) {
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
  const Millis due = world.elapsed() + delay;
  if (due >= process_->next_turn) return;
  process_->next_turn = due;
  later(delay, [this, due] {
    if (process_->next_turn == due) guarded([this] { turn(); });
  });
}

void Machine::turn() {
  process_->next_turn = Millis::max();
  process_->program->set_time(world.clock());
  if (const auto next = process_->program->turn()) {
    turn_after(std::clamp<Millis>(*next - world.clock(), 0ms, 1s));
  } else if (!disk.halted()) {
    crash(Crash::kKill);
  }
}

void Machine::end_process(Crash how) {
  if (process_->program) process_->program->die(how);
  ++life_;
  process_.reset();
}

void Machine::crash(Crash how) {
  const bool was_running = process_ != nullptr;
  if (was_running) end_process(how);
  if (how == Crash::kPowerCut && plan.sync_flush) {
    world.trace("POWER CUT {}", name);
    world.count("power cuts");
    using testing::Unsynced;
    const auto fate =
        world.random.one_of({Unsynced::kRandom, Unsynced::kRandom, Unsynced::kRandom, Unsynced::kDropAll});
    disk.lose_power(world.random.next(), fate);
  } else {
    world.trace("KILL {}", name);
    world.count("kills");
    disk.forget_failures();
  }
  if (!was_running) return;
  const bool slow = plan.longest_absence > 0ms && !world.calm && world.random.chance(30);
  world.after(world.random.up_to(slow ? plan.longest_absence : 200ms), [this] { start(false); });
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
  if (process_) guarded([this] { process_->program->stop(); });
}

void Machine::pause(Millis span) {
  if (!process_) return;
  world.trace("PAUSE {} for {} ms", name, span.count());
  world.count("pauses");
  process_->paused_until = std::max(process_->paused_until, world.elapsed() + span);
}

bool Machine::paused() const { return process_ && world.elapsed() < process_->paused_until; }

void Machine::stall_a_thread(Millis span) {
  if (!process_) return;
  Thread* thread = world.random.one_of({&process_->writer, &process_->readers, &process_->background});
  thread->stalled_until = world.elapsed() + span;
}

void Machine::stall_the_disk(Millis span) {
  if (!process_) return;
  world.trace("the disk of {} stalls for {} ms", name, span.count());
  for (Thread* thread : {&process_->writer, &process_->readers, &process_->background}) {
    thread->stalled_until = world.elapsed() + span;
  }
}

void Machine::delete_files(const std::string& folder, std::string_view suffix) {
  const auto files = disk.folder(folder).list();
  for (const std::string& file : *files) {
    if (file.ends_with(suffix)) disk.delete_file(folder, file);
  }
}

void Machine::heal() {
  aim_ = Aim::kNone;
  disk.forget_failures();
  disk.set_capacity(kCapacity);
}

}  // namespace escrow::simulator
