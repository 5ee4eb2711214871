#include "broker/producers.h"

#include <algorithm>
#include <tuple>

#include "base/hash.h"

namespace escrow::broker {
namespace {

// Java drops checks once 2,000 wait. The groups on a connection share its slots, so that none can take them all.
constexpr std::size_t kSlotsPerConnection = 256;
constexpr std::size_t kMinSlots = 4;
constexpr std::uint64_t kSlotBytes = 8 * kMiB;
constexpr std::size_t kGroupsPerConnection = 10'000;
constexpr std::size_t kGroupsAlwaysAllowed = 16;
constexpr std::size_t kEnrolments = 200'000;  // Of all connections.
constexpr Millis kExpiryPrecision{100};

}  // namespace

void Producers::enrol(ConnectionId connection, std::string_view group, TopicId topic) {
  const GroupHash hash = hash64(group);
  if (!is_member(connection, hash)) {
    const std::size_t most = enrolments_ < kEnrolments ? kGroupsPerConnection : kGroupsAlwaysAllowed;
    if (groups_of_[connection].size() >= most) return;
    ++enrolments_;
  }
  Group& producers = groups_[hash];
  const auto [producer, joined] = producers.members.try_emplace(connection);
  if (joined) {
    producers.name = group;
    groups_of_[connection].insert(hash);
    news_ = true;
  }
  if (topic) producer->second.topics.insert(topic);
}

void Producers::leave(ConnectionId connection, std::string_view group) {
  const auto groups = groups_of_.find(connection);
  if (groups != groups_of_.end() && groups->second.erase(hash64(group)) != 0) remove(connection, hash64(group));
}

void Producers::disconnect(ConnectionId connection) {
  const auto groups = groups_of_.extract(connection);
  if (!groups) return;
  for (const GroupHash group : groups.mapped()) remove(connection, group);
}

void Producers::remove(ConnectionId connection, GroupHash group) {
  const auto producers = groups_.find(group);
  enrolments_ -= producers->second.members.erase(connection);
  if (producers->second.members.empty()) groups_.erase(producers);
  news_ = true;
}

std::vector<ConnectionId> Producers::members(std::string_view group) const {
  std::vector<ConnectionId> connections;
  if (const auto found = groups_.find(hash64(group)); found != groups_.end()) {
    for (const auto& [connection, producer] : found->second.members) connections.push_back(connection);
  }
  std::ranges::sort(connections);
  return connections;
}

bool Producers::is_member(ConnectionId connection, GroupHash group) const {
  const auto found = groups_.find(group);
  return found != groups_.end() && found->second.members.contains(connection);
}

std::vector<std::string> Producers::groups_of(ConnectionId connection) const {
  std::vector<std::string> names;
  if (const auto groups = groups_of_.find(connection); groups != groups_of_.end()) {
    for (const GroupHash group : groups->second) names.emplace_back(name_of(group));
  }
  std::ranges::sort(names);
  return names;
}

std::vector<Producers::Strangers> Producers::unrelated_members() const {
  std::vector<Strangers> found;
  for (const auto& [hash, group] : groups_) {
    const auto topic_count = [](const auto& member) { return member.second.topics.size(); };
    const auto widest = std::ranges::max_element(group.members, {}, topic_count);
    const auto shared = [&](TopicId topic) { return widest->second.topics.contains(topic); };
    for (const auto& [connection, producer] : group.members) {
      if (producer.topics.empty() || std::ranges::any_of(producer.topics, shared)) continue;
      found.push_back(
          {group.name, {{{widest->first, *widest->second.topics.begin()}, {connection, *producer.topics.begin()}}}});
      break;
    }
  }
  return found;
}

bool Producers::has_room(ConnectionId connection, const Producer& producer) const {
  const std::size_t share = std::max(kMinSlots, kSlotsPerConnection / groups_of_.at(connection).size());
  return producer.slots.size() < share && producer.slot_bytes < kSlotBytes &&
         !clients_.at(connection).peer->congested();
}

ConnectionId Producers::take_slot(TxnId id, const store::Txn& txn, ConnectionId sender) {
  const auto group = groups_.find(txn.group);
  if (group == groups_.end()) return {};

  const std::string& topic = context_.catalog().topic(txn.delivery.topic).config.name;
  const auto barred = [&](ConnectionId connection) {
    return (context_.access.enabled() && !context_.access.may_publish(connection, topic)) ||
           !clients_.at(connection).peer->can_answer(group->second.name, topic, txn.delivery.body_size);
  };
  // Lowest first. A producer that is merely busy still outranks one that does not publish the topic: that may be
  // another service under the same group name, whose answer would be wrong.
  const bool overdue = context_.now >= std::max(txn.stored_at, txn.status.changed_at) + context_.config.max_check_gap;
  const auto rank = [&](ConnectionId connection, const Producer& producer) {
    const auto ignored = txn.status.checks == 0 ? 0 : std::ranges::count(producer.slots, id, &Slot::txn);
    const bool full = !has_room(connection, producer);
    // One that reads nothing gets no check that could expire, so it would never count as silent.
    const bool stuck = full && (producer.silent || (overdue && producer.slots.empty()));
    return std::tuple(barred(connection), stuck, ignored, producer.silent,
                      !producer.topics.contains(txn.delivery.topic), full, connection != sender, producer.slots.size(),
                      connection);
  };
  auto& members = group->second.members;
  auto best = members.find(sender);
  const bool sender_will_do =
      best != members.end() && txn.status.checks == 0 && !best->second.silent && has_room(sender, best->second);
  if (!sender_will_do || barred(sender)) {
    best = members.begin();
    auto best_rank = rank(best->first, best->second);
    for (auto other = std::next(best); other != members.end(); ++other) {
      if (const auto other_rank = rank(other->first, other->second); other_rank < best_rank) {
        best = other;
        best_rank = other_rank;
      }
    }
  }
  auto& [connection, producer] = *best;
  if (!has_room(connection, producer) || barred(connection)) return {};
  producer.slots.push_back({id, context_.now + context_.config.max_check_gap, txn.delivery.body_size});
  producer.slot_bytes += txn.delivery.body_size;
  next_expiry_ = std::min(next_expiry_, producer.slots.back().expires);
  return connection;
}

void Producers::free_slot(ConnectionId connection, GroupHash group, TxnId id) {
  const auto producers = groups_.find(group);
  if (producers == groups_.end()) return;
  const auto free_in = [&](Producer& producer) {
    const auto slot = std::ranges::find(producer.slots, id, &Slot::txn);
    if (slot == producer.slots.end()) return false;
    producer.slot_bytes -= slot->bytes;
    producer.slots.erase(slot);
    producer.silent = false;
    return news_ = true;
  };
  auto& members = producers->second.members;
  if (const auto found = members.find(connection); found != members.end()) {
    found->second.silent = false;
    free_in(found->second);
    return;
  }
  // A client that knows the broker by a host name answers on a connection of its own.
  for (auto& [other, producer] : members) {
    if (free_in(producer)) return;
  }
}

void Producers::expire_slots() {
  if (context_.now < next_expiry_) return;
  next_expiry_ = kNever;
  news_ = true;
  for (auto& [hash, group] : groups_) {
    for (auto& [connection, producer] : group.members) {
      auto slot = producer.slots.begin();
      for (; slot != producer.slots.end() && slot->expires <= context_.now; ++slot) {
        producer.slot_bytes -= slot->bytes;
        producer.silent = true;
      }
      producer.slots.erase(producer.slots.begin(), slot);
      if (producer.slots.empty()) continue;
      next_expiry_ = std::min(next_expiry_, std::max(producer.slots.front().expires, context_.now + kExpiryPrecision));
    }
  }
}

}  // namespace escrow::broker
