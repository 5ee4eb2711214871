#include "broker/doctor.h"

#include "base/properties.h"
#include "broker/directory.h"
#include "broker/survey.h"

namespace escrow::broker {
namespace {

constexpr std::size_t kGroupsWithoutProducer = 32;

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void examine_totals(const Broker& broker, std::vector<Finding>& findings) {
  const Vitals vitals = vitals_of(broker);
  if (vitals.refusing) {
    findings.push_back(
        {"diskFull",
         true,
         {},
         0,
         "The disk is full, and new sends are refused.",
         "Let consumers catch up, delete an abandoned group or free space. Sends resume by themselves."});
  }
  if (vitals.parked > 0) {
    findings.push_back({"parkedTransactions",
                        true,
                        {},
                        vitals.parked,
                        fmt::format("{} parked: the checks brought no verdict.", counted(vitals.parked, "transaction")),
                        "Look each up in the sender's database, then commit it or roll it back. If no check was "
                        "answered, give every producer of the group a transaction listener, then recheck."});
  }
  if (vitals.conflicted > 0) {
    findings.push_back(
        {"conflicts",
         false,
         {},
         vitals.conflicted,
         fmt::format("{} got verdicts that contradict each other.", counted(vitals.conflicted, "transaction")),
         "Compare each with the sender's database. A check should answer UNKNOWN while the local "
         "transaction may still be running."});
  }
  for (const auto& [group, count] : dead_letters_by_group(broker)) {
    if (count == 0) continue;
    const auto letters = static_cast<std::uint64_t>(count);
    findings.push_back({"deadLetters", false, group, letters,
                        fmt::format("Group {} has {}.", group, counted(letters, "dead letter")),
                        "Fix what made the consumer fail, then replay them; or delete them."});
  }
}

void examine_producers(const Broker& broker, std::vector<Finding>& findings) {
  for (const auto& [group, members] : broker.producers.unrelated_members()) {
    const auto describe = [&](const std::pair<ConnectionId, TopicId>& member) {
      return fmt::format("{} sends to {}", broker.clients.at(member.first).name(),
                         broker.context.catalog().topic(member.second).config.name);
    };
    findings.push_back({"sharedProducerGroup", false, group, broker.producers.members(group).size(),
                        fmt::format("Producer group {} seems to be shared by unrelated services: {}, and {}.", group,
                                    describe(members[0]), describe(members[1])),
                        "Give each service its own producer group. Otherwise one may be asked about another's "
                        "transaction, and answer ROLLBACK."});
  }
}

// Whether retention wants to delete the oldest message that the group has yet to consume.
bool holds_the_disk(const Broker& broker, const store::Group& group) {
  const Context& context = broker.context;
  const std::vector<LogPosition>& segments = context.store.log().segments();
  const LogPosition older_half = segments[segments.size() / 2];
  for (const auto& [topic, subscription] : group.subscriptions) {
    for (const QueueLag& queue : lag_by_queue(broker, group, subscription)) {
      if (queue.lag == 0) continue;
      const auto oldest =
          context.store.entry({broker.topics.find(topic)->config.id, queue.queue}, queue.end - queue.lag);
      if (context.now - oldest.time > context.config.retention) return true;
      if (broker.disk.wanted() > 0 && oldest.id.value < older_half.value) return true;
    }
  }
  return false;
}

// Only connected members count: a stored subscription outlives a corrected name, and a deleted topic.
void examine_subscriptions(const Broker& broker, const std::string& group, std::vector<Finding>& findings) {
  store::ByName<std::uint64_t> subscribers;
  for (const auto& [connection, member] : broker.members.roster(group)) {
    for (const auto& [topic, interest] : member.topics) ++subscribers[topic];
  }
  for (const auto& [topic, count] : subscribers) {
    if (route_of(broker.context, broker.topics, topic)) continue;
    findings.push_back({"missingTopic", false, group, count,
                        fmt::format("Group {} subscribes to topic {}, which does not exist.", group, topic),
                        "Correct the name in its consumers, or create the topic."});
  }
}

void examine_groups(const Broker& broker, std::vector<Finding>& findings) {
  for (const store::Group* group : application_groups(broker)) {
    const std::string& name = group->config.name;
    const std::size_t members = broker.members.roster(name).size();
    if (const std::string_view report = broker.members.disagreement(name); !report.empty()) {
      findings.push_back({"disagreeingSubscriptions", true, name, members,
                          fmt::format("The members of group {} disagree: {}.", name, report),
                          "Give every member the same subscriptions, or put them in separate groups."});
    }
    examine_subscriptions(broker, name, findings);
    if (holds_the_disk(broker, *group)) {
      const auto lag = static_cast<std::uint64_t>(lag_of(broker, *group));
      findings.push_back({"groupHoldsDisk", broker.disk.refusing(), name, lag,
                          fmt::format("Group {} holds the disk: it has {} to consume, and {} connected.", name,
                                      counted(lag, "message"), counted(members, "member")),
                          "Start its consumers, move its offsets forward, or delete the group if it is abandoned."});
    }
  }
}

}  // namespace

void diagnose(Broker& broker, std::function<void(std::vector<Finding>)> done) {
  std::vector<Finding> findings;
  examine_totals(broker, findings);
  examine_producers(broker, findings);
  examine_groups(broker, findings);

  // A transaction's row has only a hash of its group. The name is with the half.
  auto waiting = broker.checker.unanswerable();
  waiting.resize(std::min(waiting.size(), kGroupsWithoutProducer));
  std::vector<log::RecordRef> halves;
  halves.reserve(waiting.size());
  for (const auto& [txn, count] : waiting) halves.push_back(broker.context.store.txns().get(txn).delivery.body_ref());
  broker.context.store.log().read(halves, [findings, waiting, done = std::move(done)](const auto& read) mutable {
    for (std::size_t i = 0; i < waiting.size(); ++i) {
      const std::string_view group =
          read ? properties::find(store::content_of((*read)[i]).properties, properties::kProducerGroup) : "";
      findings.push_back({"noProducer", true, std::string(group), waiting[i].second,
                          fmt::format("No producer of group {} is connected to be asked about {}.", group,
                                      counted(waiting[i].second, "pending transaction")),
                          "Start a producer of that group, or settle them by hand. Nothing is lost meanwhile. From "
                          "5.3 on, a Java producer connects before its first send only with setTopics."});
    }
    std::ranges::stable_partition(findings, &Finding::is_error);
    done(std::move(findings));
  });
}

}  // namespace escrow::broker
