#include <algorithm>

#include "broker/limits.h"
#include "grpc/handlers.h"
#include "grpc/limits.h"
#include "grpc_schema/times.h"

namespace escrow::grpc {
namespace {

constexpr int kReceiveBatch = 32;
// A push consumer that is stopping first waits for its open receives.
constexpr std::chrono::seconds kPollTime{3};
constexpr int kReminders = 10;

void set_exponential(pb::RetryPolicy& policy, Millis first, Millis most) {
  pb::ExponentialBackoff& backoff = *policy.mutable_exponential_backoff();
  set_time(*backoff.mutable_initial(), first);
  set_time(*backoff.mutable_max(), most);
  backoff.set_multiplier(2);
}

broker::Member new_member() { return {.push = true, .has_share = false, .start = store::StartPolicy::kLast}; }

broker::Interest interest_of(const pb::FilterExpression& filter) {
  return {std::string(type_of(filter)), filter.expression()};
}

// Refusing Settings would leave Python waiting for ever, and end the checks on a producer's other topics. So the client
// hears of it from the call that needs what was refused.
bool accepted(const Request& request, const Outcome& outcome) {
  if (outcome) return true;
  request.service.warn(fmt::format("ignoring part of the settings of {}: {}",
                                   request.broker.clients.at(request.client->id).name(), outcome.message()));
  return false;
}

void settle_producer(Request& request, pb::Settings& settings) {
  pb::Publishing& publishing = *settings.mutable_publishing();
  for (const pb::Resource& topic : publishing.topics()) {
    if (accepted(request, check_topic(topic.name())) && accepted(request, request.caller.may_publish(topic.name()))) {
      request.client->publishes(topic.name());
    }
  }
  // It must be able to read its own half in a check.
  publishing.set_max_body_size(static_cast<std::int32_t>(
      std::min(request.broker.context.config.max_body_size, request.client->largest_reply() - limits::kEnvelopeRoom)));
  publishing.set_validate_message_type(true);
  settings.mutable_backoff_policy()->set_max_attempts(3);
  set_exponential(*settings.mutable_backoff_policy(), Millis(10), Millis(1000));
}

Outcome join(Request& request, const pb::Subscription& subscription) {
  const std::string& group = subscription.group().name();
  ESCROW_TRY(check_group(group));
  ESCROW_TRY(request.caller.may_join(group));
  broker::Member member = new_member();
  for (const pb::SubscriptionEntry& entry : subscription.subscriptions()) {
    const std::string& topic = entry.topic().name();
    if (accepted(request, request.caller.may_read(topic))) member.topics[topic] = interest_of(entry.expression());
  }
  return request.broker.members.join(request.client->id, group, std::move(member));
}

void settle_consumer(Request& request, pb::Settings& settings) {
  broker::Broker& broker = request.broker;
  pb::Subscription& subscription = *settings.mutable_subscription();
  const bool joined = accepted(request, join(request, subscription));
  static const store::Group kDefaults;
  const store::Group& group = joined ? *broker.groups.find(subscription.group().name()) : kDefaults;
  subscription.set_fifo(group.config.ordered);
  subscription.set_receive_batch_size(kReceiveBatch);
  set_time(*subscription.mutable_long_polling_timeout(), kPollTime);

  pb::RetryPolicy& policy = *settings.mutable_backoff_policy();
  policy.set_max_attempts(static_cast<int>(std::clamp<std::int64_t>(broker::Retries::limit(group) + 1, 1, 65535)));
  const auto steps = std::ssize(broker.context.config.delay_levels);
  const auto step = [&](std::int64_t failures) {
    return std::min<Millis>(broker.leases.retry_delay(failures), broker::limits::kInvisibility);
  };
  // Node ignores a list, and with it the number of attempts.
  if (request.client->is_node()) return set_exponential(policy, step(1), step(steps));
  for (std::int64_t failures = 1; failures <= steps; ++failures) {
    set_time(*policy.mutable_customized_backoff()->add_next(), step(failures));
  }
}

void bind_stream(Request& request) {
  Client& client = *request.client;
  if (client.telemetry() == request.reply) return;
  client.open_telemetry(request.reply);
  request.call.on_ended = [reply = request.reply, id = client.id] {
    if (Client* still = reply.service().clients().find(id)) still->close_telemetry(reply);
  };
}

}  // namespace

std::string_view type_of(const pb::FilterExpression& filter) {
  return filter.type() == pb::SQL ? broker::Filter::kSql92 : broker::Filter::kTag;
}

Outcome telemetry(Request& request, const pb::TelemetryCommand& command) {
  // Java renews a lost stream a second later even if it is closing by then, and would wait for its end for ever.
  if (request.client->key == request.session.terminated) {
    request.session.end(request.call, When::kNow);
    return {};
  }
  bind_stream(request);
  // The rest answer commands that the broker never gives.
  if (!command.has_settings()) return {};
  const pb::Settings& asked = command.settings();
  if (asked.has_publishing() == asked.has_subscription()) {
    request.session.abort(request.call, Ending::kInvalidArgument, "settings need either publishing or a subscription");
    return {};
  }
  Client& client = *request.client;
  if (asked.has_request_timeout()) client.request_timeout = std::max(millis_of(asked.request_timeout()), Millis(0));

  pb::TelemetryCommand answer;
  Outcome().write(*answer.mutable_status());
  pb::Settings& settings = *answer.mutable_settings() = asked;
  settings.clear_backoff_policy();
  settings.mutable_metric()->set_on(false);
  asked.has_publishing() ? settle_producer(request, settings) : settle_consumer(request, settings);
  request.reply.send(answer, When::kNow);

  // Node listens for this answer only after its last route query, so with several topics it may miss it.
  const int topics = asked.publishing().topics_size() + asked.subscription().subscriptions_size();
  if (client.is_node() && topics > 1 && !client.has_settings()) client.reminders = kReminders;
  client.keep_settings(std::move(answer));
  return {};
}

Outcome subscribe(Request& request, std::string_view group, std::string_view topic,
                  const pb::FilterExpression& filter) {
  const broker::Members::Roster& roster = request.broker.members.roster(group);
  const auto known = roster.find(request.client->id);
  if (known != roster.end()) {
    const auto interest = known->second.topics.find(topic);
    if (interest != known->second.topics.end() && interest->second.expression == filter.expression() &&
        interest->second.filter_type == type_of(filter)) {
      return {};
    }
  }
  ESCROW_TRY(check_group(group));
  ESCROW_TRY(check_topic(topic));
  ESCROW_TRY(broker::Filter::parse(type_of(filter), filter.expression()));
  broker::Member member = known == roster.end() ? new_member() : known->second;
  member.topics[std::string(topic)] = interest_of(filter);
  return request.broker.members.join(request.client->id, group, std::move(member));
}

Outcome heartbeat(Request& request, const pb::HeartbeatRequest& /*beat*/) {
  request.reply.finish(Outcome(), When::kNow);
  return {};
}

Outcome terminate(Request& request, const pb::NotifyClientTerminationRequest& /*notice*/) {
  request.broker.members.leave_all_but(request.client->id, {});
  if (request.client->language == "JAVA") request.session.terminated = request.client->key;
  request.service.clients().remove(*request.client);
  request.reply.finish(Outcome(), When::kNow);
  return {};
}

}  // namespace escrow::grpc
