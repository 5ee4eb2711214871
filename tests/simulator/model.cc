#include "simulator/model.h"

#include <algorithm>
#include <map>

namespace escrow::simulator {
namespace {

constexpr std::array<std::string_view, 5> kStateNames{"absent", "undecided", "doubted", "rolled back", "committed"};
constexpr std::array<std::string_view, 4> kWordNames{"UNKNOWN", "COMMIT", "a final ROLLBACK", "a check's ROLLBACK"};
constexpr std::array<std::string_view, 3> kResponseNames{"accepted", "refused as a conflict", "refused as unknown"};

std::string describe(States states) {
  std::string text;
  for (std::size_t bit = 0; bit < kStateNames.size(); ++bit) {
    if ((states >> bit & 1U) != 0) text.append(text.empty() ? "" : " or ").append(kStateNames[bit]);
  }
  return text;
}

// The table of docs/transactions.md: where a word takes a transaction, or zero if that response is wrong for the state.
// `may_be_gone` means that it could be decided and past retention.
States step(States state, Word word, Response response, bool may_be_gone) {
  const bool rollback = word == Word::kFinalRollback || word == Word::kInferredRollback;
  if (state == kAbsent) return 0;
  if (response == Response::kNotFound) {
    if (!may_be_gone || state == kUndecided) return 0;
    return state == kDoubted ? kRolledBack : state;
  }
  if (response == Response::kConflict) {
    if (word == Word::kCommit && (state == kRolledBack || (state == kDoubted && may_be_gone))) return kRolledBack;
    return rollback && state == kCommitted ? kCommitted : 0;
  }
  if (word == Word::kUnknown) return state;
  if (word == Word::kCommit) return state == kRolledBack ? 0 : kCommitted;
  if (state == kCommitted) return 0;
  return word == Word::kFinalRollback || state == kRolledBack ? kRolledBack : kDoubted;
}

bool wants(std::size_t group, const Letter& letter) { return group != kFilteringGroup || letter.wanted; }

}  // namespace

Model::Model(World& world, const Plan& plan) : world_(world), plan_(plan) {
  for (std::size_t topic = 0; topic < kTopics.size(); ++topic) {
    for (int number = 0; number < plan.queues; ++number) {
      queues.push_back({std::string(kTopics[topic]), number, Kind::kTopic, topic});
    }
  }
  for (std::size_t group = 0; group < kGroups.size(); ++group) {
    queues.push_back({fmt::format("%RETRY%{}", kGroups[group]), 0, Kind::kRetries, group});
    queues.push_back({fmt::format("%DLQ%{}", kGroups[group]), 0, Kind::kDeadLetters, group});
  }
}

Parcel& Model::new_parcel() {
  return parcels.emplace_back(Parcel{.number = parcels.size(), .first_check_after = plan_.first_check_after});
}

Letter& Model::new_letter(Parcel& parcel, std::size_t body_size) {
  Letter& letter = letters.emplace_back(Letter{.number = letters.size(), .parcel = &parcel});
  letter.body.assign(sizeof letter.number + body_size, static_cast<char>(letter.number));
  store_at(letter.body.data(), letter.number);
  parcel.letters.push_back(&letter);
  return letter;
}

Letter& Model::letter_in(const Sighting& sighting) {
  const auto number =
      sighting.body.size() < sizeof(std::size_t) ? letters.size() : load<std::size_t>(sighting.body.data());
  require(number < letters.size() && letters[number].body == sighting.body &&
              sighting.properties.starts_with(letters[number].properties),
          "the message with id {} is not one that was sent", sighting.id);
  return letters[number];
}

void Model::acknowledged(std::size_t mark) {
  for (; acknowledged_ < mark; ++acknowledged_, tentative_.pop_front()) {
    if (tentative_.front().if_acknowledged) tentative_.front().if_acknowledged();
  }
}

void Model::crashed() {
  for (; !tentative_.empty(); ++acknowledged_, tentative_.pop_front()) {
    if (tentative_.front().if_crashed) tentative_.front().if_crashed();
  }
}

void Model::change(Parcel& parcel, States from, States to) {
  parcel.states = to;
  if (from == to && std::has_single_bit(to)) return;
  tentatively({}, [&parcel, from] {
    if (!parcel.delivered) parcel.states |= from;
  });
}

void Model::restarted(const std::function<bool(std::uint64_t txn)>& is_open) {
  for (const Parcel& parcel : parcels) {
    if (parcel.txn == 0 || (parcel.states != kUndecided && parcel.states != kRolledBack)) continue;
    for (std::uint64_t txn = parcel.txn; txn < parcel.txn + parcel.letters.size(); ++txn) {
      if (is_open(txn) == (parcel.states == kUndecided)) continue;
      require(false, "parcel {} was {} before the restart, and is not now", parcel.number, describe(parcel.states));
    }
  }
}

void Model::queue_ends(const Queue& queue, std::int64_t end) const {
  require(std::ssize(queue.slots) <= end, "{}/{} ends at {}, but offset {} has been delivered", queue.topic,
          queue.number, end, std::ssize(queue.slots) - 1);
}

void Model::stored_plain(Parcel& parcel, std::uint64_t position) {
  world_.trace("parcel {} (letter {}) is stored at {}", parcel.number, parcel.letters[0]->number, position);
  parcel.position = position;
  parcel.stored_at = parcel.committed_at = world_.clock();
  change(parcel, kAbsent, kCommitted);
}

void Model::stored_half(Parcel& parcel, std::uint64_t txn, std::uint64_t position) {
  world_.trace("parcel {} (letter {}) is transaction {} at {}", parcel.number, parcel.letters[0]->number, txn,
               position);
  const bool same = txn == parcel.txn && position == parcel.position;
  require(same || (parcel.states & kAbsent) != 0, "the retried half of parcel {} became a second transaction",
          parcel.number);
  require(same || txn > highest_txn_, "transaction id {} is used again, for parcel {}", txn, parcel.number);
  if (parcel.states == kUndecided) world_.count("halves recognised as retried");
  parcel.txn = txn;
  parcel.position = position;
  parcel.stored_at = std::min(parcel.stored_at, world_.clock());
  change(parcel, parcel.states, kUndecided);
  tentatively([this, txn] { highest_txn_ = std::max(highest_txn_, txn); }, {});
}

void Model::asked(Parcel& parcel, std::uint64_t txn) {
  world_.trace("a check asks about parcel {}", parcel.number);
  world_.count("checks");
  const States open = parcel.states & (kUndecided | kDoubted);
  if (open == 0) require(false, "a check asks about parcel {}, which is {}", parcel.number, describe(parcel.states));
  require(txn == parcel.txn, "a check calls parcel {} transaction {}, not {}", parcel.number, txn, parcel.txn);
  require(world_.latest_clock() >= parcel.stored_at + parcel.first_check_after, "parcel {} is checked early",
          parcel.number);
  parcel.states = open;
  parcel.discussed = true;
  ++parcel.checks;
}

void Model::told(Parcel& parcel, Word word, Response response, std::uint64_t retained_from) {
  const std::string_view said = kWordNames[static_cast<std::size_t>(word)];
  const std::string_view heard = kResponseNames[static_cast<std::size_t>(response)];
  world_.trace("{} for parcel {} is {}", said, parcel.number, heard);
  const bool expired = parcel.position < retained_from;
  // A half that cannot be read is parked, and a ROLLBACK from its next check counts at once.
  const bool may_be_parked_early = world_.damaged && plan_.parked_check_gap != 0ms && plan_.parked_check_gap < 60s;
  const bool doubt_may_have_ended =
      may_be_parked_early || parcel.checks >= plan_.max_checks || world_.latest_clock() >= parcel.stored_at + 60s;
  States from = 0;
  States to = 0;
  for (States state = 1; state <= parcel.states; state <<= 1U) {
    if ((parcel.states & state) == 0) continue;
    const States next = step(state, word, response, expired && (state != kDoubted || doubt_may_have_ended));
    if (next != 0) from |= state;
    to |= next;
  }
  if (to == 0)
    require(false, "{} is {} for parcel {}, which is {}", said, heard, parcel.number, describe(parcel.states));

  if (response == Response::kConflict) world_.count("verdicts refused as conflicts");
  if (response == Response::kNotFound) world_.count("verdicts for expired transactions");
  if (to == kCommitted && from != to) world_.count("commits");
  if (to == kRolledBack && from != to) world_.count("rollbacks");
  if (to == kCommitted) parcel.committed_at = std::min(parcel.committed_at, world_.clock());
  parcel.discussed = true;
  parcel.ever_doubted |= (to & kDoubted) != 0;
  change(parcel, from, to);
}

void Model::recalled(Parcel& parcel) {
  world_.trace("parcel {} is recalled", parcel.number);
  world_.count("messages recalled");
  require(!parcel.delivered && (parcel.states & kCommitted) != 0, "parcel {} is recalled, but was no longer waiting",
          parcel.number);
  change(parcel, kCommitted, kRolledBack);
}

std::string Model::name_of(Place place) const {
  return fmt::format("{}/{} offset {}", queues[place.queue].topic, queues[place.queue].number, place.offset);
}

bool Model::is_owed(std::size_t group, Place place) const {
  const Queue& queue = queues[place.queue];
  const Slot& known = queue.slots[static_cast<std::size_t>(place.offset)];
  if (known.letter == nullptr) return false;
  if (queue.kind == Kind::kDeadLetters) return !known.maybe_discarded;
  return place.offset >= queue.committed[group] && (queue.kind == Kind::kRetries || wants(group, *known.letter));
}

void Model::pulled(std::size_t group, std::size_t index, std::int64_t from, std::int64_t next,
                   std::span<const Sighting> got) {
  Queue& queue = queues[index];
  if (from != next) world_.trace("{} reads {}/{} from {} to {}", kGroups[group], queue.topic, queue.number, from, next);
  for (const Sighting& sighting : got) {
    see({index, sighting.offset}, sighting);
    if (queue.kind == Kind::kTopic) slot({index, sighting.offset}).letter->shares[group].received = true;
  }
  const bool unfiltered = group != kFilteringGroup || queue.kind != Kind::kTopic;
  for (Place place{index, from}; place.offset < next; ++place.offset) {
    if (std::ranges::find(got, place.offset, &Sighting::offset) != got.end()) continue;
    const bool known = place.offset < std::ssize(queue.slots) && slot(place).letter != nullptr;
    if (known ? is_owed(group, place) : unfiltered && place.offset >= queue.committed[group]) {
      require(false, "{} is gone, but was owed to {}", name_of(place), kGroups[group]);
    }
  }
  queue.read_to = std::max(queue.read_to, next);
}

Letter& Model::see(Place place, const Sighting& sighting) {
  Queue& queue = queues[place.queue];
  Letter& letter = letter_in(sighting);
  if (place.offset >= std::ssize(queue.slots)) queue.slots.resize(static_cast<std::size_t>(place.offset) + 1);
  Slot& known = slot(place);
  if (known.letter != nullptr) {
    if (known.letter == &letter && known.id == sighting.id) return letter;
    require(false, "{} held letter {} with id {}, and now letter {} with id {}", name_of(place), known.letter->number,
            known.id, letter.number, sighting.id);
  }
  world_.trace("{}/{} offset {} holds letter {}", queue.topic, queue.number, place.offset, letter.number);
  known = {&letter, sighting.id};
  if (queue.kind == Kind::kTopic) {
    see_first_delivery(letter, place);
    return letter;
  }
  world_.count(queue.kind == Kind::kRetries ? Situation("retries delivered") : Situation("dead letters"));
  Letter::Share& share = letter.shares[queue.owner];
  if (queue.kind == Kind::kDeadLetters && queue.owner == kLeasingGroup) {
    require(share.received, "letter {} is a dead letter, but was never leased", letter.number);
    ++letter.times_buried;
  } else {
    require(++share.repeats_seen <= share.repeats_asked, "letter {} is in {} more often than it was sent back",
            letter.number, queue.topic);
  }
  return letter;
}

void Model::see_first_delivery(Letter& letter, Place place) {
  Parcel& parcel = *letter.parcel;
  if (letter.place) require(false, "letter {} is at {} and {}", letter.number, name_of(*letter.place), name_of(place));
  if ((parcel.states & kCommitted) == 0) {
    require(false, "letter {} is delivered, but parcel {} is {}", letter.number, parcel.number,
            describe(parcel.states));
  }
  require(queues[place.queue].owner == letter.topic, "letter {} is in the wrong topic", letter.number);
  require(world_.latest_clock() >= parcel.committed_at + letter.delay, "letter {} is delivered early", letter.number);
  letter.place = place;
  parcel.states = kCommitted;
  parcel.delivered = true;
  world_.count("messages delivered");
  if (letter.delay > 0ms) world_.count("delayed messages delivered");
  if (parcel.letters.size() > 1) world_.count("messages of bundles delivered");
  if (letter.order_key != 0) world_.count("ordered messages delivered");
}

void Model::committing(std::size_t group, Place place) {
  std::int64_t& committed = queues[place.queue].committed[group];
  committed = std::max(committed, place.offset);
}

void Model::resumes_at(std::size_t group, Place place) const {
  if (place.offset <= queues[place.queue].committed[group]) return;
  require(false, "{} is told to resume at {}, which it never committed", kGroups[group], name_of(place));
}

void Model::expect_repeat(std::size_t group, Letter& letter) {
  Letter::Share& share = letter.shares[group];
  ++share.repeats_asked;
  tentatively([&share] { ++share.repeats_promised; }, {});
}

void Model::sent_back(std::size_t group, Place place, bool found) {
  world_.trace("{} sends back letter {}: {}", kGroups[group], slot(place).letter->number, found);
  if (found) return expect_repeat(group, *slot(place).letter);
  require(!is_owed(group, place), "{} cannot be sent back, but is owed to {}", name_of(place), kGroups[group]);
}

void Model::discarded(Place place, bool found, bool replayed) {
  Slot& known = slot(place);
  world_.trace("dead letter {} is {}: {}", known.letter->number, replayed ? "replayed" : "deleted", found);
  require(found ? !known.discarded : known.maybe_discarded, "the dead letter at {} {}", name_of(place),
          found ? "has come back" : "is lost");
  if (!found) return;
  known.maybe_discarded = true;
  tentatively([this, place] { slot(place).discarded = true; }, {});
  if (!replayed) return;
  world_.count("dead letters replayed");
  expect_repeat(queues[place.queue].owner, *known.letter);
}

void Model::looked_up(const Letter& letter, bool found, bool was_in_queue) const {
  if (found) {
    world_.count("look-ups that found");
    require(letter.parcel->committed_at != kNever, "a look-up shows letter {}, which was never committed",
            letter.number);
    return;
  }
  for (std::size_t group = 0; was_in_queue && group < kLeasingGroup; ++group) {
    require(!is_owed(group, *letter.place), "a look-up misses letter {}, which is owed", letter.number);
  }
}

std::string Model::debt() const {
  for (const Letter& letter : letters) {
    const States states = letter.parcel->states & ~kUndecided;
    if (states == 0) return fmt::format("parcel {} was dropped while in doubt", letter.parcel->number);
    for (std::size_t group = 0; group < kGroups.size(); ++group) {
      const Letter::Share& share = letter.shares[group];
      if (states == kCommitted && wants(group, letter) && !share.received) {
        return fmt::format("letter {} of parcel {} never reached {}", letter.number, letter.parcel->number,
                           kGroups[group]);
      }
      if (share.repeats_seen < share.repeats_promised) {
        return fmt::format("letter {} was sent back by {}, and never came again", letter.number, kGroups[group]);
      }
    }
  }
  return {};
}

void Model::check_order() const {
  std::map<std::tuple<std::size_t, int, std::uint64_t, std::size_t>, const Letter*> as_stored;
  for (const Letter& letter : letters) {
    // An overturned rollback comes after those that followed it.
    if (letter.order_key == 0 || !letter.place || letter.parcel->ever_doubted) continue;
    as_stored[{letter.topic, letter.order_key, letter.parcel->position, letter.number}] = &letter;
  }
  const Letter* before = nullptr;
  for (const auto& [key, letter] : as_stored) {
    if (before != nullptr && before->topic == letter->topic && before->order_key == letter->order_key) {
      require(before->place->queue == letter->place->queue ? before->place->offset < letter->place->offset : resized,
              "letter {} does not follow letter {}, which has its order key", letter->number, before->number);
    }
    before = letter;
  }
}

void Model::check_against_database(const Parcel& parcel, bool committed_there, bool has_barrier) const {
  // Without a barrier, a local transaction that outlasts the doubt and then loses its COMMIT is beyond help.
  if (parcel.overruled || (committed_there && parcel.ever_doubted && !has_barrier)) return;
  require(parcel.delivered == committed_there, "parcel {} is {}committed in its database, but was {}delivered",
          parcel.number, committed_there ? "" : "not ", parcel.delivered ? "" : "not ");
}

}  // namespace escrow::simulator
