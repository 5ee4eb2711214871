#include "simulator/consumer.h"

namespace escrow::simulator {

Consumer::Consumer(Service& service, std::size_t group)
    : Client(service, std::string(kGroups[group])),
      group_(group),
      pause_(world_.random.one_of<Millis>({10ms, 500ms, 500ms, 3s, 1min})) {}

void Consumer::connected(broker::Broker& broker, Reply reply) {
  broker::Member member{.push = true, .start = store::StartPolicy::kFirst};
  for (const std::string_view topic : kTopics) {
    member.topics[std::string(topic)] = {.expression = std::string(group_ == kFilteringGroup ? kWantedTag : "*")};
  }
  expect(broker.members.join(connection_, name_, std::move(member)));
  for (std::size_t index = 0; index < model_.queues.size(); ++index) {
    const Model::Queue& queue = model_.queues[index];
    if (!queue.is_read_by(group_)) continue;
    const auto stored = broker.groups.offset(name_, queue.topic, queue.number, false);
    const Place from{index, expect_unless(Fault::kNotFound, stored) ? *stored : 0};
    model_.resumes_at(group_, from);
    reply.when_settled(
        [this, from] { later(world_.calm ? 0ms : world_.random.up_to(pause_), [this, from] { pull(from); }); });
  }
}

void Consumer::pull(Place from) {
  request([this, from](broker::Broker& broker, Reply reply) {
    const Model::Queue& queue = model_.queues[from.queue];
    model_.committing(group_, from);
    const broker::Pull pull{.connection = connection_,
                            .group = name_,
                            .topic = queue.topic,
                            .queue = queue.number,
                            .offset = from.offset,
                            .max_messages = world_.calm ? 64 : world_.random.one_of({1, 4, 32}),
                            .commit = from.offset,
                            .wait = 15s};
    broker.pulls.pull(pull, on_answer([this, from, reply](const Result<broker::Pulled>& pulled) {
                        if (!expect_unless(Fault::kUnavailable, pulled)) return;  // It is stopping.
                        reply.at_once([this, messages = report(group_, from, *pulled),
                                       next = Place{from.queue, pulled->next}] { handle(messages, next); });
                      }));
  });
}

void Consumer::handle(std::vector<Place> messages, Place next) {
  while (!messages.empty() && (world_.calm || !world_.random.chance(plan_.failing))) messages.pop_back();
  if (messages.empty()) return later(world_.calm ? 0ms : world_.random.up_to(pause_), [this, next] { pull(next); });
  const Place failed = messages.back();
  messages.pop_back();
  request([this, failed, messages, next](broker::Broker& broker, Reply reply) {
    broker::SendBack back{name_, id_at(failed), world_.random.chance(10) ? -1 : 0, plan_.max_retries};
    broker.retries.send_back(std::move(back), on_answer([this, failed, messages, next, reply](const Status& result) {
                               model_.sent_back(group_, failed, expect_unless(Fault::kNotFound, result));
                               reply.when_settled([this, messages, next] { handle(messages, next); });
                             }));
  });
}

}  // namespace escrow::simulator
