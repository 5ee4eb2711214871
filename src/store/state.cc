#include "store/state.h"

#include "store/record_codec.h"

namespace escrow::store {
namespace {

MessageId id_of(const Placed& at) { return MessageId(at.ref.position.value); }

}  // namespace

Result<std::unique_ptr<State>> State::open(Folder& index, OpenMode mode, log::Salt salt, std::size_t cache_pages) {
  const auto file = index.open(kPagesName, mode);
  ESCROW_TRY(file);
  return std::make_unique<State>(*file, index.path_of(kPagesName), static_cast<std::uint32_t>(salt.value), cache_pages);
}

Status State::replay(const log::Record& record, LogPosition segment) {
  return decode_any(record, [&](auto& decoded) {
    apply(decoded.fact, {record.ref(), segment, decoded.content ? &*decoded.content : nullptr});
  });
}

void State::spill() {
  if (!pages.wants_write()) return;
  PageBatch batch = pages.take_dirty();
  // On a full disk the pages stay in memory, so that the broker can still start and let consumers free space.
  pages.finish_write(batch, static_cast<bool>(pages.write(batch)));
}

void State::note_message(MessageId id, Timestamp time, const Placed& at) {
  const bool known = !newest_in_segment.empty() && newest_in_segment.rbegin()->first == at.segment;
  Timestamp& newest = known ? newest_in_segment.rbegin()->second : newest_in_segment[at.segment];
  newest = std::max(newest, time);
  if (id != id_of(at)) moved.add(id, at.ref.position);
  if (at.content == nullptr) return;
  for_each_key(at.content->properties, [&](std::string_view key) { keys.add(key_hash(key), at.ref.position); });
}

void State::note_failure(const Delivery& delivery, const Placed& at) {
  if (delivery.follows_failure()) keys.add(origin_hash(delivery.origin), at.ref.position);
}

MessageId State::apply(Published& fact, const Placed& at) {
  const MessageId id = resolve(fact, at.ref);
  Queue& queue = catalog.queue_to_change(fact.entry.delivery.key());
  // Only if a repair has lost the record that deleted the topic.
  if (id == id_of(at) && fact.offset < queue.end) catalog.restart_queue(fact.entry.delivery.key(), pages);
  queue.entries.set(pages, static_cast<std::uint64_t>(fact.offset), fact.entry, fact.entry.delivery.body);
  queue.end = std::max(queue.end, fact.offset + 1);
  queue.newest = std::max(queue.newest, fact.entry.time);
  if (fact.commit.txn) txns.apply(fact.commit, id, fact.entry.time);
  if (fact.fired) timers.remove(fact.fired);
  if (!fact.fired) note_failure(fact.entry.delivery, at);
  for (const std::uint32_t hash : fact.keys) keys.add(hash, at.ref.position);
  note_message(id, fact.entry.time, at);
  return id;
}

MessageId State::apply(Prepared& fact, const Placed& at) {
  const MessageId id = resolve(fact, at.ref);
  txns.apply(fact);
  note_message(id, fact.txn.stored_at, at);
  return id;
}

MessageId State::apply(Scheduled& fact, const Placed& at) {
  const MessageId id = resolve(fact, at.ref);
  if (fact.replaces) timers.remove(fact.replaces);
  timers.add(fact.timer, fact.time);
  note_failure(fact.timer.delivery, at);
  if (fact.commit.txn) txns.apply(fact.commit, id, fact.time);
  note_message(id, fact.time, at);
  return id;
}

MessageId State::apply(const TxnChanged& fact, const Placed& at) {
  txns.apply(fact, id_of(at));
  return id_of(at);
}

MessageId State::apply(const TimerCancelled& fact, const Placed& at) {
  timers.remove(fact.id);
  return id_of(at);
}

MessageId State::apply(const Discarded& fact, const Placed& at) {
  Queue& queue = catalog.queue_to_change(fact.queue);
  queue.end = std::max(queue.end, fact.offset + 1);
  if (fact.offset == queue.begin) {
    queue.advance_begin(fact.offset + 1);
  } else if (fact.offset > queue.begin) {
    const QueueEntry emptied{.id = fact.id, .time = fact.time};
    queue.entries.set(pages, static_cast<std::uint64_t>(fact.offset), emptied, FlatArray<QueueEntry>::kNothing);
    queue.discarded.insert(Id<Queue>(static_cast<std::uint64_t>(fact.offset)));
  }
  return id_of(at);
}

MessageId State::apply(const TopicConfig& fact, const Placed& at) {
  catalog.apply(fact, pages);
  return id_of(at);
}

MessageId State::apply(const Trimmed& fact, const Placed& at) {
  start = std::max(start, fact.start);
  for (const Trimmed::Bounds& bounds : fact.queues) {
    Queue& queue = catalog.queue_to_change(bounds.queue);
    queue.advance_begin(bounds.begin);
    queue.end = std::max(queue.end, bounds.end);
    queue.entries.free_below(pages, static_cast<std::uint64_t>(queue.begin));
  }
  txns.apply(fact);
  timers.skip_ids_below(fact.next_timer);
  keys.trim(start);
  moved.trim(start);
  newest_in_segment.erase(newest_in_segment.begin(), newest_in_segment.lower_bound(start));
  return id_of(at);
}

}  // namespace escrow::store
