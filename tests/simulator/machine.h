#pragma once

#include <memory>

#include "simulator/plan.h"
#include "simulator/sabotage.h"
#include "store/store.h"
#include "support/sim_disk.h"

namespace escrow::simulator {

enum class Crash : std::uint8_t { kKill, kPowerCut };
// Moments that a crash at random would seldom meet.
enum class Aim : std::uint8_t { kNone, kLargeBatch, kBackgroundWork };

// What a machine runs, from one start to the next crash.
class Program {
 public:
  virtual ~Program() = default;

  // Comes before anything else runs on the core thread.
  virtual void set_time(Timestamp now) = 0;
  // Returns when the next turn is due at the latest, or nothing to exit.
  virtual std::optional<Timestamp> turn() = 0;
  // As SIGTERM does.
  virtual void stop() = 0;
  // What its clients and peers notice of its end.
  virtual void die(Crash how) = 0;
  [[nodiscard]] virtual std::uint64_t unsettled_bytes() const = 0;
};

// A disk, and the threads and event loop of a program that is started again whenever it dies.
class Machine {
 public:
  static constexpr std::uint64_t kCapacity = 256 * kMiB;
  // Null if the program cannot start.
  using Boot = std::function<std::unique_ptr<Program>(Machine&)>;

  Machine(World& world, const Plan& plan, Plant plant, std::string name = {});
  ~Machine();

  // The program of each start from now on. The first call switches the machine on.
  void install(Boot boot);
  // For good.
  void switch_off();

  // For the program.
  [[nodiscard]] store::Folders folders() const { return {*log_folder_, *index_folder_}; }
  [[nodiscard]] Executors executors() const;
  [[nodiscard]] store::Options store_options() const;
  // Runs a step on the core thread, and then a turn. The program must be running.
  void run(absl::FunctionRef<void()> step);
  void wake() { turn_after(0ms); }

  void crash(Crash how);
  // These two crash in place of a later write, sync or change of a name.
  void crash_after(std::uint64_t changes, Crash how);
  void crash_during(Aim aim, Crash how);
  void stop();
  // As SIGSTOP does.
  void pause(Millis span);
  [[nodiscard]] bool paused() const;
  void stall_a_thread(Millis span);
  void stall_the_disk(Millis span);
  void delete_files(const std::string& folder, std::string_view suffix = {});
  // Forgets the faults that have been planned, and frees the disk.
  void heal();

  World& world;
  const Plan& plan;
  const Plant plant;
  const std::string name;
  testing::SimDisk disk{kCapacity};

 private:
  class Thread;
  struct Process;

  void start(bool rebuild);
  void end_process(Crash how);
  void work(Thread& thread);
  void turn();
  void turn_after(Millis delay);
  // Unless the process ends first. A pause puts it off.
  template <class Step>
  void later(Millis delay, Step step);
  template <class Step>
  void guarded(Step step);

  std::unique_ptr<Folder> log_folder_;
  std::unique_ptr<Folder> index_folder_;
  Boot boot_;
  std::unique_ptr<Process> process_;
  std::uint64_t life_ = 0;  // Changes when a process ends, which voids its tasks.
  Crash planned_crash_ = Crash::kKill;
  Aim aim_ = Aim::kNone;
};

}  // namespace escrow::simulator
