#include "broker/lookup.h"

#include <set>

#include "base/properties.h"
#include "broker/key_walk.h"
#include "broker/limits.h"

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
  return has_key(message.content, query.key);
}

}  // namespace

bool has_key(const Content& content, std::string_view wanted) {
  bool found = false;
  store::for_each_key(content.properties, [&](std::string_view key) { found = found || key == wanted; });
  return found;
}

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
  KeyWalk walk{store::key_hash(query.key), kMaxCandidates};
  std::size_t next = 0;  // Among what the walk has found.
  std::set<MessageId> found;
  std::size_t bytes = limits::kSearchOverhead;
};

void Lookup::by_key(KeyQuery query, std::function<bool(const Message&)> each, std::function<void(Status)> done) {
  const auto search = std::make_shared<Search>(Search{std::move(query), std::move(each), std::move(done)});
  search_bytes_ += search->bytes;
  next_candidate(search);
}

void Lookup::finish(Search& search, const Status& status) {
  search_bytes_ -= search.bytes;
  search.done(status);
}

void Lookup::next_candidate(const std::shared_ptr<Search>& search) {
  if (search->found.size() >= search->query.max_messages) return finish(*search, {});
  if (search_bytes_ > limits::kSearchBytes) {
    return finish(*search,
                  fail(Fault::kUnavailable, "the limit of {} MiB for all look-ups by key is reached; try again",
                       limits::kSearchBytes / kMiB));
  }
  if (search->next == search->walk.found().size()) {
    search->next = 0;
    return search->walk.step(context_.store,
                             [this, search](bool more) { more ? next_candidate(search) : finish(*search, {}); });
  }

  const auto consider = [this, search](const Result<Message>& message) {
    if (!message && message.error().fault != Fault::kNotFound) return finish(*search, message.error());
    if (message && matches(search->query, *message) && search->found.insert(message->id).second) {
      if (!search->each(*message)) return finish(*search, {});
      search->bytes += message->delivery.body_size;
      search_bytes_ += message->delivery.body_size;
    }
    next_candidate(search);
  };
  const log::RecordRef candidate{.position = search->walk.found()[search->next++], .indexed = true};
  context_.store.log().read({&candidate, 1}, [this, consider](const Result<log::Log::Records>& read) {
    if (!read) return consider(read.error());
    follow(*store::parse_message(read->front()), consider);
  });
}

}  // namespace escrow::broker
