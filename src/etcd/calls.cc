#include "etcd/calls.h"

#include <absl/strings/escaping.h>

#include <nlohmann/json.hpp>

#include "base/text.h"

// The gateway writes bytes in base64 and 64-bit numbers as strings, and leaves out what is zero, false or empty.
namespace escrow::etcd {
namespace {

constexpr int kPageKeys = 2000;
constexpr std::chrono::seconds kPagePatience{3};

const Json& field(const Json& object, const char* name) {
  static const Json absent;
  const auto found = object.find(name);
  return found == object.end() ? absent : *found;
}

std::string text_field(const Json& object, const char* name) {
  const Json& text = field(object, name);
  return text.is_string() ? text.get<std::string>() : "";
}

std::int64_t number_field(const Json& object, const char* name) {
  return parse_integer<std::int64_t>(text_field(object, name)).value_or(0);
}

std::string bytes_field(const Json& object, const char* name) {
  std::string bytes;
  absl::Base64Unescape(text_field(object, name), &bytes);
  return bytes;
}

Entry entry_of(const Json& pair) {
  return {bytes_field(pair, "value"), number_field(pair, "mod_revision"), number_field(pair, "lease")};
}

void collect(const Json& range_response, Entries& entries) {
  for (const Json& pair : field(range_response, "kvs")) entries.emplace(bytes_field(pair, "key"), entry_of(pair));
}

Json object_with(const char* name, Json value) {
  Json object;
  object[name] = std::move(value);
  return object;
}

Json key_json(const std::string& key) { return object_with("key", absl::Base64Escape(key)); }

Json range_json(const Range& range) {
  Json json = key_json(range.first);
  json["range_end"] = absl::Base64Escape(range.end);
  return json;
}

Json modified(Json keys, const char* relation, Revision revision) {
  keys["target"] = "MOD";
  keys["result"] = relation;
  keys["mod_revision"] = std::to_string(revision);
  return keys;
}

Json write_json(const Write& write) {
  Json json = key_json(write.key);
  if (!write.value) return object_with("request_delete_range", json);
  json["value"] = absl::Base64Escape(*write.value);
  json["lease"] = std::to_string(write.lease);
  return object_with("request_put", json);
}

Json change_json(const Change& change) {
  Json json = Json::object();
  for (const auto& [key, revision] : change.expected) {
    json["compare"].push_back(modified(key_json(key), "EQUAL", revision));
  }
  if (change.quiet) json["compare"].push_back(modified(range_json(*change.quiet), "LESS", change.since + 1));
  for (const Write& write : change.writes) json["success"].push_back(write_json(write));
  return json;
}

Json lease_json(LeaseId lease) { return object_with("ID", std::to_string(lease)); }

}  // namespace

Result<Outcome> transact(Gateway& gateway, const Transaction& transaction) {
  Json request = change_json(transaction.change);
  for (const auto& [key, value] : transaction.values) {
    Json equal = key_json(key);
    equal["target"] = "VALUE";
    equal["value"] = absl::Base64Escape(value);
    request["compare"].push_back(equal);
  }
  for (const Range& range : transaction.reads) {
    for (const char* branch : {"success", "failure"}) {
      request[branch].push_back(object_with("request_range", range_json(range)));
    }
  }
  const Result<Json> answer = gateway.call("/v3/kv/txn", request);
  ESCROW_TRY(answer);
  Outcome outcome{field(*answer, "succeeded") == true, number_field(field(*answer, "header"), "revision")};
  for (const Json& response : field(*answer, "responses")) {
    collect(field(response, "response_range"), outcome.entries);
  }
  return outcome;
}

Result<Entries> read_range(Gateway& gateway, Range range, Revision revision) {
  Entries entries;
  while (true) {
    Json request = range_json(range);
    request["revision"] = std::to_string(revision);
    request["limit"] = kPageKeys;
    const Result<Json> page = gateway.call("/v3/kv/range", request, kPagePatience);
    ESCROW_TRY(page);
    const std::size_t before = entries.size();
    collect(*page, entries);
    if (field(*page, "more") != true || entries.size() == before) return entries;
    range.first = entries.rbegin()->first + '\0';
  }
}

void watch_range(Gateway& gateway, std::size_t member, const Range& range, Revision after,
                 const std::function<bool(const std::vector<Event>&)>& receive) {
  Json request = range_json(range);
  request["start_revision"] = std::to_string(after + 1);
  gateway.stream(member, "/v3/watch", object_with("create_request", request), [&](const Json& message) {
    if (field(message, "canceled") == true || number_field(message, "compact_revision") != 0) return false;
    std::vector<Event> events;
    for (const Json& event : field(message, "events")) {
      const Json& pair = field(event, "kv");
      events.push_back({bytes_field(pair, "key"), entry_of(pair), text_field(event, "type") == "DELETE"});
    }
    return events.empty() || receive(events);
  });
}

Result<LeaseId> grant_lease(Gateway& gateway, std::chrono::seconds life) {
  const Result<Json> answer = gateway.call("/v3/lease/grant", object_with("TTL", life.count()));
  ESCROW_TRY(answer);
  const LeaseId lease = number_field(*answer, "ID");
  if (lease == 0) return fail(Fault::kUnavailable, "etcd granted no lease");
  return lease;
}

Result<bool> renew_lease(Gateway& gateway, LeaseId lease) {
  const Result<Json> answer = gateway.call("/v3/lease/keepalive", lease_json(lease));
  ESCROW_TRY(answer);
  return number_field(*answer, "TTL") > 0;
}

Status revoke_lease(Gateway& gateway, LeaseId lease) {
  ESCROW_TRY(gateway.call("/v3/lease/revoke", lease_json(lease)));
  return {};
}

Result<LeaseLife> inspect_lease(Gateway& gateway, LeaseId lease) {
  const Result<Json> answer = gateway.call("/v3/lease/timetolive", lease_json(lease));
  ESCROW_TRY(answer);
  return LeaseLife{std::chrono::seconds(number_field(*answer, "TTL")),
                   number_field(field(*answer, "header"), "raft_term")};
}

}  // namespace escrow::etcd
