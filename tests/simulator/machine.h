#pragma once

#include <memory>
#include <vector>

#include "simulator/model.h"
#include "simulator/sabotage.h"
#include "support/sim_disk.h"

namespace escrow::broker {
struct Broker;
}

namespace escrow::simulator {

class Client;

enum class Crash : std::uint8_t { kKill, kPowerCut };
// Moments that a crash at random would seldom meet.
enum class Aim : std::uint8_t { kNone, kLargeBatch, kBackgroundWork };

// The broker's machine: its disk, and the real broker, store and log, which are started again whenever they die.
// It stands in for the event loop and for the rule that every protocol follows: an answer waits for the log.
class Machine {
 public:
  static constexpr std::uint64_t kCapacity = 256 * kMiB;

  Machine(World& world, const Plan& plan, Model& model, Plant plant);
  ~Machine();

  // Whether it takes requests.
  [[nodiscard]] bool listening() const;
  // Runs a command on the core thread, if it is listening.
  void enter(const std::function<void(broker::Broker&)>& command);
  // Runs `release` once the log has settled up to where it stands at the end of this turn, unless the broker dies
  // first.
  void hold(Task release);

  void crash(Crash how);
  // These two crash in place of a later write, sync or change of a name.
  void crash_after(std::uint64_t changes, Crash how);
  void crash_during(Aim aim, Crash how);
  void stop();
  void stall_a_thread(Millis span);
  // Forgets the faults that have been planned, and frees the disk.
  void heal();

  // What the broker has yet to do, or clients to read. Empty if nothing.
  [[nodiscard]] std::string unfinished();
  // The first positions of the oldest segment on the disk, and of the newest. The broker must be up.
  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> segments() const;
  // Of all that it has logged, and when.
  [[nodiscard]] std::uint64_t digest() const { return digest_; }

  World& world;
  const Plan& plan;
  Model& model;
  testing::SimDisk disk{kCapacity};
  std::vector<Client*> clients;

 private:
  class Thread;
  struct Process;

  void start(bool rebuild);
  void open(bool rebuild);
  void audit();
  void end_process();
  void work(Thread& thread);
  void turn();
  void turn_after(Millis delay);
  template <class Step>
  void guarded(Step step);

  const Plant plant_;
  std::unique_ptr<Folder> log_folder_;
  std::unique_ptr<Folder> index_folder_;
  std::unique_ptr<Process> process_;
  std::uint64_t life_ = 0;  // Changes when a process ends, which voids its tasks.
  bool ever_started_ = false;
  Crash planned_crash_ = Crash::kKill;
  Aim aim_ = Aim::kNone;
  std::uint64_t digest_ = 0;
};

}  // namespace escrow::simulator
