#include "store/store.h"

#include "base/logging.h"
#include "store/checkpoint.h"
#include "store/record_codec.h"
#include "store/restate.h"

namespace escrow::store {
namespace {

constexpr Millis kTendingInterval{500};
constexpr Millis kOffsetsInterval{1000};

}  // namespace

std::uint32_t identity_of(log::Salt salt) {
  return static_cast<std::uint32_t>(hash64({reinterpret_cast<const char*>(&salt), sizeof salt}));
}

Store::Store(Folders folders, Executors executors, const Options& options, std::unique_ptr<State> state,
             log::Recovered recovered)
    : folders_(folders),
      executors_(executors),
      options_(options),
      salt_(recovered.survey.salt),
      identity_(identity_of(salt_)),
      state_(std::move(state)),
      log_(std::make_unique<log::Log>(folders.log, executors, options.log, std::move(recovered))),
      last_record_(log_->appended()) {}

template <class Fact>
MessageId Store::append(Fact fact, const Content* content) {
  if constexpr (std::is_same_v<Fact, GroupConfig> || std::is_same_v<Fact, TopicConfig>) {
    if (fact.deleted) log_offsets();
  }
  head_.clear();
  encode_head(head_, fact, content);
  const auto type = static_cast<log::RecordType>(Fact::kType);
  const log::Record record = content == nullptr
                                 ? log_->append(type, {head_.view()})
                                 : log_->append(type, {head_.view(), content->properties, content->body});
  last_record_ = record.end();
  if constexpr (std::is_same_v<Fact, Published>) {
    if (!fact.entry.id) hidden_.push_back({record.end(), fact.entry.delivery.key()});
  } else if constexpr (std::is_same_v<Fact, TopicConfig>) {
    if (fact.deleted) std::erase_if(hidden_, [&](const Hidden& hidden) { return hidden.queue.topic == fact.id; });
  }
  return state_->apply(fact, {record.ref(), log_->segments().back(), content});
}

template MessageId Store::append(Published, const Content*);
template MessageId Store::append(Prepared, const Content*);
template MessageId Store::append(Scheduled, const Content*);
template MessageId Store::append(TxnChanged, const Content*);
template MessageId Store::append(TimerCancelled, const Content*);
template MessageId Store::append(Discarded, const Content*);
template MessageId Store::append(TopicConfig, const Content*);
template MessageId Store::append(GroupConfig, const Content*);
template MessageId Store::append(Subscription, const Content*);
template MessageId Store::append(MembersSet, const Content*);
template MessageId Store::append(LocksSet, const Content*);
template MessageId Store::append(LeasesSet, const Content*);

Status Store::copy(std::string_view records) {
  const LogPosition old_start = start();
  Status copied = log_->copy(records, [this](const log::Record& record) {
    last_record_ = record.end();
    return state_->replay(record, log_->segments().back());
  });
  checkpoint_wanted_ |= start() != old_start;
  return copied;
}

void Store::set_offset(std::string_view group, QueueKey queue, QueueOffset offset) {
  const auto [found, added] = state_->catalog.group_to_change(group).offsets.try_emplace(queue, offset);
  if (!added && std::exchange(found->second, offset) == offset) return;
  auto unlogged = unlogged_offsets_.find(group);
  if (unlogged == unlogged_offsets_.end()) unlogged = unlogged_offsets_.try_emplace(std::string(group)).first;
  unlogged->second.insert(queue);
}

void Store::log_offsets() {
  for (const auto& [name, queues] : std::exchange(unlogged_offsets_, {})) {
    OffsetsSet record{name};
    for (const QueueKey queue : queues) record.offsets.emplace_back(queue, catalog().group(name)->offsets.at(queue));
    append(std::move(record));
  }
}

void Store::trim(LogPosition start, std::vector<Trimmed::Bounds> queues) {
  restate_catalog(*state_, [&](auto fact) { append(std::move(fact)); });
  append(Trimmed{start, txns().next_id(), timers().next_id(), std::move(queues)});
  checkpoint_wanted_ = true;
}

QueueEntry Store::entry(QueueKey queue, QueueOffset offset) {
  return catalog().queue(queue).entries.get(state_->pages, static_cast<std::uint64_t>(offset));
}

ColdPages Store::cold_entries(QueueKey queue, QueueOffset begin, QueueOffset end) {
  ColdPages cold;
  catalog().queue(queue).entries.find_cold(state_->pages, static_cast<std::uint64_t>(begin),
                                           static_cast<std::uint64_t>(end), cold);
  return cold;
}

QueueOffset Store::first_at(QueueKey queue, Timestamp time) {
  const Queue& bounds = catalog().queue(queue);
  return first_not(bounds.begin, bounds.visible, [&](QueueOffset offset) { return entry(queue, offset).time < time; });
}

void Store::visit_entries_before(QueueKey queue, QueueOffset begin, LogPosition position,
                                 absl::FunctionRef<void(QueueOffset, const QueueEntry&)> visit) {
  Queue& entries = state_->catalog.queue_to_change(queue);
  if (begin >= entries.end) return;
  entries.entries.visit_older(state_->pages, static_cast<std::uint64_t>(begin), static_cast<std::uint64_t>(entries.end),
                              position, [&](std::uint64_t index, const QueueEntry& entry) {
                                const LogPosition body = entry.delivery.body;
                                if (!body || body < start()) return FlatArray<QueueEntry>::kNothing;
                                if (body < position) visit(static_cast<QueueOffset>(index), entry);
                                return body;
                              });
}

void Store::warm(ColdPages pages, Task then) {
  executors_.readers.post([this, pages = std::move(pages), then = std::move(then)]() mutable {
    state_->pages.warm(pages);
    executors_.core.post(std::move(then));
  });
}

void Store::read_message(MessageId id, std::function<void(Result<MessageRecord>)> done, bool indexed) {
  // A copy comes first: the original may still be there, but point to a body that is not.
  const LogPosition moved = state_->moved.find(id);
  const log::RecordRef ref{.position = moved ? moved : LogPosition(id.value), .indexed = indexed || moved};
  log_->read({&ref, 1}, [this, id, ref, done = std::move(done)](const Result<log::Log::Records>& read) mutable {
    if (!read && read.error().fault != Fault::kNotFound) return done(read.error());
    if (state_->moved.find(id) > ref.position) return read_message(id, std::move(done), true);
    const auto message = read ? parse_message(read->front()) : std::nullopt;
    if (!message || message->id != id || message->delivery.body < start()) {
      return done(fail(Fault::kNotFound, "no message is stored at offset {}", id.value));
    }
    done(*message);
  });
}

Timestamp Store::newest_in_segment(LogPosition base) const {
  const auto found = state_->newest_in_segment.find(base);
  return found == state_->newest_in_segment.end() ? Timestamp() : found->second;
}

std::uint64_t Store::bytes_used() const { return log_->appended().value - log_->start().value + state_->pages.size(); }

std::uint64_t Store::backlog() const {
  const std::size_t dirty = state_->pages.dirty_pages();
  const std::size_t usual = 2 * std::max(options_.cache_pages, Options().cache_pages);
  return log_->appended().value - log_->settled().value + (dirty - std::min(dirty, usual)) * kPageSize;
}

const std::vector<QueueKey>& Store::reveal() {
  revealed_.clear();
  for (; !hidden_.empty() && hidden_.front().until <= log_->settled(); hidden_.pop_front()) {
    const QueueKey key = hidden_.front().queue;
    Queue& queue = state_->catalog.queue_to_change(key);
    ++queue.visible;
    if (!std::exchange(queue.growing, true)) revealed_.push_back(key);
  }
  for (const QueueKey key : revealed_) state_->catalog.queue_to_change(key).growing = false;
  return revealed_;
}

void Store::flush(Timestamp now) {
  // The second test is for a clock that was set back.
  if (now >= next_tending_ || next_tending_ > now + kTendingInterval) {
    next_tending_ = now + kTendingInterval;
    if (now >= next_offsets_ || next_offsets_ > now + kOffsetsInterval) {
      next_offsets_ = now + kOffsetsInterval;
      log_offsets();
    }
    log_->tend();
    backing_off_ = false;
    checkpoint_wanted_ |= last_record_ > checkpointed_ && abs(now - checkpointed_at_) >= options_.checkpoint_interval;
  }
  log_->flush();
  if (!write_back_ && !backing_off_) prepare_write_back(now);
  if (write_back_ && !write_back_->begun && log_->secured() >= write_back_->position) begin_write_back();
}

void Store::close() {
  log_offsets();
  closing_ = checkpoint_wanted_ = true;
  backing_off_ = false;
}

void Store::prepare_write_back(Timestamp now) {
  checkpoint_wanted_ |= log_->appended().value - checkpointed_.value >= options_.checkpoint_bytes;
  if (!checkpoint_wanted_ && !state_->pages.wants_write()) return;
  // An offset that only a checkpoint held would never reach the other replicas.
  if (checkpoint_wanted_) log_offsets();
  log_->flush_and_sync();
  write_back_ = {.position = log_->appended(), .pages = state_->pages.take_dirty(), .start = start()};
  if (!std::exchange(checkpoint_wanted_, false)) return;
  state_->pages.begin_checkpoint();
  write_back_->checkpoint = encode_checkpoint(*state_, salt_, log_->appended());
  checkpointed_ = log_->appended();
  checkpointed_at_ = now;
}

void Store::begin_write_back() {
  write_back_->begun = true;
  executors_.offload(
      executors_.background,
      [this, job = &*write_back_]() -> Status {
        ESCROW_TRY(state_->pages.write(job->pages));
        return job->checkpoint ? write_checkpoint(folders_.index, job->checkpoint->view()) : Status();
      },
      [this](const Status& written) { finish_write_back(written); });
}

void Store::finish_write_back(const Status& written) {
  state_->pages.finish_write(write_back_->pages, static_cast<bool>(written));
  if (!written) {
    say::warning("cannot save the indexes, so the next start will take longer: {}", written.error().message);
    backing_off_ = !closing_;
  }
  if (write_back_->checkpoint) {
    if (written) state_->pages.finish_checkpoint();
    // Even after a failure, which a full disk would cause: the log alone is enough to recover from.
    if (write_back_->start > log_->start()) log_->delete_before(write_back_->start);
  }
  write_back_.reset();
  if (closing_) log_->tend();
}

}  // namespace escrow::store
