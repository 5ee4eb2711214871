#include "broker/transactions.h"

#include "base/hash.h"
#include "base/logging.h"
#include "base/text.h"
#include "broker/names.h"

namespace escrow::broker {
namespace {

using store::Txn;
using store::TxnEvent;
using store::TxnState;

std::string_view name_of(Source source) {
  if (source == Source::kOperator) return "an operator";
  return source == Source::kCheck ? "a check" : "its sender";
}

bool may_be_retried(const Txn& txn) {
  return txn.fingerprint != 0 && txn.status.state == TxnState::kPending && !txn.status.sender_answered;
}

}  // namespace

Credentials Credentials::of(std::string_view group, std::string_view unique_key) {
  return {hash64(group), unique_key.empty() ? 0 : store::key_hash(unique_key) | 1U};
}

Transactions::Transactions(Context& context, Topics& topics, Producers& producers, Sequencer& sequencer,
                           Schedule& schedule)
    : context_(context),
      topics_(topics),
      producers_(producers),
      sequencer_(sequencer),
      schedule_(schedule),
      first_of_this_run_(context.store.txns().next_id()) {
  const store::TxnTable& txns = context.store.txns();
  std::vector<TxnId> bundled;
  for (TxnId id = txns.open().next_after({}); id; id = txns.open().next_after(id)) {
    const Txn txn = txns.get(id);
    if (may_be_retried(txn)) by_fingerprint_[txn.fingerprint] = id;
    sequencer_.track(id, txn);
    schedule_.restore(id, txn);
    if (txn.span != 0) bundled.push_back(id);
  }
  for (const TxnId id : bundled) recover_bundle(id);
}

// A crash may have cut the log between the records of one transaction. Those of its lead come first.
void Transactions::recover_bundle(TxnId id) {
  const Txn txn = context_.store.txns().get(id);
  if (!txn.status.undecided() || txn.status.awaits_operator()) return;
  if (!txn.follows) {
    // Then it was never acknowledged.
    if (followers_of(id, txn).size() < txn.span) finish_rollback(id, txn, TxnEvent::kAnsweredRollback, Source::kNone);
  } else if (const Txn lead = context_.store.txns().get(lead_of(id, txn)); lead.half() && !lead.status.undecided()) {
    follow(id, txn, lead.status);
  }
}

Transactions::Rows Transactions::followers_of(TxnId lead, const Txn& txn) const {
  Rows rows;
  for (std::uint64_t distance = 1; !txn.follows && distance <= txn.span; ++distance) {
    const TxnId id(lead.value + distance);
    if (const Txn row = context_.store.txns().get(id); lead_of(id, row) == lead) rows.emplace_back(id, row);
  }
  return rows;
}

void Transactions::follow(TxnId id, Txn txn, const store::TxnStatus& lead) {
  if (!txn.status.undecided()) return;
  if (lead.state != TxnState::kRolledBack) return publish_or_hold(id, txn, lead.source);
  txn.status = lead;
  record(id, txn, TxnEvent::kAnsweredRollback, lead.source);
  sequencer_.release(id, txn);
}

Transactions::Half Transactions::prepare(Txn txn, std::string_view group, const Directives& directives,
                                         const Content& content, std::span<const Follower> followers) {
  const Credentials credentials = Credentials::of(group, directives.unique_key);
  txn.group = credentials.group;
  txn.unique_key = credentials.unique_key;
  const TxnId id = context_.store.txns().next_id();

  if (!directives.unique_key.empty()) {
    txn.fingerprint = hash64(content.body, directives.digest ^ hash64(content.topic, txn.group));
    for (const Follower& next : followers) txn.fingerprint = hash64(next.content.body, next.digest ^ txn.fingerprint);
    txn.fingerprint |= 1U;
    if (const auto [known, added] = by_fingerprint_.try_emplace(txn.fingerprint, id); !added) {
      const Txn first = context_.store.txns().get(known->second);
      if (first.unique_key == txn.unique_key) return {known->second, first.half(), first.delivery.queue};
    }
  }

  if (const auto seconds = parse_integer<std::int32_t>(directives.immunity_seconds); seconds && *seconds >= 0) {
    txn.immunity_seconds = static_cast<std::uint32_t>(*seconds) + 1;
  }
  txn.delivery.cause = Cause::kCommitted;
  txn.stored_at = context_.now;
  txn.status.state = TxnState::kPending;
  txn.span = static_cast<std::uint16_t>(followers.size());
  const MessageId half = context_.store.append(store::Prepared{id, txn}, &content);
  sequencer_.track(id, txn);
  schedule_.add_new(id, txn);
  for (std::uint16_t distance = 0; const Follower& follower : followers) {
    store::Prepared next{TxnId(id.value + ++distance), follower.txn};
    next.txn.delivery.cause = Cause::kCommitted;
    next.txn.stored_at = txn.stored_at;
    next.txn.group = txn.group;
    next.txn.status = txn.status;
    next.txn.follows = true;
    next.txn.span = distance;
    context_.store.append(next, &follower.content);
    sequencer_.track(next.id, next.txn);
  }
  return {id, half, txn.delivery.queue};
}

MessageId Transactions::hold(Txn txn, const Content& content) {
  const TxnId id = context_.store.txns().next_id();
  txn.stored_at = context_.now;
  txn.status = {.changed_at = context_.now, .state = TxnState::kHeld, .source = Source::kSender};
  const MessageId message = context_.store.append(store::Prepared{id, txn}, &content);
  sequencer_.track(id, txn);
  return message;
}

Status Transactions::decide(const Verdict& verdict) {
  const TxnId id = verdict.txn;
  const Txn txn = context_.store.txns().get(id);
  if (verdict.source == Source::kCheck) producers_.free_slot(verdict.connection, verdict.credentials.group, id);
  if (verdict.half && (!txn.half() || txn.half() != verdict.half)) {
    return fail(Fault::kNotFound, "no transaction {} has its half at offset {}", id.value, verdict.half->value);
  }
  if (!txn.half()) return fail(Fault::kNotFound, "there is no transaction {}", id.value);
  if (txn.follows) return fail(Fault::kForbidden, "message {} is decided with the first of its transaction", id.value);
  if (verdict.caller.restricted()) {
    ESCROW_TRY(verdict.caller.may_publish(context_.catalog().topic(txn.delivery.topic).config.name));
    for (const auto& [_, row] : followers_of(id, txn)) {
      ESCROW_TRY(verdict.caller.may_publish(context_.catalog().topic(row.delivery.topic).config.name));
    }
  }
  if (txn.group != verdict.credentials.group) {
    return fail(Fault::kForbidden, "transaction {} belongs to another producer group", id.value);
  }
  if (txn.unique_key != 0 && txn.unique_key != verdict.credentials.unique_key) {
    return fail(Fault::kForbidden, "transaction {} is for a message with another id", id.value);
  }
  if (txn.status.awaits_operator()) {
    return fail(Fault::kConflict, "transaction {} awaits an operator, since a repair may have lost its verdict",
                id.value);
  }
  if (verdict.answer == Answer::kCommit) return commit(id, txn, verdict.source);
  if (verdict.answer == Answer::kRollback) return roll_back(id, txn, verdict.source, verdict.fenced);
  note_unknown(id, txn, verdict.source);
  return {};
}

Status Transactions::commit(TxnId id, Txn txn, Source source) {
  if (!txn.status.undecided() && txn.status.state != TxnState::kRolledBack) return {};
  Rows followers = followers_of(id, txn);
  if (txn.status.state == TxnState::kRolledBack) {
    const auto retained = [&](const Txn& row) { return row.delivery.body >= context_.store.start(); };
    const bool overturns = txn.status.inferred() && retained(txn) &&
                           followers.size() == (txn.follows ? 0U : txn.span) &&
                           std::ranges::all_of(followers, retained, &Rows::value_type::second);
    note_conflict(id, txn, TxnEvent::kAnsweredCommit, source,
                  overturns ? "COMMIT overturns the rollback that was inferred from a check"
                            : "COMMIT is ignored, because the rollback is final");
    if (!overturns) return fail(Fault::kConflict, "transaction {} is already rolled back", id.value);
    // Open again before the lead commits, so that after a crash they take whichever verdict the lead then has.
    for (auto& [follower, row] : followers) {
      row.status = {.state = TxnState::kPending};
      record(follower, row, TxnEvent::kResumed, source);
      sequencer_.track(follower, row);
    }
  }
  forget_fingerprint(id, txn);
  ++context_.counters.committed;
  publish_or_hold(id, txn, source);
  for (const auto& [follower, row] : followers)
    follow(follower, row, {.state = TxnState::kCommitted, .source = source});
  return {};
}

void Transactions::publish_or_hold(TxnId id, Txn txn, Source source) {
  if (sequencer_.try_commit(id, txn, source)) return;
  txn.status.state = TxnState::kHeld;
  txn.status.source = source;
  txn.status.changed_at = context_.now;
  record(id, txn, TxnEvent::kAnsweredCommit, source);
  sequencer_.track(id, txn);
}

Status Transactions::roll_back(TxnId id, Txn txn, Source source, bool fenced) {
  const bool is_inference = source == Source::kCheck && !fenced;
  if (txn.status.state == TxnState::kRolledBack) {
    if (txn.status.inferred() && !is_inference) {
      txn.status.source = source;  // What was inferred is now final.
      txn.status.fenced = source == Source::kCheck;
      record(id, txn, TxnEvent::kAnsweredRollback, source);
    }
    return {};
  }
  if (!txn.status.undecided()) {
    note_conflict(id, txn, TxnEvent::kAnsweredRollback, source, "ROLLBACK is ignored, because it is committed");
    return fail(Fault::kConflict, "transaction {} is already committed", id.value);
  }
  // "No row" may mean that the local transaction is still running, so a check's word alone must wait.
  const bool may_still_commit = txn.status.state == TxnState::kPending && context_.now < Schedule::doubt_ends(txn) &&
                                txn.status.checks < context_.config.max_checks;
  if (is_inference && may_still_commit) {
    if (!std::exchange(txn.status.doubted, true)) schedule_.add_next(id, txn);
    record(id, txn, TxnEvent::kAnsweredRollback, source);
  } else {
    txn.status.fenced = source == Source::kCheck && fenced;
    finish_rollback(id, txn, TxnEvent::kAnsweredRollback, source);
  }
  return {};
}

void Transactions::finish_rollback(TxnId id, Txn txn, TxnEvent event, Source source) {
  forget_fingerprint(id, txn);
  txn.status.state = TxnState::kRolledBack;
  txn.status.source = source;
  txn.status.changed_at = context_.now;
  record(id, txn, event, source);
  sequencer_.release(id, txn);
  ++context_.counters.rolled_back;
  for (const auto& [follower, row] : followers_of(id, txn)) follow(follower, row, txn.status);
}

void Transactions::note_unknown(TxnId id, Txn txn, Source source) {
  if (!txn.status.undecided()) return;
  if (source == Source::kSender) {
    if (txn.status.sender_answered) return;
    forget_fingerprint(id, txn);
    txn.status.sender_answered = true;
  }
  record(id, txn, TxnEvent::kAnsweredUnknown, source);
}

void Transactions::note_check(TxnId id, Txn txn, std::string_view who) {
  if (txn.status.checks < std::numeric_limits<std::uint16_t>::max()) ++txn.status.checks;
  txn.status.changed_at = context_.now;
  record(id, txn, TxnEvent::kAsked, Source::kNone, who);
  schedule_.add_next(id, txn);
  ++context_.counters.checks;
}

void Transactions::give_up(TxnId id, Txn txn) {
  if (txn.status.doubted) return finish_rollback(id, txn, TxnEvent::kGivenUp, Source::kCheck);
  const bool was_parked = txn.status.state == TxnState::kParked;
  if (!was_parked) {
    // First, so that a crash in between lists it twice and not never.
    Delivery listed = txn.delivery;
    listed.topic = topics_.find(names::kParkedTopic)->config.id;
    listed.queue = 0;
    listed.cause = Cause::kParked;
    topics_.publish({.entry = {.delivery = listed}});
  }
  forget_fingerprint(id, txn);
  txn.status.state = TxnState::kParked;
  txn.status.changed_at = context_.now;
  record(id, txn, TxnEvent::kParked, Source::kNone);
  schedule_.add_next(id, txn);
  if (was_parked) return;
  say::error("transaction {} on topic {} is parked: {} checks brought no verdict", TxnIdText(context_.store, id).view(),
             context_.catalog().topic(txn.delivery.topic).config.name, txn.status.checks);
}

void Transactions::resume(MessageId id, std::function<void(Status)> done) {
  context_.store.read_message(id, [this, done = std::move(done)](const Result<store::MessageRecord>& message) {
    if (!message) return done(message.error());
    if (message->delivery.cause == Cause::kParked) return resume(message->delivery.origin, done);
    Txn txn = context_.store.txns().get(message->txn);
    if (!txn.status.undecided()) return done(fail(Fault::kConflict, "the message is no undecided transaction"));
    restart_checks(message->txn, txn, {});
    done({});
  });
}

void Transactions::restart_checks(TxnId id, Txn txn, std::string_view who) {
  txn.status.state = TxnState::kPending;
  txn.status.source = Source::kNone;
  txn.status.checks = 0;
  txn.status.changed_at = context_.now;
  record(id, txn, TxnEvent::kResumed, Source::kOperator, who);
  schedule_.add_next(id, txn);
}

Result<bool> Transactions::intervene(TxnId id, Answer answer, std::string_view who) {
  Txn txn = context_.store.txns().get(id);
  if (!txn.half()) return fail(Fault::kNotFound, "there is no such transaction");
  // Its lead is missing only if a repair of the log has lost it, or if the rollback is past retention.
  if (const TxnId lead = lead_of(id, txn);
      lead != id && !txn.status.awaits_operator() && context_.store.txns().get(lead).half()) {
    return intervene(lead, answer, who);
  }
  if (txn.follows && !txn.status.undecided()) return fail(Fault::kConflict, "the transaction is already decided");
  if (answer == Answer::kUnknown) {
    if (txn.status.undecided()) restart_checks(id, txn, who);
    return txn.status.undecided();
  }
  const bool rolled_back = txn.status.state == TxnState::kRolledBack;
  const bool repeats =
      answer == Answer::kCommit ? !txn.status.undecided() && !rolled_back : rolled_back && !txn.status.inferred();
  if (repeats) return false;
  record(id, txn, TxnEvent::kOrdered, Source::kOperator, who);
  ESCROW_TRY(answer == Answer::kCommit ? commit(id, txn, Source::kOperator) : roll_back(id, txn, Source::kOperator));
  return true;
}

void Transactions::note_conflict(TxnId id, Txn& txn, TxnEvent event, Source source, std::string_view what) {
  txn.status.conflicted = true;
  record(id, txn, event, source);
  ++context_.counters.conflicts;
  say::error("conflict in transaction {} on topic {}, from {}: {}", TxnIdText(context_.store, id).view(),
             context_.catalog().topic(txn.delivery.topic).config.name, name_of(source), what);
}

void Transactions::record(TxnId id, Txn& txn, TxnEvent event, Source source, std::string_view who) {
  txn.last_event =
      context_.store.append(store::TxnChanged{id, txn.status, event, source, context_.now, txn.last_event, who});
}

void Transactions::forget_fingerprint(TxnId id, const Txn& txn) {
  const auto known = by_fingerprint_.find(txn.fingerprint);
  if (known != by_fingerprint_.end() && known->second == id) by_fingerprint_.erase(known);
}

}  // namespace escrow::broker
