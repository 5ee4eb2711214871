#include "broker/lookup.h"

#include <set>

#include "base/properties.h"

namespace escrow::broker {
namespace {

constexpr std::size_t kMaxCandidates = 10'000;
constexpr QueueOffset kMaxFiredSearch = 100'000;

std::string_view describe(store::TxnState state) {
  switch (state) {
    case store::TxnState::kPending:
      return "is still pending";
    case store::TxnState::kHeld:
      return "waits for an earlier message with its order key";
    case store::TxnState::kRolledBack:
      return "was rolled back";
    default:
      return "has expired";
  }
}

bool matches(const KeyQuery& query, const Message& message) {
  if (message.delivery.cause == Cause::kParked) return false;
  if (message.topic != query.topic || message.stored_at < query.from || message.stored_at > query.to) return false;
  if (query.unique_key_only) return properties::find(message.content.properties, properties::kUniqueKey) == query.key;
  bool found = false;
  store::for_each_key(message.content.properties, [&](std::string_view key) { found = found || key == query.key; });
  return found;
}

}  // namespace

void Lookup::by_id(MessageId id, Found done, bool indexed) {
  auto on_read = [this, done = std::move(done)](const Result<store::MessageRecord>& record) {
    if (!record) return done(record.error());
    follow(*record, done);
  };
  context_.store.read_message(id, std::move(on_read), indexed);
}

void Lookup::follow(const store::MessageRecord& record, const Found& done) {
  if (record.type == store::Type::kPrepared) {
    const store::Txn txn = context_.store.txns().get(record.txn);
    if (txn.status.state == store::TxnState::kCommitted) return by_id(txn.outcome, done, true);
    if (txn.status.state == store::TxnState::kParked) {
      Delivery listed = txn.delivery;
      listed.cause = Cause::kParked;
      return load({listed, txn.half(), txn.stored_at}, -1, done);
    }
    return done(fail(Fault::kNotFound, "the message's transaction {}", describe(txn.status.state)));
  }
  if (record.type == store::Type::kScheduled) {
    if (!context_.store.timers().waiting().contains(record.timer.id)) return find_fired(record, done);
    if (record.id.value >= context_.store.log().settled().value) return done(fail(Fault::kNotFound, "not stored yet"));
    return load({record.delivery, record.id, record.time}, -1, done);
  }
  const store::Queue& queue = context_.catalog().queue(record.delivery.key());
  if (record.offset >= queue.begin && record.offset < queue.visible) {
    const store::QueueEntry entry = context_.store.entry(record.delivery.key(), record.offset);
    if (entry.id == record.id && entry.delivery.body) return load(entry, record.offset, done);
  }
  done(fail(Fault::kNotFound, "message {} is no longer in its queue", record.id.value));
}

// Firing a timer leaves no pointer behind, but its entry lies close after its due time.
std::optional<QueueOffset> Lookup::offset_of_fired(const store::Timer& timer) const {
  const QueueKey key = timer.delivery.key();
  const QueueOffset first = context_.store.first_at(key, timer.due);
  const QueueOffset end = std::min(context_.catalog().queue(key).visible, first + kMaxFiredSearch);
  for (QueueOffset offset = first; offset < end; ++offset) {
    if (context_.store.entry(key, offset).delivery.origin == timer.delivery.origin) return offset;
  }
  return {};
}

void Lookup::find_fired(const store::MessageRecord& timer, const Found& done) {
  if (const auto offset = offset_of_fired(timer.timer)) {
    return load(context_.store.entry(timer.delivery.key(), *offset), *offset, done);
  }
  done(fail(Fault::kNotFound, "the delayed message at offset {} was recalled or has expired", timer.id.value));
}

void Lookup::load(const store::QueueEntry& entry, QueueOffset offset, const Found& done) {
  const log::RecordRef body = entry.delivery.body_ref();
  context_.store.log().read({&body, 1}, [this, entry, offset, done, start = context_.store.start()](const auto& read) {
    if (!read && context_.store.start() != start) return by_id(entry.id, done);  // It may have been carried forward.
    if (!read) return done(read.error());
    done(Message{entry.id, entry.delivery, offset, entry.time,
                 context_.catalog().topic(entry.delivery.topic).config.name, store::content_of(read->front())});
  });
}

struct Lookup::Search {
  KeyQuery query;
  std::function<bool(const Message&)> each;
  std::function<void(Status)> done;
  LogPosition before;                // Zero before a pass through the index, and after it.
  std::optional<LogPosition> start;  // Of the log, when that pass began.
  std::vector<LogPosition> candidates;
  std::size_t next = 0;
  std::size_t examined = 0;
  std::set<MessageId> found;  // A message that was carried forward is indexed twice.
};

void Lookup::by_key(KeyQuery query, std::function<bool(const Message&)> each, std::function<void(Status)> done) {
  next_step(std::make_shared<Search>(Search{std::move(query), std::move(each), std::move(done)}));
}

void Lookup::next_step(const std::shared_ptr<Search>& search) {
  if (!search->before) {
    // A trim during a pass may have carried a message from ahead of it to behind it.
    if (std::exchange(search->start, context_.store.start()) == context_.store.start()) return search->done({});
    search->before = context_.store.log().appended();
  }
  const std::uint32_t hash = store::key_hash(search->query.key);
  const auto step = [this, search, hash] {
    search->candidates.clear();
    search->next = 0;
    search->before = context_.store.keys().step(hash, search->before, search->candidates);
    next_candidate(search);
  };
  // Posted even when warm, so that a long search lets other work in.
  store::ColdPages cold = context_.store.keys().cold(hash, search->before);
  if (cold.empty()) return context_.store.executors().core.post(step);
  context_.store.warm(std::move(cold), step);
}

void Lookup::next_candidate(const std::shared_ptr<Search>& search) {
  if (search->found.size() >= search->query.max_messages || search->examined == kMaxCandidates) return search->done({});
  if (search->next == search->candidates.size()) return next_step(search);
  ++search->examined;

  const auto consider = [this, search](const Result<Message>& message) {
    if (!message && message.error().fault != Fault::kNotFound) return search->done(message.error());
    if (message && matches(search->query, *message) && search->found.insert(message->id).second &&
        !search->each(*message)) {
      return search->done({});
    }
    next_candidate(search);
  };
  const log::RecordRef candidate{.position = search->candidates[search->next++], .indexed = true};
  context_.store.log().read({&candidate, 1}, [this, consider](const Result<log::Log::Records>& read) {
    if (!read) return consider(read.error());
    follow(*store::parse_message(read->front()), consider);
  });
}

}  // namespace escrow::broker
