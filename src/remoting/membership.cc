#include "base/logging.h"
#include "broker/assignment.h"
#include "broker/names.h"
#include "remoting/handlers.h"
#include "remoting/shapes.h"

namespace escrow::remoting {
namespace {

using json::array;
using json::object;

store::StartPolicy start_policy(std::string_view name) {
  if (name == "CONSUME_FROM_FIRST_OFFSET") return store::StartPolicy::kFirst;
  if (name == "CONSUME_FROM_TIMESTAMP") return store::StartPolicy::kTimestamp;
  return store::StartPolicy::kLast;  // Clients treat the legacy names so.
}

broker::Member decode_member(const json::Value& data) {
  broker::Member member{.push = data["consumeType"].text() != "CONSUME_ACTIVELY",
                        .broadcast = data["messageModel"].text() == "BROADCASTING",
                        .start = start_policy(data["consumeFromWhere"].text())};
  for (const json::Value& subscription : data["subscriptionDataSet"].elements()) {
    member.topics[subscription["topic"].text()] = {
        subscription["expressionType"].text(), subscription["subString"].text(), subscription["subVersion"].number(0)};
  }
  return member;
}

// A member that may not read one of its topics would still be given queues of it, which nobody would then read.
Status check_member(const broker::Caller& caller, const json::Value& data) {
  for (const json::Value& subscription : data["subscriptionDataSet"].elements()) {
    ESCROW_TRY(caller.may_read(subscription["topic"].text()));
  }
  return caller.may_join(data["groupName"].text());
}

}  // namespace

Status heartbeat(Request& request) {
  const auto body = json::Value::parse(request.frame.body);
  ESCROW_TRY(body);
  broker::Broker& broker = request.broker;
  const ConnectionId connection = request.session.id();
  ESCROW_TRY(broker.clients.identify(connection, (*body)["clientID"].text(), wire::name_of(request.frame.language),
                                     request.frame.version));
  // One process sends one heartbeat for all its groups, so a group that is refused must not shut out the others.
  const auto report = [&](const Status& status) {
    if (status || !request.service.refusals.worth_logging(status.error().message, broker.context.now)) return;
    say::warning("ignoring part of the heartbeat of {}: {}", broker.clients.at(connection).name(),
                 status.error().message);
  };
  for (const json::Value& producer : (*body)["producerDataSet"].elements()) {
    const std::string group = producer["groupName"].text();
    const Status named = broker::names::check_group(group);
    if (named) broker.producers.enrol(connection, group);
    report(named);
  }
  std::set<std::string> groups;
  for (const json::Value& consumer : (*body)["consumerDataSet"].elements()) {
    groups.insert(consumer["groupName"].text());
    if (const Status allowed = check_member(request.caller, consumer); !allowed) {
      report(allowed);
      continue;
    }
    report(broker.members.join(connection, consumer["groupName"].text(), decode_member(consumer)));
  }
  broker.members.leave_all_but(connection, groups);
  request.reply.done();
  return {};
}

Status unregister(Request& request) {
  request.broker.producers.leave(request.session.id(), request.frame.fields.text("producerGroup"));
  request.broker.members.leave(request.session.id(), request.frame.fields.text("consumerGroup"));
  request.broker.context.store.log_offsets();  // A consumer commits its last offsets, one-way, just before this.
  request.reply.done();
  return {};
}

Status list_consumers(Request& request) {
  const std::string_view group = request.text("consumerGroup");
  ESCROW_TRY(request.valid());
  const std::vector<std::string> ids = request.broker.members.client_ids(group, request.session.id());
  if (ids.empty()) return fail(Fault::kNotFound, "no consumer of group '{}' is connected", excerpt(group));
  request.reply.body(object({{"consumerIdList", array({ids.begin(), ids.end()})}}).str());
  return {};
}

Status check_filter(Request& request) {
  const auto body = json::Value::parse(request.frame.body);
  ESCROW_TRY(body);
  const json::Value subscription = (*body)["subscriptionData"];
  ESCROW_TRY(broker::Filter::parse(subscription["expressionType"].text(), subscription["subString"].text()));
  request.reply.body({});
  return {};
}

Status lock_queues(Request& request) {
  const auto body = json::Value::parse(request.frame.body);
  ESCROW_TRY(body);
  broker::Broker& broker = request.broker;
  const std::string group = (*body)["consumerGroup"].text();
  const std::string client = (*body)["clientId"].text();
  std::vector<store::QueueKey> queues;
  for (const json::Value& queue : (*body)["mqSet"].elements()) {
    if (const auto key = broker.topics.queue(queue["topic"].text(), queue["queueId"].number(-1)))
      queues.push_back(*key);
  }
  if (request.frame.request() == wire::RequestCode::kUnlockBatchMq) {
    broker.locks.release(group, client, queues);
    request.reply.done();
    return {};
  }
  ESCROW_TRY(broker.locks.acquire(group, client, queues));
  std::vector<json::Text> held;
  held.reserve(queues.size());
  for (const store::QueueKey key : queues) held.push_back(message_queue(broker.context, key));
  request.reply.body(object({{"lockOKMQSet", array(held)}}).str(), When::kSettled);
  return {};
}

Status assign_queues(Request& request) {
  const auto body = json::Value::parse(request.frame.body);
  ESCROW_TRY(body);
  const std::string strategy = (*body)["strategyName"].text();
  if (strategy != "AVG" && strategy != "AVG_BY_CIRCLE") {
    return fail(Fault::kInvalid, "the broker assigns by AVG or AVG_BY_CIRCLE, not by '{}'", excerpt(strategy));
  }
  const broker::ShareQuery query{
      .connection = request.session.id(),
      .client = (*body)["clientId"].text(),
      .group = (*body)["consumerGroup"].text(),
      .topic = (*body)["topic"].text(),
      .how = strategy == "AVG" ? broker::Allocation::kBlocks : broker::Allocation::kRoundRobin,
      .broadcast = (*body)["messageModel"].text() == "BROADCASTING"};
  broker::Broker& broker = request.broker;
  std::vector<json::Text> assignments;
  for (const auto& [broker_name, queue] :
       share_of(broker.context, broker.topics, broker.groups, broker.members, query)) {
    assignments.push_back(object(
        {{"messageQueue", message_queue(broker_name, query.topic, queue)}, {"mode", queue < 0 ? "POP" : "PULL"}}));
  }
  request.reply.body(object({{"messageQueueAssignments", array(assignments)}}).str());
  return {};
}

Status set_request_mode(Request& request) {
  const auto body = json::Value::parse(request.frame.body);
  ESCROW_TRY(body);
  const std::string mode = (*body)["mode"].text();
  if (mode != "PULL" && mode != "POP") return fail(Fault::kInvalid, "the mode is PULL or POP, not '{}'", excerpt(mode));
  ESCROW_TRY(request.broker.groups.set_popped((*body)["consumerGroup"].text(), (*body)["topic"].text(), mode == "POP"));
  request.reply.done();
  return {};
}

}  // namespace escrow::remoting
