#include "broker/members.h"

#include <algorithm>

#include "base/logging.h"
#include "broker/disagreement.h"
#include "broker/limits.h"
#include "broker/names.h"

namespace escrow::broker {
namespace {

constexpr std::chrono::seconds kRememberMissing{60};
// A client that is told to rebalance fetches a route it lacks, but only uses it the next time it is told.
constexpr Millis kReminder{300};
constexpr std::size_t kLoggedAtOnce = 64;
constexpr Millis kLoggingGap{1000};

bool same_topics(const Member& a, const Member& b) {
  const auto name = [](const auto& topic) -> const std::string& { return topic.first; };
  return std::ranges::equal(a.topics, b.topics, {}, name, name);
}

std::size_t weight_of(const Member& member) {
  std::size_t weight = 1;
  for (const auto& [topic, interest] : member.topics) {
    weight += limits::filter_weight(interest.expression) + limits::filter_weight(interest.filter_type) - 1;
  }
  return weight;
}

}  // namespace

Members::Members(Context& context, const Clients& clients, Topics& topics, Groups& groups)
    : context_(context), clients_(clients), topics_(topics), groups_(groups) {
  for (const auto& [name, group] : context.catalog().groups()) {
    if (group.members.empty()) continue;
    Live& live = live_[name];
    for (const std::string& id : group.members) live.missing[id] = context.now + kRememberMissing;
    review_at(name, live, context.now + kRememberMissing);
  }
}

// A member that asks for no more than it has is never refused.
Status Members::check_room(const store::Group& group, ConnectionId connection, const Member& member) const {
  const auto is_new = [&](const auto& topic) { return !group.subscriptions.contains(topic.first); };
  const auto added = static_cast<std::size_t>(std::ranges::count_if(member.topics, is_new));
  // Old subscriptions go only while the group has members, so a wholly new set must fit beside them.
  if (member.topics.size() > limits::kSubscriptionsPerGroup ||
      (added > 0 && group.subscriptions.size() + added > 2 * limits::kSubscriptionsPerGroup)) {
    return fail(Fault::kForbidden,
                "a group may subscribe to at most {} topics, beside as many that it has not yet dropped; it drops "
                "those that its connected members have not wanted for {} minutes",
                limits::kSubscriptionsPerGroup, std::chrono::floor<std::chrono::minutes>(kRollingDeploy).count());
  }
  const std::string& id = clients_.at(connection).id;
  if (const auto live = live_.find(group.config.name);
      live != live_.end() && live->second.roster.size() + live->second.missing.size() >= limits::kMembersPerGroup &&
      !live->second.missing.contains(id) && !std::ranges::binary_search(live->second.announced_ids, id)) {
    return fail(Fault::kForbidden, "the limit of {} members of a group is reached; one that left counts for {} s",
                limits::kMembersPerGroup, kRememberMissing.count());
  }
  std::size_t weight = weight_ + weight_of(member);
  if (weight <= limits::kSubscriptions) return {};
  for (const auto& [other, old] : roster(group.config.name)) {
    if (clients_.at(other).id == id) weight -= weight_of(old);
  }
  if (weight <= limits::kSubscriptions) return {};
  return fail(Fault::kForbidden, "the limit of {} subscriptions of all connected consumers is reached",
              limits::kSubscriptions);
}

Status Members::join(ConnectionId connection, std::string_view name, Member member) {
  const auto group = groups_.use(name);
  ESCROW_TRY(group);
  ESCROW_TRY(check_room(**group, connection, member));
  for (auto& [topic, interest] : member.topics) {
    ESCROW_TRY(names::check_topic(topic));
    interest.filter = Filter::parse(interest.filter_type, interest.expression);
  }
  if (!member.broadcast && !names::is_tool_group(name)) {
    topics_.of_group(names::retry_topic(name), (*group)->config.retry_queues);
  }

  Live& live = live_[std::string(name)];
  const std::string& id = clients_.at(connection).id;
  std::erase_if(live.roster, [&](const auto& old) {
    const bool replaced = old.first == connection || clients_.at(old.first).id == id;
    if (replaced) weight_ -= weight_of(old.second);
    return replaced && old.first != connection;
  });
  weight_ += weight_of(member);
  live.strangers.erase(connection);
  live.missing.erase(id);
  const auto old = live.roster.find(connection);
  const bool topics_changed = old == live.roster.end() || !same_topics(old->second, member);
  live.roster[connection] = std::move(member);
  groups_of_[connection].emplace(name);
  review(std::string(name), topics_changed);
  return {};
}

void Members::leave(ConnectionId connection, std::string_view group) {
  const auto groups = groups_of_.find(connection);
  if (groups != groups_of_.end() && groups->second.erase(std::string(group)) != 0) {
    remove(connection, std::string(group), false);
  }
}

void Members::leave_all_but(ConnectionId connection, const std::set<std::string>& groups) {
  const auto joined = groups_of_.find(connection);
  if (joined == groups_of_.end()) return;
  std::vector<std::string> left;
  std::ranges::set_difference(joined->second, groups, std::back_inserter(left));
  for (const std::string& group : left) leave(connection, group);
}

void Members::disconnect(ConnectionId connection) {
  const auto groups = groups_of_.extract(connection);
  if (!groups) return;
  for (const std::string& group : groups.mapped()) remove(connection, group, true);
}

void Members::remove(ConnectionId connection, const std::string& group, bool may_return) {
  const auto live = live_.find(group);
  if (live == live_.end()) return;
  live->second.strangers.erase(connection);
  if (const auto member = live->second.roster.extract(connection)) {
    weight_ -= weight_of(member.mapped());
    if (may_return) live->second.missing[clients_.at(connection).id] = context_.now + kRememberMissing;
  }
  review(group);
}

void Members::note_activity(std::string_view group, ConnectionId connection) {
  const auto live = live_.find(group);
  if (live == live_.end() || live->second.missing.empty() || live->second.roster.contains(connection)) return;
  if (!live->second.strangers.insert(connection).second) return;
  groups_of_[connection].emplace(group);
  review(std::string(group));
}

std::vector<std::string> Members::client_ids(std::string_view group, ConnectionId asker) {
  note_activity(group, asker);
  const auto live = live_.find(group);
  return live == live_.end() ? std::vector<std::string>() : live->second.announced_ids;
}

const Members::Roster& Members::roster(std::string_view group) const {
  static const Roster kNobody;
  const auto live = live_.find(group);
  return live == live_.end() ? kNobody : live->second.roster;
}

const Dispute* Members::dispute(std::string_view group, std::string_view topic) const {
  const auto live = live_.find(group);
  if (live == live_.end()) return nullptr;
  const auto found = live->second.disputes.find(topic);
  return found == live->second.disputes.end() ? nullptr : &found->second;
}

std::string_view Members::disagreement(std::string_view group) const {
  const auto live = live_.find(group);
  return live == live_.end() ? std::string_view() : live->second.reported;
}

std::vector<std::string> Members::groups_of(ConnectionId connection) const {
  const auto groups = groups_of_.find(connection);
  if (groups == groups_of_.end()) return {};
  return {groups->second.begin(), groups->second.end()};
}

// Brings everything that follows from a group's roster up to date.
void Members::review(const std::string& name, bool topics_changed) {
  Live& live = live_.at(name);
  std::erase_if(live.missing, [&](const auto& missing) { return missing.second <= context_.now; });
  if (live.missing.empty()) live.strangers.clear();

  std::vector<std::string> present;
  for (const auto& [connection, member] : live.roster) present.push_back(clients_.at(connection).id);
  std::vector<std::string> known = present;
  for (const auto& [id, until] : live.missing) {
    known.push_back(id);
    review_at(name, live, until);
  }
  std::ranges::sort(present);
  std::ranges::sort(known);

  if (const store::Group* group = groups_.find(name)) {
    // Each record lists all members, so a large group that logged every change would write the square of its size.
    const bool may_log = known.size() <= kLoggedAtOnce || abs(context_.now - live.logged_at) >= kLoggingGap;
    if (group->members != known && may_log) {
      context_.store.append(store::MembersSet{name, known});
      live.logged_at = context_.now;
    }
    if (group->members != known) review_at(name, live, context_.now + kLoggingGap);
    review_subscriptions(*group, live);
  }
  if (std::string report = describe_disagreement(live.roster, clients_, topics_); report != live.reported) {
    if (!report.empty()) say::warning("members of group {} disagree: {}", name, report);
    live.reported = std::move(report);
  }

  const std::vector<std::string>& ids = live.strangers.empty() ? present : known;
  const bool reminding = live.remind_at <= context_.now;
  if (reminding) live.remind_at = kNever;
  if (ids != live.announced_ids || topics_changed || reminding) notify(name, live);
  live.announced_ids = ids;
  review_at(name, live, live.remind_at);
  if (known.empty()) live_.erase(name);
}

void Members::review_subscriptions(const store::Group& group, Live& live) {
  const std::string& name = group.config.name;
  store::ByName<Dispute> disputes;
  const auto wishes = combine_wishes(live.roster);
  for (const auto& [topic, wish] : wishes) {
    // A disagreement outlasts a broken connection or a restart, since the members that are missing may be back.
    const auto stored = group.subscriptions.find(topic);
    const bool unsettled = !live.missing.empty() && stored != group.subscriptions.end() && stored->second.announced &&
                           stored->second.filter == kDisputedFilter;
    const bool agreed = wish.filters.size() == 1 && !unsettled;
    groups_.subscribe({.group = name,
                       .topic = topic,
                       .filter_type = std::string(agreed ? wish.filters.front().type() : Filter::kTag),
                       .filter = std::string(agreed ? wish.filters.front().expression() : kDisputedFilter),
                       .start = wish.start,
                       .broadcast = wish.broadcast,
                       .announced = true});
    std::vector<Filter> filters = wish.filters;
    if (unsettled && !live.strangers.empty()) filters.emplace_back();  // A stranger may want anything.
    if (filters.size() == 1 || wish.broadcast) continue;
    const auto old = live.disputes.find(topic);
    disputes[topic] = {std::move(filters), old == live.disputes.end() ? context_.now : old->second.since};
  }
  live.disputes = std::move(disputes);

  // A group with no member at all has only stopped, and keeps its subscriptions.
  store::ByName<Timestamp> unwanted;
  std::vector<store::Subscription> dropped;
  for (const auto& [topic, subscription] : group.subscriptions) {
    if (live.roster.empty() || !subscription.announced || wishes.contains(topic)) continue;
    const auto old = live.unwanted_since.find(topic);
    const Timestamp since = old == live.unwanted_since.end() ? context_.now : old->second;
    if (since + kRollingDeploy <= context_.now) {
      dropped.push_back(subscription);
    } else {
      review_at(name, live, (unwanted[topic] = since) + kRollingDeploy);
    }
  }
  live.unwanted_since = std::move(unwanted);
  for (const store::Subscription& subscription : dropped) groups_.unsubscribe(subscription);
}

void Members::review_at(const std::string& group, Live& live, Timestamp at) {
  if (at < live.next_review) reviews_.add(live.next_review = at, group);
}

void Members::notify(const std::string& group, const Live& live) {
  for (const auto& [connection, member] : live.roster) clients_.at(connection).peer->rebalance(group);
  for (const ConnectionId connection : live.strangers) clients_.at(connection).peer->rebalance(group);
}

void Members::run() {
  for (const std::string& topic : topics_.take_changed()) {
    if (names::is_retry_topic(topic)) continue;
    for (auto& [name, live] : live_) {
      const auto subscribes = [&](const auto& member) { return member.second.topics.contains(topic); };
      if (std::ranges::none_of(live.roster, subscribes)) continue;
      notify(name, live);
      review_at(name, live, live.remind_at = context_.now + kReminder);
    }
  }
  while (reviews_.next() <= context_.now) {
    const std::string name = reviews_.pop();
    const auto live = live_.find(name);
    if (live == live_.end() || live->second.next_review > context_.now) continue;
    live->second.next_review = kNever;
    review(name);
  }
}

}  // namespace escrow::broker
