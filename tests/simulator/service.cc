#include "simulator/service.h"

#include "base/hash.h"
#include "simulator/client.h"

namespace escrow::simulator {
namespace {

broker::Config config_for(const Plan& plan, Plant plant) {
  return {.broker_name = "broker",
          .cluster_name = "cluster",
          .default_queues = 1,
          .max_body_size = 16 * kKiB,
          .max_open_transactions = 1'000'000,
          .first_check_after = plan.first_check_after / (plant == Plant::kCheckEarly ? 2 : 1),
          .max_check_gap = plan.max_check_gap,
          .max_checks = plan.max_checks,
          .parked_check_gap = plan.parked_check_gap,
          .delay_levels = {10ms, 100ms, 300ms, 1500ms, 4000ms},
          .max_delay = 72h,
          .retention = plan.retention,
          .segment_size = plan.segment_size,
          .disk_quota = plan.disk_quota};
}

}  // namespace

Desk::Desk(Machine& its_machine, store::Store& its_store)
    : machine(its_machine),
      broker(its_store, config_for(machine.plan, machine.plant), machine.world.clock()),
      retained_from(its_store.start()) {}

void Service::open(Desk& desk) {
  if (Desk* deposed = desk_) {
    std::vector<ConnectionId> connections;
    for (const Client* client : clients) {
      if (client->connection()) connections.push_back(client->connection());
    }
    close(*deposed);
    deposed->machine.run([&] {
      for (const ConnectionId connection : connections) deposed->broker.disconnect(connection);
    });
  }
  desk_ = &desk;
  audit();
  for (Client* client : clients) client->reconnect();
}

void Service::close(const Desk& desk) {
  if (!is_at(desk)) return;
  desk_ = nullptr;
  ++closings_;
  held_.clear();
  model.crashed();
  for (Client* client : clients) client->disconnected();
}

bool Service::refusing() const {
  return listening() && (desk_->draining || desk_->broker.context.outage || desk_->machine.paused());
}

void Service::enter(const std::function<void(broker::Broker&)>& command) {
  if (listening()) desk_->machine.run([&] { command(desk_->broker); });
}

void Service::hold(Task release) { held_.push_back({{}, world.elapsed(), model.mark(), std::move(release)}); }

void Service::turn(Desk& desk) {
  store::Store& store = desk.store();
  const log::Log& log = store.log();
  if (desk.machine.plant == Plant::kDeleteOwedSegment && plan.retention > 1min) trim_blindly(store);
  desk.broker.turn();

  const std::array facts{digest_, log.appended().value, static_cast<std::uint64_t>(world.elapsed().count())};
  digest_ = hash64({reinterpret_cast<const char*>(facts.data()), sizeof facts});
  if (std::exchange(desk.retained_from, store.start()) != store.start()) {
    world.trace("the log is trimmed to {} at {}", store.start().value, log.appended().value);
    world.count("trims");
  }
  if (!is_at(desk)) return;
  for (auto held = held_.rbegin(); held != held_.rend() && !held->until; ++held) held->until = log.appended();
  const LogPosition settled = desk.machine.plant == Plant::kReplyBeforeReplicas ? log.durable() : log.settled();
  for (; !held_.empty() && held_.front().until <= settled; held_.pop_front()) {
    model.acknowledged(held_.front().mark);
    held_.front().release();
  }
}

// Only what is in memory, since reading a page could find damage that the broker would have met later.
void Service::audit() {
  store::Store& store = desk_->store();
  model.restarted([&](std::uint64_t txn) { return store.txns().open().contains(TxnId(txn)); });
  for (const Model::Queue& queue : model.queues) {
    const auto key = desk_->broker.topics.queue(queue.topic, queue.number);
    model.queue_ends(queue, key ? store.catalog().queue(*key).visible : 0);
  }
}

std::string Service::unfinished() {
  if (!listening()) return "the broker is down";
  store::Store& store = desk_->store();
  if (const TxnId open = store.txns().open().next_after({})) return fmt::format("transaction {} is open", open.value);
  if (store.timers().waiting().size() != 0) return "a timer has not fired";
  if (!held_.empty() && held_.front().since + 1s < world.elapsed()) return "an answer is held back";
  for (const Model::Queue& queue : model.queues) {
    const auto key = desk_->broker.topics.queue(queue.topic, queue.number);
    if (!key) continue;
    const store::Queue& stored = store.catalog().queue(*key);
    if (queue.kind == Model::Kind::kDeadLetters && std::min(stored.begin, queue.read_to) < stored.end) {
      return fmt::format("{} is not empty", queue.topic);
    }
    for (std::size_t group = 0; group < kGroups.size(); ++group) {
      if (!queue.is_read_by(group)) continue;
      const auto offset = desk_->broker.groups.offset(kGroups[group], queue.topic, queue.number, true);
      if (const QueueOffset done = offset ? *offset : 0; done < stored.end) {
        return fmt::format("{} stays at {} of {} in {}/{}", kGroups[group], done, stored.end, queue.topic,
                           queue.number);
      }
    }
  }
  return {};
}

std::pair<std::uint64_t, std::uint64_t> Service::segments() const {
  const std::vector<LogPosition>& all = desk_->store().log().segments();
  return {all.front().value, all.back().value};
}

}  // namespace escrow::simulator
