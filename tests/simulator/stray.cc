#include "simulator/stray.h"

#include "broker/names.h"

namespace escrow::simulator {
namespace {

void check_is_scratch(std::span<const broker::Message> messages) {
  for (const broker::Message& message : messages) {
    require(message.content.topic == kScratchTopic, "a message of {} is in {}", message.content.topic, message.topic);
  }
}

}  // namespace

void Stray::connected(broker::Broker& /*broker*/, Reply reply) {
  reply.at_once([this] { work(); });
}

void Stray::work() {
  if (world_.calm || !plan_.chores.has(Chore::kDeleteScratch)) return;
  later(world_.random.up_to(500ms), [this] { work(); });
  request([this](broker::Broker& broker, Reply reply) {
    const int how = world_.random.below(4);
    if (how < 2) return receive(broker, reply);
    pull(broker, how == 2 ? std::string(kScratchTopic) : broker::names::retry_topic(name_), reply);
  });
}

void Stray::soon(std::function<void(broker::Broker&)> command) {
  world_.after(world_.random.up_to(1s), [this, command = std::move(command)] {
    if (!world_.calm) request([command](broker::Broker& broker, Reply /*reply*/) { command(broker); });
  });
}

void Stray::pull(broker::Broker& broker, std::string_view topic, Reply reply) {
  const auto stored = broker.groups.offset(name_, topic, 0, false);
  const QueueOffset from = (stored ? *stored : 0) + world_.random.below(3);
  const broker::Pull pull{connection_, name_, topic, 0, from, 4, 0, from, 1s, {}, "*"};
  broker.pulls.pull(
      pull, on_answer([this, reply](const Result<broker::Pulled>& pulled) {
        if (!pulled || pulled->messages.empty()) return;
        check_is_scratch(pulled->messages);
        reply.at_once([this, id = pulled->messages[0].id] {
          soon([this, id](broker::Broker& later) { later.retries.send_back({name_, id}, [](const Status&) {}); });
        });
      }));
}

void Stray::receive(broker::Broker& broker, Reply reply) {
  broker::Receive wish{.connection = connection_,
                       .group = name_,
                       .topic = kScratchTopic,
                       .max_messages = 4,
                       .wait = 1s,
                       .from_first = true,
                       .ordered = world_.random.chance(30),
                       .with_retries = true};
  if (world_.random.chance(70)) wish.invisibility = 500ms;
  broker.receives.receive(wish, on_answer([this, reply](const Result<broker::Leased>& leased) {
                            if (!leased || leased->messages.empty()) return;
                            check_is_scratch(leased->messages);
                            world_.count("deliveries from a topic that keeps being deleted");
                            reply.when_settled([this, handle = leased->handle(leased->messages[0])] {
                              soon([this, handle](broker::Broker& later) {
                                const int how = world_.random.below(4);
                                if (how == 0) static_cast<void>(later.leases.acknowledge(name_, handle));
                                if (how == 1) static_cast<void>(later.leases.change(name_, handle, 1s));
                                if (how == 2) later.leases.give_back(name_, handle);
                                if (how == 3) later.leases.reject(name_, handle, [](const Status&) {});
                              });
                            });
                          }));
}

}  // namespace escrow::simulator
