#include "simulator/operator.h"

#include "broker/names.h"

namespace escrow::simulator {

void Operator::connected(broker::Broker& broker, Reply reply) {
  if (!has_set_up_) {
    for (const std::string_view topic : kTopics) put_topic(broker, topic, plan_.queues);
    for (const std::string_view group : kGroups) {
      expect(broker.groups.put({.name = std::string(group),
                                .ordered = group == kGroups[kLeasingGroup] && plan_.fifo,
                                .max_retries = static_cast<std::uint32_t>(plan_.max_retries)}));
      for (const std::string_view topic : kTopics) broker.groups.subscribe({std::string(group), std::string(topic)});
    }
  }
  reply.when_settled([this] {
    has_set_up_ = true;
    work();
  });
}

void Operator::put_topic(broker::Broker& broker, std::string_view name, std::uint16_t write_queues) {
  expect(broker.topics.put({.name = std::string(name), .read_queues = plan_.queues, .write_queues = write_queues}));
}

void Operator::work() {
  later(world_.calm ? 200ms : world_.random.up_to(1500ms), [this] { work(); });
  request([this](broker::Broker& broker, Reply reply) {
    if (!world_.calm) {
      perform(broker, plan_.chores.pick(world_.random), reply);
    } else {
      // Parked transactions that are still asked about must heal by themselves.
      if (plan_.parked_check_gap == 0ms) perform(broker, Chore::kSettleParked, reply);
      perform(broker, Chore::kReadDeadLetters, reply);
      perform(broker, Chore::kDeleteScratch, reply);
    }
    reply.when_settled();
  });
}

void Operator::perform(broker::Broker& broker, Chore chore, Reply reply) {
  Random& random = world_.random;
  switch (chore) {
    case Chore::kSettleParked:
      return settle_parked(broker);
    case Chore::kSettleAny:
      if (model_.parcels.empty()) return;
      if (Parcel& parcel = model_.parcels[random.below(model_.parcels.size())];
          parcel.txn != 0 && (parcel.states & kAbsent) == 0) {
        settle(broker, parcel);
      }
      return;
    case Chore::kReadDeadLetters:
      for (std::size_t index = 0; index < model_.queues.size(); ++index) {
        const Model::Queue& queue = model_.queues[index];
        if (queue.kind == Model::Kind::kDeadLetters && broker.topics.find(queue.topic)) read_dead_letters({index, 0});
      }
      return;
    case Chore::kResetOffset:
      return reset_offset(broker);
    case Chore::kResizeTopic: {
      model_.resized = true;
      const std::string_view topic = kTopics[random.below(kTopics.size())];
      return put_topic(broker, topic, static_cast<std::uint16_t>(1 + random.below(plan_.queues)));
    }
    case Chore::kDeleteScratch:
      return delete_scratch(broker);
    case Chore::kLookUp:
      if (!model_.letters.empty()) look_up(broker, model_.letters[random.below(model_.letters.size())], reply);
      return;
  }
}

void Operator::settle_parked(broker::Broker& broker) {
  store::Store& store = broker.context.store;
  if (store.txns().parked().size() == 0) return;
  const store::QueueKey list = *broker.topics.queue(broker::names::kParkedTopic, 0);
  std::set<std::uint64_t> listed;
  for (QueueOffset offset = store.catalog().queue(list).begin; offset < store.catalog().queue(list).end; ++offset) {
    const store::Delivery delivery = store.entry(list, offset).delivery;
    if (delivery.body >= store.start()) listed.insert(delivery.origin.value);
  }
  for (Parcel& parcel : model_.parcels) {
    // A parcel that a crash took may have left its id to another.
    const TxnId id(parcel.txn);
    const std::uint32_t unique_key = broker::Credentials::of({}, std::to_string(parcel.letters[0]->number)).unique_key;
    if (!store.txns().parked().contains(id) || store.txns().get(id).unique_key != unique_key) continue;
    require(listed.contains(parcel.position), "parcel {} is parked, but not in the list of parked ones", parcel.number);
    if (!world_.calm && world_.random.chance(50)) continue;
    world_.count("parked transactions settled");
    settle(broker, parcel);
  }
}

// As its database says, or now and then against it. While that is undecided, the checks are started afresh.
void Operator::settle(broker::Broker& broker, Parcel& parcel) {
  const auto has_row = [&](const Database& database) { return database.rows.contains(parcel.number); };
  const Database::Row row = std::ranges::find_if(databases_, has_row)->rows.at(parcel.number);
  Word word = row == Database::Row::kCommitted ? Word::kCommit : Word::kFinalRollback;
  if (!world_.calm && world_.random.chance(20)) {
    word = world_.random.one_of({Word::kCommit, Word::kFinalRollback});
    parcel.overruled = true;
  } else if (!world_.calm && (row == Database::Row::kNone || row == Database::Row::kRunning)) {
    word = Word::kUnknown;
  }
  const auto result = broker.transactions.intervene(TxnId(parcel.txn), answer_for(word), name_);
  report(broker, parcel, word, result ? Status() : result.error());
}

void Operator::read_dead_letters(Place from) {
  request([this, from](broker::Broker& broker, Reply reply) {
    const Model::Queue& queue = model_.queues[from.queue];
    const broker::Pull pull{.connection = connection_,
                            .group = "TOOLS_CONSUMER",
                            .topic = queue.topic,
                            .offset = from.offset,
                            .max_messages = 64,
                            .expression = "*"};
    broker.pulls.pull(pull, on_answer([this, from, reply](const Result<broker::Pulled>& pulled) {
                        if (!expect_unless(Fault::kUnavailable, pulled)) return;
                        const std::vector<Place> letters = report(model_.queues[from.queue].owner, from, *pulled);
                        reply.at_once([this, letters, from, next = pulled->next] {
                          for (const Place place : letters) {
                            if (world_.calm || world_.random.chance(30)) dispose_of(place);
                          }
                          if (next > from.offset) read_dead_letters({from.queue, next});
                        });
                      }));
  });
}

void Operator::dispose_of(Place place) {
  request([this, place](broker::Broker& broker, Reply reply) {
    const store::QueueKey key = *broker.topics.queue(model_.queues[place.queue].topic, 0);
    const bool replay = !world_.calm && world_.random.chance(50);
    const Result<bool> found = replay ? broker.retries.replay(key, place.offset, id_at(place))
                                      : broker.retries.discard(key, place.offset, id_at(place));
    expect(found);
    model_.discarded(place, *found, replay);
    reply.when_settled();
  });
}

void Operator::delete_scratch(broker::Broker& broker) {
  const auto chosen = [&] { return world_.calm || world_.random.chance(50); };
  if (broker.groups.find(kScratchGroup) != nullptr) world_.count("topics and groups deleted");
  if (chosen()) expect(broker.topics.remove(kScratchTopic));
  if (chosen()) expect(broker.topics.remove(broker::names::dead_topic(kScratchGroup)));
  if (chosen()) expect(broker.groups.remove(kScratchGroup, !world_.calm && world_.random.chance(50)));
}

// Only ever back, so that what a group is owed stays owed.
void Operator::reset_offset(broker::Broker& broker) {
  const std::size_t group = world_.random.below(kLeasingGroup);
  const Model::Queue& queue = model_.queues[world_.random.below(kTopics.size() * plan_.queues)];
  const QueueOffset offset = world_.random.below(queue.committed[group] + 1);
  const auto reset = broker.progress.reset({kGroups[group], queue.topic, queue.number, offset});
  if (!expect_unless(Fault::kInvalid, reset)) return;
  world_.trace("{} is reset to {}/{} offset {}", kGroups[group], queue.topic, queue.number, offset);
  world_.count("offsets reset");
}

void Operator::look_up(broker::Broker& broker, const Letter& letter, Reply reply) {
  if (letter.place && world_.random.chance(50)) {
    return broker.lookup.by_id(id_at(*letter.place),
                               on_answer([this, &letter, reply](const Result<broker::Message>& message) {
                                 const bool found = expect_unless(Fault::kNotFound, message);
                                 require(!found || &model_.letter_in(sighting_of(*message)) == &letter,
                                         "the id of {} finds another", letter.number);
                                 model_.looked_up(letter, found, true);
                                 reply.when_settled();
                               }));
  }
  const auto found = std::make_shared<bool>(false);
  broker.lookup.by_key(
      {std::string(kTopics[letter.topic]), std::to_string(letter.number), true, Timestamp(), kNever, 8},
      [this, &letter, found](const broker::Message& message) {
        require(&model_.letter_in(sighting_of(message)) == &letter, "a look-up of {} finds another", letter.number);
        return *found = true;
      },
      on_answer([this, &letter, found, reply, was_in_queue = letter.place.has_value()](const Status& result) {
        expect(result);
        model_.looked_up(letter, *found, was_in_queue);
        reply.when_settled();
      }));
}

}  // namespace escrow::simulator
