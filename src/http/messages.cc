#include "http/messages.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>

#include <set>

#include "base/properties.h"
#include "base/text.h"
#include "broker/limits.h"
#include "broker/names.h"
#include "http/handlers.h"

namespace escrow::http {
namespace {

using broker::Position;
using store::Cause;
namespace names = broker::names;

constexpr std::int64_t kDefaultQueues = 4;

Json dead_reason(Cause cause) {
  if (cause == Cause::kRetriesExhausted) return "retriesExhausted";
  if (cause == Cause::kRejected) return "rejected";
  return cause == Cause::kPassedOver ? Json("passedOver") : Json();
}

std::string packed_properties(const Call& call, Millis max_delay) {
  std::string packed;
  const auto add = [&](const std::string& field, std::string_view name, std::string_view value) {
    if (name.empty() || name.find_first_of("\x01\x02") != std::string_view::npos ||
        value.find_first_of("\x01\x02") != std::string_view::npos) {
      throw bad_field(field, "free of empty names and of the bytes 0x01 and 0x02");
    }
    if (!value.empty()) properties::append(packed, name, value);
  };
  const Json given = call.body.value("properties", Json::object());
  if (!given.is_object()) throw bad_field("properties", "an object of strings");
  for (const auto& property : given.items()) {
    if (!property.value().is_string()) throw bad_field("properties", "an object of strings");
    if (property.key() == properties::kTransactional) throw bad_field("properties", "those of a plain message");
    add("properties", property.key(), property.value().get<std::string>());
  }
  add("tag", properties::kTag, call.text("tag").value_or(""));
  add("keys", properties::kKeys, absl::StrJoin(call.texts("keys"), " "));
  if (const auto delay = call.number("delayMs", 0, max_delay.count())) {
    add("delayMs", properties::kDelayMillis, std::to_string(*delay));
  }
  return packed;
}

std::string body_to_send(const Call& call) {
  const auto text = call.text("body");
  const auto encoded = call.text("bodyBase64");
  if (text.has_value() == encoded.has_value()) throw bad_field("body", "given, or else 'bodyBase64', but not both");
  std::string body = text.value_or("");
  if (encoded && !absl::Base64Unescape(*encoded, &body)) throw bad_field("bodyBase64", "base64");
  return body;
}

}  // namespace

Json describe_messages(Core& core, const std::vector<Position>& positions, std::size_t max_body) {
  std::vector<log::RecordRef> bodies;
  std::vector<std::string> topics;
  core.call([&](broker::Broker& broker) {
    for (const Position& position : positions) {
      bodies.push_back(position.entry.delivery.body_ref());
      topics.push_back(broker.context.catalog().topic(position.entry.delivery.topic).config.name);
    }
    return true;
  });
  std::vector<std::string> first_topics;
  std::vector<Json> contents = describe_contents(core, bodies, max_body, &first_topics);

  Json items = Json::array();
  for (std::size_t i = 0; i < positions.size(); ++i) {
    if (contents[i].is_null()) continue;  // Retention has just moved or deleted it.
    const auto& [entry, offset] = positions[i];
    std::string_view group;
    if (names::is_retry_topic(topics[i])) group = names::group_of_retry_topic(topics[i]);
    if (names::is_dead_topic(topics[i])) group = names::group_of_dead_topic(topics[i]);
    // A client that sends a message to its retry topic itself names the first topic in a property.
    const bool resent = names::is_retry_topic(first_topics[i]);
    items.push_back({{"id", std::to_string(entry.id.value)},
                     {"topic", resent ? contents[i]["properties"].value(properties::kFirstTopic, first_topics[i])
                                      : first_topics[i]},
                     {"queue", entry.delivery.queue},
                     {"offset", offset < 0 ? Json() : Json(offset)},
                     {"storedAt", epoch_millis(entry.time)},
                     {"attempts", entry.delivery.attempt},
                     {"group", or_null(group)},
                     {"deadReason", dead_reason(entry.delivery.cause)},
                     {"content", std::move(contents[i])}});
  }
  return items;
}

broker::MessagePage browse(Core& core, const Scope& scope, MessageId from, bool newest_first, std::size_t limit) {
  return core.call([&](broker::Broker& broker) {
    std::vector<store::QueueKey> queues;
    for (const store::Topic& topic : broker.context.catalog().topics()) {
      for (const store::QueueKey key : topic.keys()) {
        if (topic.queues[key.queue].size() > 0 && scope(topic.config, key.queue)) queues.push_back(key);
      }
    }
    return merge_queues(broker.context, queues, from, newest_first, limit);
  });
}

Json list_in_scope(const Call& call, const Scope& scope) {
  const std::size_t limit = call.limit();
  const auto cursor = call.number_param("cursor");
  const auto after = call.number_param("after");
  broker::MessagePage page;
  if (const auto text = call.param("q")) {
    std::set<MessageId> seen;
    const auto add = [&](MessageId id) {
      const auto position = locate(call.core, id);
      if (!position || position->entry.delivery.cause == Cause::kParked || !seen.insert(position->entry.id).second)
        return;
      const store::Delivery& delivery = position->entry.delivery;
      const auto in_scope = [&](broker::Broker& broker) {
        return scope(broker.context.catalog().topic(delivery.topic).config, delivery.queue);
      };
      if (call.core.call(in_scope)) page.found.push_back(*position);
    };
    if (!cursor) {
      add(call.core.call([&](broker::Broker& broker) {
        store::Store& store = broker.context.store;
        return store.txns().get(broker::TxnIdText::parse(store, *text)).outcome;
      }));
    }
    page.next.value =
        search(call.core, *text, LogPosition(cursor.value_or(0)), [&](const store::MessageRecord& record) {
          add(record.id);
          return page.found.size() < limit;
        }).value;
  } else {
    page = browse(call.core, scope, MessageId(cursor.value_or(after.value_or(0))), !after, limit);
  }
  return page_of(describe_messages(call.core, page.found, kListedBody),
                 page.next ? std::optional(std::to_string(page.next.value)) : std::nullopt);
}

Json list_messages(const Call& call) {
  const auto name = call.param("topic");
  const auto queue = call.number_param("queue");
  if (!name && !call.param("q")) throw bad_field("topic", "given, unless 'q' is");
  if (name) or_throw(call.core.call([&](broker::Broker& broker) { return broker.topics.get(*name); }), "topic");
  return list_in_scope(call, [&](const store::TopicConfig& topic, std::uint16_t id) {
    return (!name || topic.name == *name) && (!queue || *queue == id);
  });
}

Json get_message(const Call& call) {
  const auto id = parse_integer<std::uint64_t>(call.path[0]);
  if (!id) throw bad_field("id", "the id of a listed message, which is a number");
  const Position position = or_throw(locate(call.core, MessageId(*id)), "id");
  Json messages = describe_messages(call.core, {position}, kShownBody);
  if (messages.empty()) throw Problem(404, "the message has expired", "id");

  auto origin = find_record(call.core, position.entry.delivery.origin);
  if (origin && position.entry.delivery.follows_failure()) origin = find_record(call.core, origin->delivery.origin);
  Json transaction;
  if (origin && origin->txn && origin->delivery.cause == Cause::kCommitted) {
    transaction = call.core.call(
        [&](auto& broker) { return std::string(broker::TxnIdText(broker.context.store, origin->txn).view()); });
  }
  return {{"message", std::move(messages[0])},
          {"transactionId", std::move(transaction)},
          {"delivery", describe_delivery(call.core, position)}};
}

Json send_message(const Call& call) {
  call.expect_fields({"topic", "body", "bodyBase64", "tag", "keys", "properties", "queue", "delayMs"});
  const std::string topic = call.required_text("topic");
  or_throw(names::check_topic(topic), "topic");
  const broker::Config config = call.core.call([](const broker::Broker& broker) { return broker.context.config; });
  const std::string packed = packed_properties(call, config.max_delay);
  const std::string body = body_to_send(call);
  const broker::Send::Part part{.properties = packed, .body = body};
  broker::Send send{.topic = topic,
                    .template_topic = names::kTemplateTopic,
                    .template_queues = kDefaultQueues,
                    .queue = call.number("queue", 0, broker::limits::kQueuesPerTopic - 1).value_or(-1),
                    .born_host = call.address,
                    .parts = {&part, 1}};

  Result<Json> stored;
  call.core.await([&](broker::Broker& broker, const Task& done) {
    send.born_at = broker.context.now;
    broker.sends.send(send, [&, done](const Result<broker::Receipt>& receipt) {
      if (receipt) {
        stored = Json{{"id", std::to_string(receipt->ids.front().value)}, {"topic", topic}, {"queue", receipt->queue}};
      } else {
        stored = receipt.error();
      }
      done();
    });
  });
  if (!stored && stored.error().fault == Fault::kBadMessage) {
    throw Problem(stored.error(), body.size() > config.max_body_size ? "body" : "properties");
  }
  if (!stored) throw Problem(stored.error(), stored.error().fault == Fault::kInvalid ? "queue" : "topic");
  call.audit(fmt::format("send message {} to topic {}", (*stored)["id"].get<std::string>(), topic));
  return *stored;
}

}  // namespace escrow::http
