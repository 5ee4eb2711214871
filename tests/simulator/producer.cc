#include "simulator/producer.h"

#include "base/properties.h"
#include "broker/names.h"

namespace escrow::simulator {

using Row = Database::Row;

Producer::Producer(Service& service, std::string name, Database& database)
    : Client(service, std::move(name)), database_(database) {}

void Producer::connected(broker::Broker& broker, Reply reply) {
  broker.producers.enrol(connection_, database_.group);
  reply.at_once([this] { work(); });
}

void Producer::work() {
  if (world_.calm) return;
  switch (plan_.work.pick(world_.random)) {
    case Work::kTransaction:
      send_transaction(1);
      break;
    case Work::kBundle:
      send_transaction(2 + world_.random.below(3U));
      break;
    case Work::kPlain:
      send_plain(1);
      break;
    case Work::kBatch:
      send_plain(2 + world_.random.below(4U));
      break;
    case Work::kFiller:
      send_filler();
      break;
  }
  // In bursts, so that batches of many records are in flight when the power goes.
  later(world_.random.chance(50) ? 0ms : world_.random.up_to(8 * plan_.send_gap), [this] { work(); });
}

Letter& Producer::write_letter(Parcel& parcel, std::size_t topic, bool may_wait, bool transactional) {
  Random& random = world_.random;
  Letter& letter = model_.new_letter(parcel, random.below(random.chance(1) ? 9000 : plan_.largest_body));
  const auto set = [&](std::string_view name, std::string_view value) {
    properties::append(letter.properties, name, value);
  };
  letter.topic = topic;
  letter.wanted = random.chance(60);
  set(properties::kUniqueKey, std::to_string(letter.number));
  set(properties::kTag, letter.wanted ? kWantedTag : "other");
  if (may_wait && random.chance(plan_.ordered)) {
    letter.order_key = 1 + random.below(3);
    set("ESCROW_ORDER_KEY", std::to_string(letter.order_key));
  }
  if (random.chance(plan_.ordered)) {
    letter.message_group = 1 + random.below(4);
    set(properties::kMessageGroup, fmt::format("group {}", letter.message_group));
  }
  if (may_wait && random.chance(plan_.delayed)) {
    letter.delay = 1ms + random.up_to(random.one_of<Millis>({500ms, 5s, 5s, 40min}));
    set("ESCROW_DELAY_MS", std::to_string(letter.delay.count()));
  }
  if (transactional) set(properties::kTransactional, "true");
  if (transactional && parcel.letters.size() == 1 && random.chance(10)) {
    const int seconds = random.below(8);
    parcel.first_check_after = std::chrono::seconds(seconds);
    set("CHECK_IMMUNITY_TIME_IN_SECONDS", std::to_string(seconds));
  }
  return letter;
}

broker::Send Producer::send_to(std::string_view topic, std::span<const broker::Send::Part> parts) const {
  return {.connection = connection_,
          .producer_group = database_.group,
          .topic = topic,
          .template_topic = broker::names::kTemplateTopic,
          .template_queues = 1,
          .is_batch = parts.size() > 1,
          .parts = parts};
}

bool Producer::accepted(const Result<broker::Receipt>& receipt) const {
  const bool may_be_full =
      plan_.disk_quota != 0 || plan_.mishaps.has(Mishap::kFullDisk) || plan_.mishaps.has(Mishap::kFailedWrite);
  if (!may_be_full) expect(receipt);
  if (expect_unless(Fault::kUnavailable, receipt)) return true;
  world_.count("sends refused for a full disk");
  return false;
}

// Each message of a batch stands alone: a crash may keep the first and lose the rest.
void Producer::send_plain(std::size_t count) {
  const std::size_t topic = world_.random.below(kTopics.size());
  std::vector<Parcel*> parcels;
  std::vector<broker::Send::Part> parts;
  std::size_t bytes = 0;
  while (parts.size() < count && bytes < 4 * kKiB) {
    const Letter& letter = write_letter(*parcels.emplace_back(&model_.new_parcel()), topic, count == 1, false);
    parts.push_back({.properties = letter.properties, .body = letter.body});
    bytes += letter.body.size();
  }
  request([this, topic, parcels, parts](broker::Broker& broker, Reply reply) {
    broker.sends.send(send_to(kTopics[topic], parts),
                      on_answer([this, parcels, reply](const Result<broker::Receipt>& receipt) {
                        if (!accepted(receipt)) return;
                        for (std::size_t i = 0; i < parcels.size(); ++i)
                          model_.stored_plain(*parcels[i], receipt->ids[i].value);
                        if (!receipt->recall || !world_.random.chance(30)) return reply.when_settled();
                        reply.when_settled([this, &parcel = *parcels[0]] { recall(parcel); });
                      }));
  });
}

// Bytes that nobody is owed, without which no segment would be worth trimming.
void Producer::send_filler() {
  static const std::string kBytes(3 * kKiB, '.');
  const std::string_view topic = world_.random.one_of({broker::names::kTraceTopic, kScratchTopic});
  constexpr std::string_view kDelayed = "ESCROW_DELAY_MS\001700\002";
  constexpr std::string_view kHeld = "ESCROW_DELAY_MS\001700\002ESCROW_ORDER_KEY\001key\002";
  const broker::Send::Part part{.properties = world_.random.one_of<std::string_view>({"", "", "", "", kDelayed, kHeld}),
                                .body = std::string_view(kBytes).substr(world_.random.below(kBytes.size()))};
  request([this, topic, part](broker::Broker& broker, Reply reply) {
    broker.sends.send(send_to(topic, {&part, 1}), on_answer([this, reply](const Result<broker::Receipt>& receipt) {
                        if (accepted(receipt)) reply.when_settled();
                      }));
  });
}

void Producer::recall(Parcel& parcel) {
  world_.after(world_.random.up_to(4s), [this, &parcel] {
    request([this, &parcel](broker::Broker& broker, Reply reply) {
      const Letter& letter = *parcel.letters[0];
      broker.timers.recall(std::string(kTopics[letter.topic]), std::to_string(letter.number),
                           MessageId(parcel.position), on_answer([this, &parcel, reply](const Status& result) {
                             if (result) model_.recalled(parcel);
                             reply.when_settled();
                           }));
    });
  });
}

void Producer::send_transaction(std::size_t count) {
  Parcel& parcel = model_.new_parcel();
  for (std::size_t bytes = 0; parcel.letters.size() < count && bytes < 4 * kKiB;) {
    bytes += write_letter(parcel, world_.random.below(kTopics.size()), true, true).body.size();
  }
  database_.rows[parcel.number] = Row::kNone;
  send_half(parcel, 3);
}

void Producer::send_half(Parcel& parcel, int tries) {
  if (tries == 0 || world_.calm || database_.rows[parcel.number] != Row::kNone) return;
  world_.after(world_.random.up_to(1s), [this, &parcel, tries] { send_half(parcel, tries - 1); });
  request([this, &parcel](broker::Broker& broker, Reply reply) {
    // By now a retry may rightly become a second transaction, so the network loses it.
    if (parcel.discussed) return;
    std::vector<broker::Send::Part> parts;
    parts.reserve(parcel.letters.size());
    for (const Letter* letter : parcel.letters) {
      parts.push_back({.properties = letter->properties, .body = letter->body, .topic = kTopics[letter->topic]});
    }
    broker::Send send = send_to(parts[0].topic, parts);
    send.is_bundle = std::exchange(send.is_batch, false);
    broker.sends.send(send, on_answer([this, &parcel, reply](const auto& receipt) {
                        if (!accepted(receipt)) return;
                        model_.stored_half(parcel, receipt->txn.value, receipt->ids[0].value);
                        reply.when_settled([this, &parcel] { begin_locally(parcel); });
                      }));
  });
}

void Producer::begin_locally(Parcel& parcel) {
  Row& row = database_.rows[parcel.number];
  if (row != Row::kNone || world_.calm) return;
  row = Row::kRunning;
  const Millis longest = world_.random.chance(plan_.slow_locally) ? 10s : 20ms;
  world_.after(world_.random.up_to(longest), [this, &parcel] { end_locally(parcel); });
}

void Producer::end_locally(Parcel& parcel) {
  Row& row = database_.rows[parcel.number];
  if (row == Row::kRunning) row = world_.random.chance(75) ? Row::kCommitted : Row::kAborted;
  const Word outcome = row == Row::kCommitted ? Word::kCommit : Word::kFinalRollback;
  const Word word = world_.random.chance(10) ? Word::kUnknown : outcome;
  unreliably([this, &parcel, word] { tell(parcel, word, broker::Source::kSender); });
}

void Producer::finish_work() {
  for (const auto& [number, row] : database_.rows) {
    if (row == Row::kRunning) end_locally(model_.parcels[number]);
  }
}

void Producer::ask(const broker::Check& check) {
  Parcel& parcel = *model_.letter_in(sighting_of(check.half)).parcel;
  require(database_.rows.contains(parcel.number), "{} is asked about another group's parcel {}", name_, parcel.number);
  model_.asked(parcel, check.txn.value);
  if (check.half.delivery.body.value != check.half.id.value) world_.count("carried halves checked");
  reply_channel().when_settled([this, &parcel] { unreliably([this, &parcel] { answer_check(parcel); }); });
}

void Producer::answer_check(Parcel& parcel) {
  Row& row = database_.rows[parcel.number];
  Word word = Word::kInferredRollback;
  if (!world_.calm && world_.random.chance(plan_.unknown)) {
    word = Word::kUnknown;
  } else if (row == Row::kCommitted) {
    word = Word::kCommit;
  } else if (database_.has_barrier) {
    row = Row::kFenced;
    word = Word::kFinalRollback;
    world_.count("fenced rollbacks");
  }
  unreliably([this, &parcel, word] { tell(parcel, word, broker::Source::kCheck); });
}

void Producer::unreliably(Task send) {
  if (world_.calm || !world_.random.chance(plan_.unreliable)) return send();
  const int fate = world_.random.below(3);
  if (fate == 0) return world_.count("verdicts lost");
  world_.count(fate == 1 ? Situation("verdicts repeated") : Situation("verdicts late"));
  if (fate == 1) send();
  world_.after(world_.random.up_to(8s), std::move(send));
}

void Producer::tell(Parcel& parcel, Word word, broker::Source source) {
  request([this, &parcel, word, source](broker::Broker& broker, Reply reply) {
    const broker::Verdict verdict{
        .connection = connection_,
        .txn = TxnId(parcel.txn),
        .half = MessageId(parcel.position),
        .credentials = broker::Credentials::of(database_.group, std::to_string(parcel.letters[0]->number)),
        .answer = answer_for(word),
        .source = source,
        .fenced = source == broker::Source::kCheck && word == Word::kFinalRollback};
    broker.transactions.end(verdict, on_answer([this, &broker, &parcel, word, reply](const Status& result) {
                              report(broker, parcel, word, result);
                              reply.when_settled();
                            }));
  });
}

}  // namespace escrow::simulator
