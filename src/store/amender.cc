#include "store/amender.h"

#include "store/record_codec.h"
#include "store/restate.h"

namespace escrow::store {
namespace {

constexpr std::string_view kRepairer = "escrow store repair";
constexpr LogPosition kEverywhere{~std::uint64_t{0}};

template <class... T>
std::string encoded(const T&... values) {
  Buffer bytes;
  Encoder{bytes}(values...);
  return std::string(bytes.view());
}

std::string_view remark_on_lost_half(TxnState state) {
  if (state == TxnState::kUnknown) return "no record tells its verdict";
  if (state == TxnState::kRolledBack) return "it was rolled back";
  if (state == TxnState::kCommitted) return "it was committed";
  return state == TxnState::kHeld ? "it was committed, and not yet delivered" : "it was undecided";
}

}  // namespace

Amender::Amender(RepairPlan& plan, Evidence evidence, State& salvaged, State& known, Timestamp now)
    : plan_(plan),
      evidence_(std::move(evidence)),
      salvaged_(salvaged),
      known_(known),
      now_(now),
      start_(std::max(known.start, plan.salvage.survey.segments.front())),
      blind_until_(evidence_.lost.end() > plan.indexed ? evidence_.lost.end() : LogPosition()) {}

void Amender::run() {
  list_bytes();
  if (plan_.findings.empty()) return;
  define_topics();
  compare_catalogs();
  restate_catalog(known_, [&](const auto& fact) { append(fact); });
  settle_transactions();
  settle_timers();
  if (known_.start < start_ && !plan_.indexed) list_ids_before_start();

  Trimmed trimmed{start_, known_.txns.next_id(), known_.timers.next_id()};
  if (const auto& traces = evidence_.txns_without_half; !traces.empty()) {
    trimmed.next_txn = std::max(trimmed.next_txn, TxnId(traces.rbegin()->first.value + 1));
  }
  for (const Topic& topic : known_.catalog.topics()) {
    if (topic.config.deleted) continue;
    for (const QueueKey key : topic.keys()) trimmed.queues.push_back(settle_queue(key));
  }
  append(trimmed);
}

void Amender::list_bytes() {
  if (const LogPosition missing = known_.start; missing < start_) {
    evidence_.lost.add(missing, start_);
    report({Subject::kBytes, Fate::kLost, log::segment_name(missing), 0, 0, start_.value - missing.value - 1,
            "the log starts later than its records say"});
  }
  for (const log::Hole& hole : plan_.salvage.holes) {
    const std::string_view remark = hole.harmless              ? "they held no record of the broker's"
                                    : hole.end > plan_.indexed ? "no index tells what they held"
                                                               : "the old indexes tell what they held";
    report({Subject::kBytes, hole.harmless ? Fate::kRestored : Fate::kLost, log::segment_name(hole.segment), 0,
            hole.begin.value - hole.segment.value, hole.end.value - hole.segment.value - 1, remark});
  }
}

// Without an index nothing tells what the missing oldest segments held, only which ids had been handed out by then.
void Amender::list_ids_before_start() {
  constexpr std::string_view kRemark = "those that were still open; no record tells which";
  const auto& traces = evidence_.txns_without_half;
  const TxnId end = evidence_.first_txn ? evidence_.first_txn : known_.txns.next_id();
  for (TxnId id(1); id < end;) {
    const auto trace = traces.lower_bound(id);
    const TxnId told = std::min({end, known_.txns.first_from(id), trace == traces.end() ? end : trace->first});
    if (id < told) report({Subject::kTransactions, Fate::kLost, {}, 0, id.value, told.value - 1, kRemark});
    id = TxnId(told.value + 1);
  }
  const TimerId timer = evidence_.first_timer ? evidence_.first_timer : known_.timers.next_id();
  if (timer.value > 1) report({Subject::kTimers, Fate::kLost, {}, 0, 1, timer.value - 1, kRemark});
}

// Gives a definition to each topic that some record names by its id alone.
void Amender::define_topics() {
  Catalog& catalog = known_.catalog;
  std::set<TopicId> awaited;
  const auto await = [&](const Delivery& delivery) {
    catalog.queue_to_change(delivery.key());
    awaited.insert(delivery.topic);
  };
  for (const auto& [name, group] : catalog.groups()) {
    for (const auto& [key, offset] : group.offsets) catalog.queue_to_change(key);
    for (const auto& [key, holder] : group.locks) catalog.queue_to_change(key);
    for (const auto& [key, window] : group.windows) {
      for (const auto& [offset, lease] : window.leases) {
        if (lease.topic) catalog.queue_to_change({lease.topic});
      }
    }
  }
  for (const auto& [id, name] : evidence_.topic_names) catalog.queue_to_change({id});
  known_.txns.visit_open_before(kEverywhere, [&](TxnId /*id*/, const Txn& txn) { await(txn.delivery); });
  known_.timers.visit_waiting_before(kEverywhere, [&](const Timer& timer) { await(timer.delivery); });

  for (TopicId id(1); id < catalog.next_topic_id(); ++id.value) {
    const Topic& topic = catalog.topic(id);
    if (topic.config.id) continue;
    const auto count = static_cast<std::uint16_t>(std::max<std::size_t>(topic.queues.size(), 1));
    TopicConfig config{.id = id, .read_queues = count, .write_queues = count};
    const auto named = evidence_.topic_names.find(id);
    const bool has_name = named != evidence_.topic_names.end() && !named->second.empty();
    const bool is_free = has_name && catalog.topic(named->second) == nullptr;
    config.name = is_free ? named->second : fmt::format("recovered-{}", id.value);
    config.subscribed = std::ranges::any_of(
        catalog.groups(), [&](const auto& group) { return group.second.subscriptions.contains(config.name); });
    const bool used = awaited.contains(id) || std::ranges::any_of(topic.queues, &Queue::end);
    config.deleted = !has_name && (!used || named != evidence_.topic_names.end());
    catalog.apply(config, known_.pages);
    report({Subject::kTopic, Fate::kLost, config.deleted ? std::string() : config.name, 0, id.value, id.value,
            config.deleted ? "its definition; it held nothing that is owed"
            : is_free      ? "its definition; it is made again from its messages"
                           : "its definition and its name; its messages are kept under this one"});
  }
}

// What `restate_catalog` cannot take back is deleted first.
void Amender::compare_catalogs() {
  if (&known_ == &salvaged_) return;
  const Catalog& salvaged = salvaged_.catalog;
  for (const Topic& topic : known_.catalog.topics()) {
    const TopicId id = topic.config.id;
    const Topic* old = id < salvaged.next_topic_id() ? &salvaged.topic(id) : nullptr;
    for (std::size_t i = 0; old != nullptr && i < old->queues.size(); ++i) {
      const bool ahead = i >= topic.queues.size() || old->queues[i].end > topic.queues[i].end ||
                         old->queues[i].begin > topic.queues[i].begin;
      if (ahead) restarted_.insert(id);
    }
    if (restarted_.contains(id)) append(TopicConfig{.id = id, .name = topic.config.name, .deleted = true});
    if (old == nullptr || restarted_.contains(id) || encoded(old->config) != encoded(topic.config)) {
      report({Subject::kTopic, Fate::kRestored, topic.config.name, 0, id.value, id.value, "its definition"});
    }
  }
  for (const auto& [name, old] : salvaged.groups()) {
    const Group* group = known_.catalog.group(name);
    append(GroupConfig{.name = name, .deleted = true});
    if (group == nullptr) report({Subject::kGroup, Fate::kRestored, name, 0, 0, 0, "its deletion"});
  }
  // A checkpoint is ahead of the log in offsets, so those would differ without any damage.
  for (const auto& [name, group] : known_.catalog.groups()) {
    const Group old = salvaged.group(name) != nullptr ? *salvaged.group(name) : Group{.config = {.name = name}};
    if (encoded(old.config, old.subscriptions) != encoded(group.config, group.subscriptions)) {
      report({Subject::kGroup, Fate::kRestored, name, 0, 0, 0, "its definition or subscriptions"});
    }
  }
}

void Amender::settle_transactions() {
  const TxnTable& txns = known_.txns;
  for (TxnId id = txns.first_from(TxnId(1)); id < txns.next_id(); id = txns.first_from(TxnId(id.value + 1))) {
    settle_transaction(id, txns.get(id));
  }
  for (const auto& [id, trace] : evidence_.txns_without_half) {
    if (!trace.is_loss() || txns.get(id).half()) continue;
    report({Subject::kTransactions, Fate::kLost, {}, 0, id.value, id.value, remark_on_lost_half(trace.state)});
  }
}

void Amender::settle_transaction(TxnId id, const Txn& txn) {
  const Txn old = salvaged_.txns.get(id);
  const auto tell = [&](Fate fate, std::string_view remark) {
    const bool named = txn.delivery.topic < known_.catalog.next_topic_id();
    report({Subject::kTransactions, fate, named ? name_of(txn.delivery.topic) : "", 0, id.value, id.value, remark});
  };
  if (!readable(txn.delivery) || !old.half()) {
    if (txn.status.open() || evidence_.lost.contains(txn.delivery.body)) {
      tell(Fate::kLost, remark_on_lost_half(txn.status.state));
    }
    if (old.status.open()) {
      change(id, old, {.changed_at = now_, .state = TxnState::kRolledBack, .source = Source::kOperator},
             TxnEvent::kAnsweredRollback);
    }
    return;
  }
  if (const std::string_view reason = reason_to_park(id, txn); !reason.empty()) {
    // Nobody can give a verdict on a plain message that waits for its order key.
    if (txn.delivery.cause != Cause::kCommitted) return tell(Fate::kInDoubt, "an ordered message; it may come twice");
    change(id, old, {.changed_at = now_, .state = TxnState::kParked, .source = Source::kOperator}, TxnEvent::kParked);
    return tell(Fate::kParked, reason);
  }
  if (encoded(old.status) == encoded(txn.status)) return;
  const TxnState state = txn.status.state;
  change(id, old, txn.status,
         state == TxnState::kRolledBack ? TxnEvent::kAnsweredRollback
         : state == TxnState::kParked   ? TxnEvent::kParked
         : state == TxnState::kPending  ? TxnEvent::kAnsweredUnknown
                                        : TxnEvent::kAnsweredCommit);
  if (state == old.status.state) return;
  if (state == TxnState::kCommitted) commits_[txn.half()] = {id, txn.status.source, old.last_event};
  tell(Fate::kRestored, txn.status.undecided() ? "its state" : "its verdict");
}

bool Amender::may_have_lost_verdict(const Txn& txn) const {
  return std::max(txn.last_event.value, txn.delivery.body.value) < blind_until_.value;
}

// Empty if it can go on by itself. Asking its producer is no way out: COMMIT would deliver it a second time, or
// against an operator's ROLLBACK.
std::string_view Amender::reason_to_park(TxnId id, const Txn& txn) const {
  if (txn.status.awaits_operator()) return {};
  if (!txn.status.open()) {
    // An index page can be newer than the checkpoint, and then tell of a verdict but not of its queue entry.
    const LogPosition outcome(txn.outcome.value);
    const bool unaccounted = outcome >= plan_.indexed && evidence_.lost.contains(outcome);
    return unaccounted && salvaged_.txns.get(id).status.open() ? "it was committed, and may have been delivered" : "";
  }
  const auto row = [&](std::uint64_t number) { return known_.txns.get(TxnId(number)); };
  if (txn.status.undecided() && txn.follows) {
    const Txn lead = row(id.value - txn.span);
    if (!readable(lead.delivery)) return "the first message of its transaction is lost";
    if (lead.status.undecided() || (lead.status.state == TxnState::kRolledBack && !lead.status.inferred())) return {};
  } else if (txn.status.undecided()) {
    for (std::uint64_t follower = id.value + 1; follower <= id.value + txn.span; ++follower) {
      if (!readable(row(follower).delivery)) return "other messages of its transaction are lost";
    }
  }
  if (!may_have_lost_verdict(txn)) return {};
  return txn.status.undecided() ? "its verdict may be lost, and it may have been delivered"
                                : "it was committed, and may have been delivered";
}

void Amender::change(TxnId id, const Txn& txn, TxnStatus status, TxnEvent event) {
  append(TxnChanged{id, status, event, status.source, now_, txn.last_event, kRepairer});
}

Commit Amender::take_commit(const Delivery& delivery) {
  if (delivery.cause != Cause::kCommitted) return {};
  const auto found = commits_.extract(delivery.origin);
  return found ? found.mapped() : Commit();
}

void Amender::settle_timers() {
  std::map<TimerId, Timer> timers;
  known_.timers.visit_waiting_before(kEverywhere, [&](const Timer& timer) { timers.emplace(timer.id, timer); });
  const IdSet<TimerId>& waiting = salvaged_.timers.waiting();
  for (TimerId id = waiting.next_after({}); id; id = waiting.next_after(id)) {
    const auto timer = timers.find(id);
    if (timer == timers.end() || !readable(timer->second.delivery)) append(TimerCancelled{id});
  }
  for (const auto& [id, timer] : timers) {
    const auto tell = [&, &timer = timer](Fate fate, std::string_view remark) {
      report({Subject::kTimers, fate, name_of(timer.delivery.topic), 0, timer.id.value, timer.id.value, remark});
    };
    if (!readable(timer.delivery)) {
      tell(Fate::kLost, "a delayed message or a retry");
      continue;
    }
    if (!waiting.contains(id)) {
      append(Scheduled{.timer = timer, .time = now_, .commit = take_commit(timer.delivery)});
      tell(Fate::kRestored, "a delayed message or a retry");
    }
    if (!blind_until_ || (evidence_.first_timer_after_loss && id >= evidence_.first_timer_after_loss)) continue;
    if (timer.due <= std::min(now_, evidence_.first_time_after_loss)) {
      tell(Fate::kInDoubt, "it was due, and may be delivered a second time");
    } else if (timer.delivery.cause == Cause::kSent) {
      tell(Fate::kInDoubt, "it will be delivered, even if it was recalled");
    }
  }
  const IdSet<TimerId>& skipped = evidence_.timers_without_record;
  for (TimerId id = skipped.next_after({}); id && blind_until_; id = skipped.next_after(id)) {
    if (!timers.contains(id)) report({Subject::kTimers, Fate::kLost, {}, 0, id.value, id.value, "its record"});
  }
}

// A group may have come further than any surviving entry. Those offsets must not be used again.
QueueOffset Amender::end_of(QueueKey key) const {
  QueueOffset end = known_.catalog.queue(key).end;
  for (const auto& [name, group] : known_.catalog.groups()) {
    if (const auto offset = group.offsets.find(key); offset != group.offsets.end()) end = std::max(end, offset->second);
    if (const Window* window = group.window(key)) end = std::max(end, window->next);
  }
  return end;
}

bool Amender::is_unconsumed(QueueKey key, QueueOffset offset) const {
  return std::ranges::any_of(known_.catalog.groups(), [&](const auto& group) {
    return group.second.subscriptions.contains(name_of(key.topic)) && !group.second.has_consumed(key, offset);
  });
}

QueueEntry Amender::salvaged_entry(QueueKey key, QueueOffset offset) const {
  if (restarted_.contains(key.topic)) return {};
  return salvaged_.catalog.queue_to_change(key).entries.get(salvaged_.pages, static_cast<std::uint64_t>(offset));
}

// Leaves no offset without an entry, since searches need their ids and times in order.
Trimmed::Bounds Amender::settle_queue(QueueKey key) {
  const Queue& queue = known_.catalog.queue(key);
  const auto tell = [&](Fate fate, QueueOffset first, QueueOffset last, std::string_view remark = {}) {
    report({Subject::kMessages, fate, name_of(key.topic), key.queue, static_cast<std::uint64_t>(first),
            static_cast<std::uint64_t>(last), remark});
  };
  Trimmed::Bounds bounds{key, queue.begin, end_of(key)};
  const auto first_entry = queue.entries.find_set(known_.pages, static_cast<std::uint64_t>(queue.begin),
                                                  [](const QueueEntry& entry) { return static_cast<bool>(entry.id); });
  bounds.begin = std::min(first_entry ? static_cast<QueueOffset>(*first_entry) : bounds.end, bounds.end);
  if (bounds.begin > queue.begin) tell(Fate::kLost, queue.begin, bounds.begin - 1);

  QueueEntry previous;
  for (QueueOffset offset = bounds.begin; offset < bounds.end; ++offset) {
    const auto index = static_cast<std::uint64_t>(offset);
    const QueueEntry entry = offset < queue.end ? queue.entries.get(known_.pages, index) : QueueEntry();
    if (entry.id) previous = entry;
    if (queue.discarded.contains(Id<Queue>(index))) continue;
    const QueueEntry old = salvaged_entry(key, offset);
    const LogPosition body = entry.delivery.body;
    if (readable(entry.delivery)) {
      if (encoded(old) == encoded(entry)) continue;
      append(Published{.entry = entry, .offset = offset, .commit = take_commit(entry.delivery)});
      tell(Fate::kRestored, offset, offset);
    } else if (!body || body >= start_ || evidence_.lost.contains(body)) {
      append(Discarded{key, offset, previous.id, previous.time});
      tell(Fate::kLost, offset, offset);
    } else {
      if (!old.id) append(Discarded{key, offset, entry.id, entry.time});
      if (blind_until_ && is_unconsumed(key, offset)) tell(Fate::kLost, offset, offset);
    }
  }
  return bounds;
}

bool Amender::readable(const Delivery& delivery) const {
  const LogPosition body = delivery.body;
  return body && body >= start_ && body < plan_.salvage.end && !evidence_.lost.contains(body) &&
         !evidence_.gaps.contains(body);
}

template <class Fact>
void Amender::append(const Fact& fact) {
  plan_.amendments.push_back({static_cast<log::RecordType>(Fact::kType), encoded(fact)});
}

void Amender::report(Finding finding) {
  if (!plan_.findings.empty()) {
    Finding& last = plan_.findings.back();
    const auto kind = [](const Finding& of) { return std::tie(of.subject, of.fate, of.name, of.queue, of.remark); };
    if (kind(last) == kind(finding) && last.last + 1 == finding.first) {
      last.last = finding.last;
      return;
    }
  }
  plan_.findings.push_back(std::move(finding));
}

}  // namespace escrow::store
