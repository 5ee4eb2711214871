#pragma once

#include <vector>

#include "broker/broker.h"
#include "simulator/machine.h"
#include "simulator/model.h"

namespace escrow::simulator {

class Client;

// The real broker, on the store of some machine.
struct Desk {
  Desk(Machine& machine, store::Store& store);
  [[nodiscard]] store::Store& store() const { return broker.context.store; }

  Machine& machine;
  broker::Broker broker;
  LogPosition retained_from;
  bool draining = false;
};

// The broker as clients know it: at one desk at a time, or at none. It stands in for the rule that every protocol
// follows: an answer waits for the log.
class Service {
 public:
  Service(World& its_world, const Plan& its_plan, Model& its_model)
      : world(its_world), plan(its_plan), model(its_model) {}

  // Clients move there. To the model, a desk that they leave has crashed.
  void open(Desk& desk);
  void close(const Desk& desk);
  [[nodiscard]] bool is_at(const Desk& desk) const { return desk_ == &desk; }
  [[nodiscard]] std::uint64_t closings() const { return closings_; }
  // The turn of any desk, even one that clients have left.
  void turn(Desk& desk);

  [[nodiscard]] bool listening() const { return desk_ != nullptr && !desk_->broker.stopping; }
  // It keeps its connections, but takes no request just now.
  [[nodiscard]] bool refusing() const;
  // Runs a command on the core thread, if it is listening.
  void enter(const std::function<void(broker::Broker&)>& command);
  // Runs `release` once the log has settled up to where it stands at the end of this turn, unless the desk closes
  // first.
  void hold(Task release);
  [[nodiscard]] bool holds_answers() const { return !held_.empty(); }

  // What the broker has yet to do, or clients to read. Empty if nothing.
  [[nodiscard]] std::string unfinished();
  // The first positions of the oldest segment on the disk, and of the newest. It must be listening.
  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> segments() const;
  // Of all that has been logged, and when.
  [[nodiscard]] std::uint64_t digest() const { return digest_; }

  World& world;
  const Plan& plan;
  Model& model;
  std::vector<Client*> clients;

 private:
  struct Held {
    LogPosition until;  // Zero until the end of its turn.
    Millis since{};
    std::size_t mark = 0;
    Task release;
  };

  void audit();

  Desk* desk_ = nullptr;
  std::deque<Held> held_;
  std::uint64_t closings_ = 0;
  std::uint64_t digest_ = 0;
};

// The machines behind a service.
class Site {
 public:
  virtual ~Site() = default;

  virtual Machine& pick_machine() = 0;
  virtual void heal() = 0;
  // These two come after `heal`, the second at the very end. They let time pass, and throw if a promise is broken.
  virtual void wait_until_whole() {}
  virtual void inspect() {}
};

}  // namespace escrow::simulator
