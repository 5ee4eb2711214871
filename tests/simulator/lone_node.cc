#include "simulator/lone_node.h"

namespace escrow::simulator {
namespace {

class LoneNode final : public Program {
 public:
  LoneNode(Service& service, Machine& machine, std::unique_ptr<store::Store> store)
      : service_(service), world_(service.world), store_(std::move(store)), desk_(machine, *store_) {
    machine.wake();
    service.open(desk_);
  }

  void set_time(Timestamp now) override { desk_.broker.set_time(now); }

  std::optional<Timestamp> turn() override {
    service_.turn(desk_);
    if (const auto& failure = store_->log().failure()) {
      require(failure->message.ends_with("injected failure"), "the log fails: {}", failure->message);
      world_.count("stops after a failed write or sync");
    } else if (store_->closed()) {
      world_.count("clean stops");
    } else if (world_.elapsed() < stop_by_) {
      return desk_.broker.next_work();
    }
    return {};
  }

  void stop() override {
    service_.enter([this](broker::Broker& broker) {
      world_.trace("the broker is told to stop");
      stop_by_ = world_.elapsed() + 2s;
      broker.stop_consumers();
      broker.stop();
    });
  }

  void die(Crash /*how*/) override { service_.close(desk_); }

  [[nodiscard]] std::uint64_t unsettled_bytes() const override {
    return store_->log().appended().value - store_->log().durable().value;
  }

 private:
  Service& service_;
  World& world_;
  std::unique_ptr<store::Store> store_;
  Desk desk_;
  Millis stop_by_ = Millis::max();
};

class LoneSite final : public Site {
 public:
  LoneSite(Service& service, Plant plant) : machine_(service.world, service.plan, plant) {
    machine_.install(boot_alone(service));
  }

  Machine& pick_machine() override { return machine_; }
  void heal() override { machine_.heal(); }

 private:
  Machine machine_;
};

}  // namespace

Machine::Boot boot_alone(Service& service) {
  return [&service, ever_started = false](Machine& machine) mutable -> std::unique_ptr<Program> {
    const store::Options options = machine.store_options();
    if (!options.rebuild && (machine.plant == Plant::kForgetVerdict || machine.plant == Plant::kForgetTimer)) {
      falsify_checkpoint(machine.folders().index, machine.plan.salt, machine.plant);
    }
    auto store = store::Store::open(machine.folders(), machine.executors(), options);
    if (machine.disk.halted()) {
      machine.world.count("crashes inside recovery");
      return {};
    }
    if (!store) {
      const Error& error = store.error();
      require(error.message.ends_with("injected failure") || (error.fault == Fault::kNoSpace && !ever_started),
              "the broker cannot start: {}", error.message);
      return {};
    }
    ever_started = true;
    machine.world.trace("the log runs from {} to {}", (*store)->start().value, (*store)->log().appended().value);
    return std::make_unique<LoneNode>(service, machine, std::move(*store));
  };
}

std::unique_ptr<Site> make_lone_site(Service& service, Plant plant) {
  return std::make_unique<LoneSite>(service, plant);
}

}  // namespace escrow::simulator
