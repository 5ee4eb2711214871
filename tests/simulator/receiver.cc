#include "simulator/receiver.h"

namespace escrow::simulator {

void Receiver::connected(broker::Broker& /*broker*/, Reply reply) {
  for (std::size_t topic = 0; topic < kTopics.size(); ++topic) reply.at_once([this, topic] { receive(topic); });
}

void Receiver::receive(std::size_t topic) {
  if (attempts_[topic] == 0 && world_.random.chance(50)) attempts_[topic] = world_.random.next();
  request([this, topic, attempt = attempts_[topic]](broker::Broker& broker, Reply reply) {
    const bool renewed = world_.calm || world_.random.chance(30);
    const std::string attempt_id = attempt == 0 ? "" : std::to_string(attempt);
    broker::Receive wish{.connection = connection_,
                         .group = kGroups[kLeasingGroup],
                         .topic = kTopics[topic],
                         .max_messages = world_.calm ? 64 : world_.random.one_of({1, 4, 32}),
                         .wait = 15s,
                         .attempt_id = attempt_id,
                         .from_first = true,
                         .with_retries = true};
    if (!renewed) wish.invisibility = 10ms + world_.random.up_to(world_.random.one_of<Millis>({200ms, 5s, 5min}));
    broker.receives.receive(wish, on_answer([=, this, &broker](const Result<broker::Leased>& leased) {
                              if (!expect_unless(Fault::kUnavailable, leased)) return;  // It is stopping.
                              reply.when_settled([this, topic, messages = report(broker, *leased, renewed, attempt)] {
                                attempts_[topic] = 0;
                                for (const Received& received : messages) work_on(received);
                                later(world_.calm ? 0ms : world_.random.up_to(plan_.receive_gap),
                                      [this, topic] { receive(topic); });
                              });
                            }));
  });
}

std::vector<Receiver::Received> Receiver::report(broker::Broker& broker, const broker::Leased& leased, bool renewed,
                                                 std::uint64_t attempt) {
  std::vector<Received> all;
  for (const broker::Message& message : leased.messages) {
    const std::string& topic = broker.context.catalog().topic(leased.queue.topic).config.name;
    const auto queue = std::ranges::find_if(model_.queues, [&](const Model::Queue& known) {
      return known.topic == topic && known.number == leased.queue.queue;
    });
    const Place place{static_cast<std::size_t>(queue - model_.queues.begin()), message.offset};
    all.push_back({{place, leased.given_at, leased.until}, leased.handle(message)});
    leases_.granted(all.back().grant, sighting_of(message), renewed ? while_connected() : std::weak_ptr<void>(),
                    attempt);
  }
  return all;
}

void Receiver::work_on(const Received& received) {
  const bool slow = !world_.calm && world_.random.chance(plan_.slow_locally);
  world_.after(world_.random.up_to(slow ? 3s : 20ms), [this, received] {
    request([this, received](broker::Broker& broker, Reply reply) { finish(broker, received, reply); });
  });
}

void Receiver::finish(broker::Broker& broker, const Received& received, Reply reply) {
  const std::string_view group = kGroups[kLeasingGroup];
  const auto& [grant, handle] = received;
  const int failure = !world_.calm && world_.random.chance(plan_.failing) ? world_.random.below(5) : -1;
  if (failure < 0) {
    leases_.acknowledged(grant, expect_unless(Fault::kNotFound, broker.leases.acknowledge(group, handle)));
    return reply.when_settled();
  }
  if (failure == 0) {
    leases_.let_go(grant, true);
    return broker.leases.reject(std::string(group), handle, on_answer([this, reply](const Status& result) {
                                  expect(result);
                                  reply.when_settled();
                                }));
  }
  if (failure == 1) {
    leases_.let_go(grant, false);
    return broker.leases.give_back(group, handle);
  }
  const auto next = broker.leases.change(group, handle, 10ms + world_.random.up_to(4s));
  leases_.changed(grant, expect_unless(Fault::kNotFound, next) ? std::optional(next->until) : std::nullopt);
  if (!next || failure == 2) return reply.when_settled();
  reply.when_settled([this, again = Received{grant, *next}] { work_on(again); });
}

}  // namespace escrow::simulator
