#include "store/record_codec.h"

namespace escrow::store {
namespace {

void resolve(Delivery& delivery, log::RecordRef self) {
  if (!delivery.origin) delivery.origin = MessageId(self.position.value);
  if (delivery.body) return;
  delivery.body = self.position;
  delivery.body_size = self.size;
}

MessageRecord summary(const Published& fact) {
  return {.delivery = fact.entry.delivery, .time = fact.entry.time, .offset = fact.offset};
}
MessageRecord summary(const Prepared& fact) {
  return {.delivery = fact.txn.delivery, .time = fact.txn.stored_at, .txn = fact.id};
}
MessageRecord summary(const Scheduled& fact) {
  return {.delivery = fact.timer.delivery, .time = fact.time, .timer = fact.timer};
}

template <class Fact>
std::optional<MessageRecord> parse_as(const log::Record& record) {
  auto decoded = decode<Fact>(record);
  if (!decoded) return {};
  const MessageId id = resolve(decoded->fact, record.ref());
  MessageRecord message = summary(decoded->fact);
  message.type = Fact::kType;
  message.id = id;
  message.content = decoded->content;
  return message;
}

}  // namespace

MessageId resolve(Published& fact, log::RecordRef self) {
  resolve(fact.entry.delivery, self);
  if (!fact.entry.id) fact.entry.id = MessageId(self.position.value);
  return fact.entry.id;
}

MessageId resolve(Prepared& fact, log::RecordRef self) {
  resolve(fact.txn.delivery, self);
  return fact.txn.half();
}

MessageId resolve(Scheduled& fact, log::RecordRef self) {
  resolve(fact.timer.delivery, self);
  // A retry's origin is a delivery, whose id must go on leading there.
  const bool takes_over_origin = fact.replaces && fact.timer.delivery.cause != Cause::kRetried;
  return takes_over_origin ? fact.timer.delivery.origin : MessageId(self.position.value);
}

std::optional<MessageRecord> parse_message(const log::Record& record) {
  switch (static_cast<Type>(record.type)) {
    case Type::kPublished:
      return parse_as<Published>(record);
    case Type::kPrepared:
      return parse_as<Prepared>(record);
    case Type::kScheduled:
      return parse_as<Scheduled>(record);
    default:
      return {};
  }
}

std::optional<TxnStep> parse_txn_step(const log::Record& record) {
  const auto type = static_cast<Type>(record.type);
  const auto of_commit = [&](const Commit& commit, Timestamp time) {
    return TxnStep{type, {.id = commit.txn, .source = commit.source, .time = time, .previous = commit.previous}};
  };
  if (type == Type::kTxnChanged) {
    if (const auto step = decode<TxnChanged>(record)) return TxnStep{type, step->fact};
  } else if (type == Type::kPublished) {
    if (const auto step = decode<Published>(record)) return of_commit(step->fact.commit, step->fact.entry.time);
  } else if (type == Type::kScheduled) {
    if (const auto step = decode<Scheduled>(record)) return of_commit(step->fact.commit, step->fact.time);
  }
  return {};
}

// Every delivery comes through here. Flattened, the fields that it passes over cost next to nothing.
[[gnu::flatten]] Content content_of(const log::Record& record) {
  const auto message = parse_message(record);
  ESCROW_CHECK(message && message->content);
  return *message->content;
}

}  // namespace escrow::store
