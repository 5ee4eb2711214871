#include "http/archive.h"

#include <absl/strings/escaping.h>
#include <simdjson.h>

#include "base/properties.h"
#include "broker/fate.h"
#include "broker/key_walk.h"
#include "wire/codec.h"
#include "wire/message_record.h"

namespace escrow::http {
namespace {

constexpr std::size_t kBytesPerStep = 1 * kMiB;
constexpr std::size_t kCandidatesPerPage = 2000;

// Empty if any has expired.
std::vector<OwnedRecord> read_records(Core& core, std::span<const log::RecordRef> refs) {
  std::vector<OwnedRecord> records;
  std::optional<Error> error;
  core.await([&](broker::Broker& broker, const Task& done) {
    broker.context.store.log().read(refs, [&, done](const Result<log::Log::Records>& read) {
      if (!read) error = read.error();
      for (const log::Record& record : read ? *read : log::Log::Records()) {
        records.push_back({record.position, record.type, std::string(record.payload)});
      }
      done();
    });
  });
  if (error && error->fault != Fault::kNotFound) throw Problem(*error);
  return records;
}

Json describe_content(const store::Content& content, std::size_t max_body) {
  const auto codec = wire::codec_of(content.sys_flag);
  Start body = decompress_start(codec ? *codec : Codec::kNone, content.body, max_body);
  // A cut can fall inside a character.
  std::string_view text = body.bytes;
  bool readable = simdjson::validate_utf8(text);
  for (int cut = 0; cut < 3 && !readable && !body.is_whole && !text.empty(); ++cut) {
    text.remove_suffix(1);
    readable = simdjson::validate_utf8(text);
  }

  // By name, so that a message with thousands of properties costs no more than sorting them.
  std::map<std::string_view, std::string_view> all;
  properties::for_each(content.properties, [&](std::string_view name, std::string_view value) { all[name] = value; });
  Json::object_t listed;
  for (const auto& [name, value] : all) listed.emplace_back(name, value);
  Json keys = Json::array();
  store::for_each_business_key(all[properties::kKeys], [&](std::string_view key) { keys.push_back(key); });

  return {{"messageId", all[properties::kUniqueKey]},
          {"tag", or_null(all[properties::kTag])},
          {"keys", std::move(keys)},
          {"properties", std::move(listed)},
          {"bornAt", epoch_millis(content.born_at)},
          {"bornHost", Endpoint::from_address(content.born_address, content.born_port).text()},
          {"body", readable ? std::string(text) : absl::Base64Escape(body.bytes)},
          {"bodyEncoding", readable ? "utf8" : "base64"},
          {"bodyTruncated", !body.is_whole},
          {"storedBytes", content.body.size()}};
}

// The retries and dead letters that came of a delivery, also by way of a client's own sends to its retry topic.
std::vector<store::MessageRecord> failures_of(Core& core, MessageId first, const std::string& unique_key) {
  std::vector<store::MessageRecord> failures;
  std::set<MessageId> origins{first};
  search(core, unique_key, {}, [&](const store::MessageRecord& record) {
    if (record.delivery.follows_failure() && record.delivery.origin == record.id) origins.insert(record.id);
    return true;
  });
  for (const MessageId origin : origins) {
    search_hash(core, store::origin_hash(origin), {}, [&](const store::MessageRecord& record) {
      if (record.delivery.follows_failure() && record.delivery.origin == origin) failures.push_back(record);
      return true;
    });
  }
  for (store::MessageRecord& failure : failures) failure.content.reset();
  return failures;
}

}  // namespace

std::optional<OwnedRecord> read_record(Core& core, log::RecordRef ref) {
  std::vector<OwnedRecord> records = read_records(core, {&ref, 1});
  if (records.empty()) return {};
  return std::move(records.front());
}

std::vector<Json> describe_contents(Core& core, const std::vector<log::RecordRef>& bodies, std::size_t max_body,
                                    std::vector<std::string>* topics) {
  std::vector<Json> contents;
  while (contents.size() < bodies.size()) {
    const std::span rest = std::span(bodies).subspan(contents.size());
    std::size_t count = 0;
    for (std::size_t bytes = 0; count < rest.size() && bytes < kBytesPerStep;) bytes += rest[count++].size;
    const std::vector<OwnedRecord> records = read_records(core, rest.first(count));
    for (std::size_t i = 0; i < count; ++i) {
      const auto record = records.empty() ? read_record(core, rest[i]) : records[i];
      const store::Content content = record ? store::content_of(record->view()) : store::Content();
      contents.push_back(record ? describe_content(content, max_body) : Json());
      if (topics != nullptr) topics->emplace_back(content.topic);
    }
  }
  return contents;
}

LogPosition search_hash(Core& core, std::uint32_t hash, LogPosition before, const Visit& visit) {
  broker::KeyWalk walk(hash, kCandidatesPerPage, before);
  LogPosition last;
  for (bool more = true; more;) {
    core.await([&](broker::Broker& broker, const Task& done) {
      walk.step(broker.context.store, [&, done](bool goes_on) {
        more = goes_on;
        done();
      });
    });
    for (const LogPosition candidate : walk.found()) {
      last = candidate;
      const auto record = read_record(core, {.position = candidate, .indexed = true});
      if (record && !visit(*store::parse_message(record->view()))) return last;
    }
  }
  return walk.cut_short() ? last : LogPosition();
}

LogPosition search(Core& core, const std::string& text, LogPosition before, const Visit& visit) {
  if (const auto id = wire::parse_offset_id(text); id && !before) {
    const auto record = find_record(core, MessageId(static_cast<std::uint64_t>(id->commit_log_offset)));
    if (record && !visit(*record)) return {};
  }
  return search_hash(core, store::key_hash(text), before, [&](const store::MessageRecord& record) {
    const auto body = record.content ? std::nullopt : read_record(core, record.delivery.body_ref());
    if (!record.content && !body) return true;
    return !broker::has_key(body ? store::content_of(body->view()) : *record.content, text) || visit(record);
  });
}

std::optional<store::MessageRecord> find_record(Core& core, MessageId id) {
  std::optional<store::MessageRecord> found;
  core.await([&](broker::Broker& broker, const Task& done) {
    broker.context.store.read_message(id, [&, done](const Result<store::MessageRecord>& record) {
      if (record) (found = *record)->content.reset();
      done();
    });
  });
  return found;
}

Result<broker::Position> locate(Core& core, MessageId id) {
  Result<broker::Position> position;
  core.await([&](broker::Broker& broker, const Task& done) {
    broker.lookup.by_id(id, [&, done](const Result<broker::Message>& message) {
      if (message) {
        position = broker::Position{{message->delivery, message->id, message->stored_at}, message->offset};
      } else {
        position = message.error();
      }
      done();
    });
  });
  return position;
}

Json describe_delivery(Core& core, const broker::Position& position) {
  const store::QueueEntry& entry = position.entry;
  const auto body = read_record(core, entry.delivery.body_ref());
  broker::Message message{entry.id, entry.delivery, position.offset, entry.time};
  if (body) message.content = store::content_of(body->view());
  const MessageId first = entry.delivery.follows_failure() ? entry.delivery.origin : entry.id;
  const auto failures =
      failures_of(core, first, std::string(properties::find(message.content.properties, properties::kUniqueKey)));
  const auto fates = core.call([&](broker::Broker& broker) {
    message.topic = broker.context.catalog().topic(entry.delivery.topic).config.name;
    return broker::fates_of(broker, message, failures);
  });

  constexpr std::array kStates{"waiting", "consumed", "filtered", "retrying", "dead", "discarded"};
  Json groups = Json::array();
  for (const broker::Fate& fate : fates) {
    groups.push_back({{"group", fate.group},
                      {"state", kStates.at(static_cast<std::size_t>(fate.state))},
                      {"attempts", fate.attempts},
                      {"nextAttemptAt", or_null(fate.next_attempt)},
                      {"deadLetterId", fate.dead_letter ? Json(std::to_string(fate.dead_letter.value)) : Json()}});
  }
  return {{"id", std::to_string(entry.id.value)},
          {"queue", entry.delivery.queue},
          {"offset", position.offset < 0 ? Json() : Json(position.offset)},
          {"groups", std::move(groups)}};
}

}  // namespace escrow::http
