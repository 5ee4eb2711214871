#include <set>

#include "base/hash.h"
#include "base/text.h"
#include "http/archive.h"
#include "http/handlers.h"

namespace escrow::http {
namespace {

using broker::TxnIdText;
using store::Source;
using store::TxnEvent;
using store::TxnState;
using Rows = std::vector<std::pair<TxnId, store::Txn>>;

constexpr std::size_t kRowsPerPage = 100'000;
constexpr std::size_t kMaxEvents = 1000;

Json source_name(Source source) {
  constexpr std::array<std::string_view, 4> kSources{"", "sender", "check", "operator"};
  return or_null(kSources.at(static_cast<std::size_t>(source)));
}

Json describe_row(broker::Broker& broker, TxnId id, const store::Txn& txn) {
  constexpr std::array kStates{"", "pending", "parked", "held", "committed", "rolledBack"};
  const store::TxnStatus& status = txn.status;
  const TxnId lead_id = broker::Transactions::lead_of(id, txn);
  const store::Txn lead = txn.follows ? broker.context.store.txns().get(lead_id) : txn;
  const Timestamp next_check = lead.status.undecided() ? broker.schedule.next_check(lead) : kNever;
  return {{"id", TxnIdText(broker.context.store, id).view()},
          {"state", kStates.at(static_cast<std::size_t>(status.state))},
          {"topic", broker.context.catalog().topic(txn.delivery.topic).config.name},
          {"group", nullptr},
          {"storedAt", epoch_millis(txn.stored_at)},
          {"decidedAt", status.undecided() ? Json() : Json(epoch_millis(status.changed_at))},
          {"decidedBy", source_name(status.source)},
          {"checks", status.checks},
          {"nextCheckAt", next_check == kNever ? Json() : Json(epoch_millis(next_check))},
          {"producerConnected", broker.producers.has_members(txn.group)},
          {"doubted", status.doubted && status.undecided()},
          {"fenced", status.fenced},
          {"messages", std::max(lead.span, txn.span) + 1},
          {"decidedWith", txn.follows ? Json(TxnIdText(broker.context.store, lead_id).view()) : Json()},
          {"conflicted", status.conflicted}};
}

Json describe_rows(Core& core, const Rows& rows, std::size_t max_body) {
  constexpr std::size_t kRowsPerStep = 100;
  Json items = Json::array();
  std::vector<log::RecordRef> bodies;
  while (items.size() < rows.size()) {
    core.call([&](broker::Broker& broker) {
      for (const auto& [id, txn] :
           std::span(rows).subspan(items.size(), std::min(kRowsPerStep, rows.size() - items.size()))) {
        items.push_back(describe_row(broker, id, txn));
        bodies.push_back(txn.delivery.body_ref());
      }
      return true;
    });
  }
  std::vector<Json> contents = describe_contents(core, bodies, max_body);
  for (std::size_t i = 0; i < contents.size(); ++i) {
    if (!contents[i].is_null()) items[i]["group"] = contents[i]["properties"].value("PGROUP", Json());
    items[i]["content"] = std::move(contents[i]);
  }
  return items;
}

Json list_rows(const Call& call, const Rows& rows) {
  constexpr std::array<std::string_view, 1> kAbridgements{"id"};
  const auto only = call.param("only");
  if (!only) return describe_rows(call.core, rows, kListedBody);
  choose("only", *only, kAbridgements);
  return call.core.call([&](broker::Broker& broker) {
    Json items = Json::array();
    for (const auto& [id, txn] : rows) items.emplace_back()["id"] = TxnIdText(broker.context.store, id).view();
    return items;
  });
}

broker::TxnQuery query_of(const Call& call) {
  constexpr std::array<std::string_view, 7> kKinds{"open",      "pending",    "parked",    "held",
                                                   "committed", "rolledBack", "conflicted"};
  broker::TxnQuery query;
  if (const auto state = call.param("state"))
    query.kind = static_cast<broker::TxnQuery::Kind>(1 + choose("state", *state, kKinds));
  if (const auto group = call.param("group")) query.group = hash64(*group);
  if (const auto name = call.param("topic")) {
    query.topic = call.core.call([&](broker::Broker& broker) {
      const store::Topic* topic = broker.context.catalog().topic(*name);
      return topic == nullptr ? TopicId() : topic->config.id;
    });
  }
  return query;
}

Json search_transactions(const Call& call, const broker::TxnQuery& query, const std::string& text) {
  const std::size_t limit = call.limit();
  const LogPosition before(call.number_param("cursor").value_or(0));
  Rows rows;
  std::set<TxnId> seen;
  const auto add = [&](TxnId id) {
    if (!id || !seen.insert(id).second) return;
    const store::Txn txn = call.core.call([&](auto& broker) { return broker.context.store.txns().get(id); });
    if (query.matches(txn)) rows.emplace_back(id, txn);
  };
  if (!before) add(call.core.call([&](auto& broker) { return TxnIdText::parse(broker.context.store, text); }));
  const LogPosition next = search(call.core, text, before, [&](const store::MessageRecord& record) {
    if (record.txn || record.delivery.cause != store::Cause::kCommitted) {
      add(record.txn);
    } else if (const auto half = find_record(call.core, record.delivery.origin)) {
      add(half->txn);
    }
    return rows.size() < limit;
  });
  return page_of(list_rows(call, rows), next ? std::optional(std::to_string(next.value)) : std::nullopt);
}

struct Step {
  store::Type type = store::Type::kTxnChanged;
  store::TxnChanged change;
  std::string who;
};

// Oldest first.
std::vector<Step> steps_of(Core& core, const store::Txn& txn) {
  std::vector<Step> steps;
  for (MessageId link = txn.last_event; link && steps.size() < kMaxEvents; link = steps.back().change.previous) {
    const auto record = read_record(core, {LogPosition(link.value)});
    const auto step = record ? store::parse_txn_step(record->view()) : std::nullopt;
    if (!step) break;
    steps.push_back({step->type, step->change, std::string(step->change.who)});
    steps.back().change.who = {};
  }
  std::ranges::reverse(steps);
  return steps;
}

Json describe_events(const store::Txn& txn, const std::vector<Step>& steps, const Json& content) {
  Json events = Json::array();
  const auto add = [&](Timestamp time, const char* kind, Source source, std::string_view who) -> Json& {
    return events.emplace_back(Json{{"time", epoch_millis(time)},
                                    {"kind", kind},
                                    {"source", source_name(source)},
                                    {"who", or_null(who)},
                                    {"conflict", false},
                                    {"final", true}});
  };
  add(txn.stored_at, "stored", Source::kSender, content.is_null() ? "" : content.value("bornHost", ""));

  constexpr std::array kKinds{"asked", "unknown", "rollback", "commit", "parked", "givenUp", "recheck"};
  TxnState state = TxnState::kPending;
  std::string_view operator_name;
  bool commit_told = false;  // A commit that was held, or that overturned a rollback, has a record of its own.
  for (const auto& [type, change, who] : steps) {
    const std::string_view actor = change.source == Source::kOperator && who.empty() ? operator_name : who;
    if (type != store::Type::kTxnChanged) {
      if (!commit_told) add(change.time, "commit", change.source, actor);
      add(change.time, type == store::Type::kPublished ? "published" : "scheduled", Source::kNone, {});
      state = TxnState::kCommitted;
    } else if (change.event == TxnEvent::kOrdered) {
      operator_name = who;
    } else {
      const bool is_commit = change.event == TxnEvent::kAnsweredCommit;
      const bool is_rollback = change.event == TxnEvent::kAnsweredRollback;
      const bool was_rolled_back = state == TxnState::kRolledBack;
      state = change.status.state;
      if (is_commit && commit_told && state == TxnState::kHeld) continue;
      Json& event = add(change.time, kKinds.at(static_cast<std::size_t>(change.event)), change.source, actor);
      event["conflict"] = (is_commit && was_rolled_back) ||
                          (is_rollback && (state == TxnState::kHeld || state == TxnState::kCommitted));
      event["final"] = !is_rollback || !change.status.undecided();
      commit_told = commit_told || is_commit;
    }
  }
  return events;
}

broker::Answer answer_of(const std::string& action) {
  constexpr std::array<std::string_view, 3> kActions{"recheck", "commit", "rollback"};
  return static_cast<broker::Answer>(choose("action", action, kActions));
}

std::vector<Result<bool>> intervene(const Call& call, const std::string& action, const std::vector<std::string>& ids) {
  const broker::Answer answer = answer_of(action);
  const auto results = call.core.call([&](broker::Broker& broker) {
    std::vector<Result<bool>> each;
    each.reserve(ids.size());
    for (const std::string& id : ids) {
      each.push_back(broker.transactions.intervene(TxnIdText::parse(broker.context.store, id), answer, call.who));
    }
    return each;
  });
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (results[i] && *results[i]) call.audit(fmt::format("{} transaction {}", action, ids[i]));
  }
  return results;
}

}  // namespace

Json list_transactions(const Call& call) {
  const broker::TxnQuery query = query_of(call);
  if (const auto text = call.param("q")) return search_transactions(call, query, *text);

  const std::size_t limit = call.limit();
  broker::TxnWalk walk{.last = TxnId(call.number_param("cursor").value_or(0))};
  do {
    call.core.await([&](broker::Broker& broker, const Task& done) {
      store::ColdPages cold = walk_transactions(broker.context, query, limit, walk);
      if (cold.empty()) return done();
      broker.context.store.warm(std::move(cold), done);
    });
  } while (!walk.finished && walk.found.size() < limit && walk.examined < kRowsPerPage);
  return page_of(list_rows(call, walk.found),
                 walk.finished ? std::nullopt : std::optional(std::to_string(walk.last.value)));
}

Json get_transaction(const Call& call) {
  const Rows rows = call.core.call([&](broker::Broker& broker) {
    const TxnId id = TxnIdText::parse(broker.context.store, call.path[0]);
    return Rows{{id, broker.context.store.txns().get(id)}};
  });
  const store::Txn& txn = rows.front().second;
  if (!broker::TxnQuery().matches(txn)) {
    throw Problem(404, fmt::format("there is no transaction '{}'; it may have expired", excerpt(call.path[0])), "id");
  }
  call.core.settle();  // A verdict that is shown is one that a crash cannot take back.
  Json transaction = std::move(describe_rows(call.core, rows, kShownBody)[0]);
  Json events = describe_events(txn, steps_of(call.core, txn), transaction["content"]);
  Json delivery;
  if (txn.status.state == TxnState::kCommitted) {
    if (const auto position = locate(call.core, txn.outcome)) delivery = describe_delivery(call.core, *position);
  }
  return {{"transaction", std::move(transaction)}, {"events", std::move(events)}, {"delivery", std::move(delivery)}};
}

Json act_on_transaction(const Call& call) {
  return outcome_of(call.path[0], or_throw(intervene(call, call.path[1], {call.path[0]}).front(), "id"));
}

Json act_on_transactions(const Call& call) {
  call.expect_fields({"action", "ids"});
  const std::string action = call.required_text("action");
  const std::vector<std::string> ids = call.ids();
  const auto results = intervene(call, action, ids);
  Json outcomes = Json::array();
  for (std::size_t i = 0; i < ids.size(); ++i) outcomes.push_back(outcome_of(ids[i], results[i]));
  return {{"results", std::move(outcomes)}};
}

}  // namespace escrow::http
