#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/ids.h"
#include "log/format.h"

// What the log holds. These layouts are the stored format: docs/format.md says how they may change.
//
// Each record states facts in absolute terms, so applying it twice does no harm, and a log whose start has been
// deleted still replays.
namespace escrow::store {

enum class Type : log::RecordType {
  kPublished = log::kFirstUserType,
  kPrepared,
  kScheduled,
  kTxnChanged,
  kTimerCancelled,
  kTopicSet,
  kGroupSet,
  kSubscriptionSet,
  kMembersSet,
  kOffsetsSet,
  kLocksSet,
  kTrimmed,
  kDiscarded,
  kLeasesSet,
};

struct QueueKey {
  TopicId topic;
  std::uint16_t queue = 0;

  auto operator<=>(const QueueKey&) const = default;
  template <class Hash>
  friend Hash AbslHashValue(Hash hash, QueueKey key) {  // NOLINT(readability-identifier-naming): Abseil's hook.
    return Hash::combine(std::move(hash), std::uint64_t{key.topic.value} << 16U | key.queue);
  }
  static void fields(auto& self, auto& io) { io(self.topic, self.queue); }
};

// ---- Messages ----

// What the sender gave. It follows the fields of the first record about the message; later ones point there.
struct Content {
  std::string_view topic;
  Timestamp born_at;
  std::string_view born_address;  // 4 or 16 bytes.
  std::uint16_t born_port = 0;
  std::uint32_t flag = 0;
  std::uint32_t sys_flag = 0;  // Only the bits that describe the body.
  std::string_view properties;
  std::string_view body;

  // The properties and the body come after these, so that they reach the log without another copy.
  static void head(auto& self, auto& io) {
    io(self.topic, self.born_at, self.born_address, self.born_port, self.flag, self.sys_flag);
  }
};

// Why a message is in a queue.
enum class Cause : std::uint8_t {
  kSent,
  kCommitted,
  kRetried,
  kRetriesExhausted,
  kRejected,    // The consumer asked for the dead-letter queue.
  kPassedOver,  // Members of the group disagreed about their subscription for too long.
  kParked,      // Listed for the operator, and still undecided.
};

// A stored body on its way to one queue.
struct Delivery {
  LogPosition body;  // The record with the content. In a record, zero means that very record.
  MessageId origin;  // The half, the delayed send or the first delivery. In a record, zero means its own id.
  std::uint32_t body_size = 0;
  TopicId topic;
  std::uint16_t queue = 0;
  std::uint16_t tag_hash = 0;
  std::uint16_t attempt = 0;  // Failed deliveries so far.
  std::uint8_t checks = 0;    // Check-backs before the commit.
  Cause cause = Cause::kSent;

  [[nodiscard]] QueueKey key() const { return {topic, queue}; }
  // Whether it is a retry or a dead letter.
  [[nodiscard]] bool follows_failure() const {
    return cause != Cause::kSent && cause != Cause::kCommitted && cause != Cause::kParked;
  }
  [[nodiscard]] log::RecordRef body_ref() const { return {body, body_size}; }
  static void fields(auto& self, auto& io) {
    io(self.body, self.origin, self.body_size, self.topic, self.queue, self.tag_hash, self.attempt, self.checks,
       self.cause);
  }
};

struct QueueEntry {
  Delivery delivery;
  MessageId id;  // In a record, zero means its own position. Only a record carried forward names another.
  Timestamp time;

  static void fields(auto& self, auto& io) { io(self.delivery, self.id, self.time); }
};

struct Timer {
  Delivery delivery;
  TimerId id;
  Timestamp due;

  static void fields(auto& self, auto& io) { io(self.delivery, self.id, self.due); }
};

// ---- Transactions ----

enum class TxnState : std::uint8_t {
  kUnknown,
  kPending,
  kParked,
  kHeld,  // Committed, and waiting for an earlier message with its order key.
  kCommitted,
  kRolledBack,
};

enum class Source : std::uint8_t { kNone, kSender, kCheck, kOperator };

// The part of a transaction that changes.
struct TxnStatus {
  Timestamp changed_at;  // The last check, or the verdict. Zero before either.
  std::uint16_t checks = 0;
  TxnState state = TxnState::kUnknown;
  Source source = Source::kNone;  // Of the verdict. While it is parked, see `awaits_operator`.
  bool sender_answered = false;
  bool doubted = false;  // A check said ROLLBACK, which may only mean "still running".
  bool conflicted = false;
  bool fenced = false;  // The check that rolled it back has shut its local transaction out.

  [[nodiscard]] bool undecided() const { return state == TxnState::kPending || state == TxnState::kParked; }
  [[nodiscard]] bool open() const { return undecided() || state == TxnState::kHeld; }
  // Parked by a repair of the log, which may have lost its verdict. Nobody is asked, and only an operator decides.
  [[nodiscard]] bool awaits_operator() const { return state == TxnState::kParked && source == Source::kOperator; }
  // Rolled back on a check's word alone, which a COMMIT may yet overturn.
  [[nodiscard]] bool inferred() const { return state == TxnState::kRolledBack && source == Source::kCheck && !fenced; }
  static void fields(auto& self, auto& io) {
    io(self.changed_at, self.checks, self.state, self.source, self.sender_answered, self.doubted, self.conflicted,
       self.fenced);
  }
};

// A row of the transaction table.
struct Txn {
  Delivery delivery;
  Timestamp stored_at;
  std::uint64_t group = 0;             // These four are hashes.
  std::uint64_t fingerprint = 0;       // Of all that a retried half repeats. Zero if retries cannot be recognised.
  std::uint64_t order_key = 0;         // Zero for none.
  std::uint32_t unique_key = 0;        // Zero if the broker made the key up.
  std::uint32_t immunity_seconds = 0;  // Plus one; zero for the default.
  Millis delay{};                      // From the commit, or from 1970 if `delay_is_absolute`.
  ConnectionId sender;
  bool delay_is_absolute = false;
  // A transaction of several messages has consecutive rows. The first is its lead, and the others follow its verdict.
  bool follows = false;
  std::uint16_t span = 0;  // How many rows back its lead is, or how many follow it.
  TxnStatus status;
  MessageId outcome;     // The record that published or scheduled it.
  MessageId last_event;  // The newest record about it after the half, which links to the one before.

  [[nodiscard]] MessageId half() const { return delivery.origin; }
  static void fields(auto& self, auto& io) {
    io(self.delivery, self.stored_at, self.group, self.fingerprint, self.order_key, self.unique_key,
       self.immunity_seconds, self.delay, self.sender, self.delay_is_absolute, self.follows, self.span, self.status,
       self.last_event);
  }
};

// Makes the record that holds it the commit of a transaction.
struct Commit {
  TxnId txn;  // Zero if it is none.
  Source source = Source::kNone;
  MessageId previous;

  static void fields(auto& self, auto& io) { io(self.txn, self.source, self.previous); }
};

// ---- Records about messages. The first three may end with a Content. ----

// A message enters a queue.
struct Published {
  static constexpr Type kType = Type::kPublished;
  QueueEntry entry;
  QueueOffset offset = 0;
  Commit commit;
  TimerId fired;
  std::vector<std::uint32_t> keys;  // Hashes to find it by, when the content is elsewhere.

  static void fields(auto& self, auto& io) { io(self.entry, self.offset, self.commit, self.fired, self.keys); }
};

// A half message. When carried forward, the whole state of an open transaction.
struct Prepared {
  static constexpr Type kType = Type::kPrepared;
  TxnId id;
  Txn txn;

  static void fields(auto& self, auto& io) { io(self.id, self.txn); }
};

// A message will enter a queue at a set time.
struct Scheduled {
  static constexpr Type kType = Type::kScheduled;
  Timer timer;
  Timestamp time;
  Commit commit;
  TimerId replaces;  // When carried forward.

  static void fields(auto& self, auto& io) { io(self.timer, self.time, self.commit, self.replaces); }
};

enum class TxnEvent : std::uint8_t {
  kAsked,
  kAnsweredUnknown,
  kAnsweredRollback,
  kAnsweredCommit,
  kParked,
  kGivenUp,  // The time for doubting a check's ROLLBACK is over.
  kResumed,
  kOrdered,  // Names the operator whose verdict follows.
};

// Anything that happens to a transaction without publishing it.
struct TxnChanged {
  static constexpr Type kType = Type::kTxnChanged;
  TxnId id;
  TxnStatus status;
  TxnEvent event = TxnEvent::kAsked;
  Source source = Source::kNone;
  Timestamp time;
  MessageId previous;
  std::string_view who;  // The producer that was asked, or the operator.

  static void fields(auto& self, auto& io) {
    io(self.id, self.status, self.event, self.source, self.time, self.previous, self.who);
  }
};

struct TimerCancelled {
  static constexpr Type kType = Type::kTimerCancelled;
  TimerId id;

  static void fields(auto& self, auto& io) { io(self.id); }
};

// An operator has replayed or deleted a dead letter. Its entry stays, without a body.
struct Discarded {
  static constexpr Type kType = Type::kDiscarded;
  QueueKey queue;
  QueueOffset offset = 0;
  MessageId id;
  Timestamp time;  // Of the entry.

  static void fields(auto& self, auto& io) { io(self.queue, self.offset, self.id, self.time); }
};

// ---- Records about topics and groups ----

struct TopicConfig {
  static constexpr Type kType = Type::kTopicSet;
  TopicId id;
  std::string name;
  std::uint16_t read_queues = 0;
  std::uint16_t write_queues = 0;
  bool readable = true;
  bool writable = true;
  bool inheritable = false;  // May serve as the template for topics created by a send.
  bool subscribed = false;   // Some group has subscribed to it, now or earlier.
  bool deleted = false;      // The id stays, since transactions and timers may still name it.
  bool ordered = false;      // The last three are only kept for tools to read back.
  std::uint32_t sys_flag = 0;
  std::vector<std::pair<std::string, std::string>> attributes;

  static void fields(auto& self, auto& io) {
    io(self.id, self.name, self.read_queues, self.write_queues, self.readable, self.writable, self.inheritable,
       self.subscribed, self.deleted, self.ordered, self.sys_flag, self.attributes);
  }
};

struct GroupConfig {
  static constexpr Type kType = Type::kGroupSet;
  std::string name;
  bool consume_enabled = true;
  bool broadcast_enabled = true;
  bool ordered = false;
  std::uint16_t retry_queues = 1;
  std::uint32_t max_retries = 16;
  bool deleted = false;
  bool keeps_offsets = false;       // When deleted.
  std::vector<std::string> popped;  // The topics that its Remoting members are told to consume by POP.

  static void fields(auto& self, auto& io) {
    io(self.name, self.consume_enabled, self.broadcast_enabled, self.ordered, self.retry_queues, self.max_retries,
       self.deleted, self.keeps_offsets, self.popped);
  }
};

// What a consumer that finds no offset does next, as far as the broker can know.
enum class StartPolicy : std::uint8_t { kUnknown, kFirst, kLast, kTimestamp };

struct Subscription {
  static constexpr Type kType = Type::kSubscriptionSet;
  std::string group;
  std::string topic;
  std::string filter_type;
  std::string filter;
  StartPolicy start = StartPolicy::kUnknown;
  bool broadcast = false;
  bool announced = false;  // By a heartbeat. Otherwise it is inferred from committed offsets.
  bool dropped = false;
  std::vector<QueueOffset> first_ends;  // Where each queue ended when the group first subscribed.

  bool operator==(const Subscription&) const = default;
  static void fields(auto& self, auto& io) {
    io(self.group, self.topic, self.filter_type, self.filter, self.start, self.broadcast, self.announced, self.dropped,
       self.first_ends);
  }
};

struct MembersSet {
  static constexpr Type kType = Type::kMembersSet;
  std::string group;
  std::vector<std::string> clients;

  static void fields(auto& self, auto& io) { io(self.group, self.clients); }
};

struct OffsetsSet {
  static constexpr Type kType = Type::kOffsetsSet;
  std::string group;
  std::vector<std::pair<QueueKey, QueueOffset>> offsets;

  static void fields(auto& self, auto& io) { io(self.group, self.offsets); }
};

struct LocksSet {
  static constexpr Type kType = Type::kLocksSet;
  std::string group;
  std::vector<std::pair<QueueKey, std::string>> holders;  // An empty client id releases the queue.

  static void fields(auto& self, auto& io) { io(self.group, self.holders); }
};

// A message that a group has taken from its queue and not yet acknowledged.
struct Lease {
  Timestamp given_at;
  Timestamp until;
  std::uint64_t lane = 0;        // Of the messages in one lane, only the oldest is delivered. Zero for none.
  TopicId topic;                 // In a retry queue, the topic whose receivers it is for.
  std::uint16_t deliveries = 0;  // Zero while it waits for its first.
  ConnectionId holder;           // Not stored. While this lasts, the lease is renewed.
  std::uint64_t attempt = 0;     // Not stored. The hashed attempt id of the receive that took it.

  static void fields(auto& self, auto& io) { io(self.given_at, self.until, self.lane, self.topic, self.deliveries); }
};

// Also sets the group's offset in the queue: to its oldest lease, or else to `next`.
struct LeasesSet {
  static constexpr Type kType = Type::kLeasesSet;
  std::string group;
  QueueKey queue;
  QueueOffset next = 0;  // Each message before this one has a lease, or is consumed.
  bool whole = false;    // All other leases of the group in this queue end.
  std::vector<std::pair<QueueOffset, Lease>> leases;
  std::vector<QueueOffset> ended;

  static void fields(auto& self, auto& io) {
    io(self.group, self.queue, self.next, self.whole, self.leases, self.ended);
  }
};

// The log before `start` is no longer needed: all that matters in it has been stated again just before this record.
struct Trimmed {
  static constexpr Type kType = Type::kTrimmed;
  struct Bounds {
    QueueKey queue;
    QueueOffset begin = 0;
    QueueOffset end = 0;

    static void fields(auto& self, auto& io) { io(self.queue, self.begin, self.end); }
  };
  LogPosition start;
  TxnId next_txn;
  TimerId next_timer;
  std::vector<Bounds> queues;

  static void fields(auto& self, auto& io) { io(self.start, self.next_txn, self.next_timer, self.queues); }
};

// A Published, Prepared or Scheduled record, with "this very record" filled in.
struct MessageRecord {
  Type type = Type::kPublished;
  MessageId id;
  Delivery delivery;
  Timestamp time;
  QueueOffset offset = 0;  // If published.
  TxnId txn;               // If prepared.
  Timer timer;             // If scheduled.
  std::optional<Content> content;
};

// Nothing if the record is of another type.
std::optional<MessageRecord> parse_message(const log::Record& record);

// One link in the chain of records about a transaction. For the commit that published or scheduled it, `change` has
// only the time, the source and the link.
struct TxnStep {
  Type type = Type::kTxnChanged;
  TxnChanged change;
};
std::optional<TxnStep> parse_txn_step(const log::Record& record);

// The content of a record that a Delivery points to.
Content content_of(const log::Record& record);

}  // namespace escrow::store
