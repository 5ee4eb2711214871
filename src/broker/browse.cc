#include "broker/browse.h"

#include <queue>

namespace escrow::broker {
namespace {

using Kind = TxnQuery::Kind;

constexpr std::size_t kRowsPerTurn = 4096;
constexpr std::size_t kEntriesPerPage = 50'000;

TxnId next_row(const store::TxnTable& txns, Kind kind, TxnId last) {
  const TxnId above = last ? std::min(last, txns.next_id()) : txns.next_id();
  switch (kind) {
    case Kind::kOpen:
      return txns.open().next_after(last);
    case Kind::kPending:
      return txns.next_pending_after(last);
    case Kind::kParked:
      return txns.parked().next_after(last);
    case Kind::kHeld:
      return txns.held().next_after(last);
    case Kind::kConflicted:
      return txns.conflicted().previous_before(above);
    default:
      return above > txns.first_retained() ? TxnId(above.value - 1) : txns.open().previous_before(above);
  }
}

}  // namespace

bool TxnQuery::matches(const store::Txn& txn) const {
  using store::TxnState;
  // A plain message that waited for its order key has a row too.
  if (txn.delivery.cause != Cause::kCommitted) return false;
  if ((topic && txn.delivery.topic != *topic) || (group && txn.group != *group)) return false;
  switch (kind) {
    case Kind::kOpen:
      return txn.status.open();
    case Kind::kPending:
      return txn.status.state == TxnState::kPending;
    case Kind::kParked:
      return txn.status.state == TxnState::kParked;
    case Kind::kHeld:
      return txn.status.state == TxnState::kHeld;
    case Kind::kCommitted:
      return txn.status.state == TxnState::kCommitted;
    case Kind::kRolledBack:
      return txn.status.state == TxnState::kRolledBack;
    case Kind::kConflicted:
      return txn.status.conflicted;
    default:
      return true;
  }
}

store::ColdPages walk_transactions(Context& context, const TxnQuery& query, std::size_t limit, TxnWalk& walk) {
  const store::TxnTable& txns = context.store.txns();
  for (std::size_t rows = 0; rows < kRowsPerTurn; ++rows) {
    const TxnId id = next_row(txns, query.kind, walk.last);
    walk.finished = !id;
    if (walk.finished || walk.found.size() == limit) break;
    // The first row of a turn is the one that the turn before had read in.
    if (store::ColdPages cold = txns.cold(id); !cold.empty() && rows > 0) return cold;
    if (const store::Txn txn = txns.get(id); query.matches(txn)) walk.found.emplace_back(id, txn);
    walk.last = id;
    ++walk.examined;
  }
  return {};
}

MessagePage merge_queues(Context& context, const std::vector<QueueKey>& queues, MessageId from, bool newest_first,
                         std::size_t limit) {
  struct Head {
    QueueKey queue;
    Position at;
  };
  const auto comes_later = [&](const Head& a, const Head& b) {
    return (a.at.entry.id < b.at.entry.id) == newest_first;
  };
  std::priority_queue<Head, std::vector<Head>, decltype(comes_later)> heads(comes_later);
  const auto add = [&](QueueKey key, QueueOffset offset) {
    const store::Queue& queue = context.catalog().queue(key);
    if (offset >= queue.begin && offset < queue.visible) heads.push({key, {context.store.entry(key, offset), offset}});
  };

  for (const QueueKey key : queues) {
    const store::Queue& queue = context.catalog().queue(key);
    const auto is_older = [&](QueueOffset offset) {
      const MessageId id = context.store.entry(key, offset).id;
      return newest_first ? id < from : id <= from;
    };
    const QueueOffset edge = newest_first ? queue.visible : queue.begin;
    const QueueOffset first_newer = from ? store::first_not(queue.begin, queue.visible, is_older) : edge;
    add(key, newest_first ? first_newer - 1 : first_newer);
  }

  MessagePage page;
  for (std::size_t examined = 0; !heads.empty() && page.found.size() < limit && examined < kEntriesPerPage;
       ++examined) {
    const Head head = heads.top();
    heads.pop();
    if (context.has_body(head.at.entry.delivery)) page.found.push_back(head.at);
    page.next = head.at.entry.id;
    add(head.queue, head.at.offset + (newest_first ? -1 : 1));
  }
  if (heads.empty()) page.next = {};
  return page;
}

}  // namespace escrow::broker
