#include "cli/record_summary.h"

#include <absl/strings/escaping.h>

#include "base/properties.h"
#include "store/record_codec.h"

namespace escrow::cli {
namespace {

// By the order of the enumerators, which is part of the stored format. One that is newer shows as its number.
template <class Enum>
std::string word_for(Enum value, std::initializer_list<const char*> words) {
  const auto index = static_cast<std::size_t>(value);
  return index < words.size() ? words.begin()[index] : std::to_string(index);
}

std::string word_for(store::Source source) { return word_for(source, {"none", "sender", "check", "operator"}); }

std::string word_for(store::TxnState state) {
  return word_for(state, {"unknown", "pending", "parked", "held", "committed", "rolledBack"});
}

// Adds the fields of each kind of fact to `out`.
struct FactWriter {
  Json& out;

  template <class Value>
  void put(const char* name, const Value& value) const {
    if constexpr (requires { value.value; }) {
      if (value) out[name] = value.value;
    } else if constexpr (std::is_same_v<Value, Timestamp>) {
      out[name] = epoch_millis(value);
    } else {
      out[name] = value;
    }
  }

  void add(const store::Delivery& delivery) const {
    put("topicId", delivery.topic);
    put("queue", delivery.queue);
    put("cause", word_for(delivery.cause,
                          {"sent", "committed", "retried", "retriesExhausted", "rejected", "passedOver", "parked"}));
    put("attempt", delivery.attempt);
    put("bodyAt", delivery.body);
  }
  void add(const store::Commit& commit) const {
    put("txn", commit.txn);
    if (commit.txn) put("source", word_for(commit.source));
  }
  void add(const store::Content& content, bool with_body) const {
    put("topic", std::string(content.topic));
    properties::for_each(content.properties, [&](std::string_view name, std::string_view value) {
      out["properties"][std::string(name)] = std::string(value);
    });
    put("sysFlag", content.sys_flag);
    put("bodyBytes", content.body.size());
    if (with_body) put("bodyBase64", absl::Base64Escape(std::string(content.body)));
  }

  void add(const store::Published& fact) const {
    put("time", fact.entry.time);
    add(fact.entry.delivery);
    put("offset", fact.offset);
    add(fact.commit);
    put("timer", fact.fired);
  }
  void add(const store::Prepared& fact) const {
    put("time", fact.txn.stored_at);
    put("txn", fact.id);
    put("state", word_for(fact.txn.status.state));
    add(fact.txn.delivery);
  }
  void add(const store::Scheduled& fact) const {
    put("time", fact.time);
    put("timer", fact.timer.id);
    put("due", fact.timer.due);
    add(fact.timer.delivery);
    add(fact.commit);
  }
  void add(const store::TxnChanged& fact) const {
    put("time", fact.time);
    put("txn", fact.id);
    put("event",
        word_for(fact.event, {"asked", "unknown", "rollback", "commit", "parked", "givenUp", "recheck", "ordered"}));
    put("source", word_for(fact.source));
    put("who", std::string(fact.who));
    put("state", word_for(fact.status.state));
    put("checks", fact.status.checks);
  }
  void add(const store::TimerCancelled& fact) const { put("timer", fact.id); }
  void add(const store::Discarded& fact) const {
    put("id", fact.id);
    put("topicId", fact.queue.topic);
    put("offset", fact.offset);
  }
  void add(const store::TopicConfig& fact) const {
    put("topicId", fact.id);
    put("topic", fact.name);
    put("readQueues", fact.read_queues);
    put("writeQueues", fact.write_queues);
    put("deleted", fact.deleted);
  }
  void add(const store::GroupConfig& fact) const {
    put("group", fact.name);
    put("maxRetries", fact.max_retries);
    put("deleted", fact.deleted);
  }
  void add(const store::Subscription& fact) const {
    put("group", fact.group);
    put("topic", fact.topic);
    put("filter", fact.filter);
    put("dropped", fact.dropped);
  }
  void add(const store::MembersSet& fact) const {
    put("group", fact.group);
    put("clients", fact.clients);
  }
  void add(const store::OffsetsSet& fact) const { add_by_queue(fact.group, "offsets", fact.offsets); }
  void add(const store::LocksSet& fact) const { add_by_queue(fact.group, "holders", fact.holders); }
  void add(const store::LeasesSet& fact) const {
    put("group", fact.group);
    put("topicId", fact.queue.topic);
    put("queue", fact.queue.queue);
    put("next", fact.next);
    for (const auto& [offset, lease] : fact.leases) out["leased"].push_back(offset);
    put("ended", fact.ended);
  }
  void add(const store::Trimmed& fact) const { put("start", fact.start); }

  void add_by_queue(const std::string& group, const char* name, const auto& values) const {
    put("group", group);
    for (const auto& [key, value] : values) out[name][fmt::format("{}/{}", key.topic.value, key.queue)] = value;
  }
};

}  // namespace

Status check_decodes(const log::Record& record) {
  return store::decode_any(record, [](const auto& /*decoded*/) {});
}

Result<Json> summarise(const log::Record& record, bool with_body) {
  Json summary = Json::object();
  const FactWriter writer{summary};
  writer.put("position", record.position);
  writer.put("type", word_for(record.type - log::kFirstUserType,
                              {"published", "prepared", "scheduled", "txnChanged", "timerCancelled", "topicSet",
                               "groupSet", "subscriptionSet", "membersSet", "offsetsSet", "locksSet", "trimmed",
                               "discarded", "leasesSet"}));
  writer.put("size", record.size());
  const auto add = [&](const auto& decoded) {
    writer.add(decoded.fact);
    if (decoded.content) writer.add(*decoded.content, with_body);
  };
  ESCROW_TRY(store::decode_any(record, add));
  return summary;
}

}  // namespace escrow::cli
