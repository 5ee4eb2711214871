#include "broker/leases.h"

#include "broker/directives.h"
#include "broker/limits.h"

namespace escrow::broker {
namespace {

using store::Lease;

constexpr Millis kRenewAhead = Leases::kRenewedFor / 2;
constexpr Millis kAfterDisconnect{1000};
constexpr Millis kReviewGap{20};  // A review walks the whole window.

Error stale() { return fail(Fault::kNotFound, "the receipt handle has expired, or is none of this group's"); }

}  // namespace

Leases::Leases(Context& context, const Clients& clients, Groups& groups, Retries& retries)
    : context_(context), clients_(clients), groups_(groups), retries_(retries) {
  for (const auto& [name, group] : context.catalog().groups()) {
    for (const auto& [queue, window] : group.windows) {
      auto& entry = *indexes_.try_emplace({name, queue}).first;
      for (const auto& [offset, lease] : window.leases) note(entry, window, offset, lease);
    }
  }
}

Millis Leases::retry_delay(std::int64_t deliveries) const { return delay_of_level(context_.config, deliveries); }

const Lease* Leases::current(const store::Group* group, const Handle& handle) const {
  const Lease* lease = group == nullptr ? nullptr : group->lease(handle.queue, handle.offset);
  return lease != nullptr && lease->deliveries > 0 && lease->given_at == handle.given_at ? lease : nullptr;
}

Status Leases::acknowledge(std::string_view name, const Handle& handle) {
  const store::Group* group = groups_.find(name);
  if (const Lease* lease = current(group, handle); lease != nullptr && !has_expired(*lease)) {
    replace(*group, handle, nullptr);
    return {};
  }
  if (group != nullptr && group->has_consumed(handle.queue, handle.offset) && context_.now < handle.until) return {};
  return stale();
}

Result<Handle> Leases::change(std::string_view name, const Handle& handle, Millis invisibility) {
  ESCROW_TRY(limits::check_invisibility(invisibility));
  const store::Group* group = groups_.find(name);
  const Lease* old = current(group, handle);
  if (old == nullptr || has_expired(*old)) return stale();
  Lease lease = *old;
  if (std::exchange(lease.holder, {})) invisibility = std::max(invisibility, retry_delay(lease.deliveries));
  lease.until = context_.now + invisibility;
  lease.attempt = 0;
  replace(*group, handle, &lease);
  return Handle{handle.queue, handle.offset, handle.given_at, lease.until};
}

void Leases::give_back(std::string_view name, const Handle& handle) {
  const store::Group* group = groups_.find(name);
  if (const Lease* old = current(group, handle)) {
    const Lease lease{.given_at = old->given_at,
                      .lane = old->lane,
                      .topic = old->topic,
                      .deliveries = static_cast<std::uint16_t>(old->deliveries - 1)};
    replace(*group, handle, &lease);
  }
}

void Leases::reject(std::string name, const Handle& handle, std::function<void(Status)> done) {
  if (current(groups_.find(name), handle) == nullptr) return done({});
  const store::QueueEntry entry = context_.entry_at(handle.queue, handle.offset);
  if (!context_.has_body(entry.delivery)) {
    replace(*groups_.find(name), handle, nullptr);
    return done({});
  }
  const log::RecordRef body = entry.delivery.body_ref();
  context_.store.log().read({&body, 1}, [this, name = std::move(name), handle, entry, done](const auto& read) {
    const store::Group* group = groups_.find(name);
    const Lease* lease = current(group, handle);
    if (lease == nullptr || !context_.has_body(entry.delivery)) return reject(name, handle, done);
    if (!read) return done(read.error());
    Message message{entry.id, entry.delivery};
    message.delivery.attempt += lease->deliveries - 1;
    message.content = store::content_of(read->front());
    retries_.bury(*group, message, Cause::kRejected);  // First, so that a crash in between loses nothing.
    replace(*group, handle, nullptr);
    done({});
  });
}

// Puts `lease` in the place of the current one, or ends that.
void Leases::replace(const store::Group& group, const Handle& handle, const Lease* lease) {
  store::LeasesSet change{.queue = handle.queue, .next = group.window(handle.queue)->next};
  if (lease != nullptr) {
    change.leases.emplace_back(handle.offset, *lease);
  } else {
    change.ended.push_back(handle.offset);
  }
  record(group, std::move(change));
}

void Leases::record(const store::Group& group, store::LeasesSet change) {
  const QueueKey queue = change.queue;
  auto entry = indexes_.find(KeyView(group.config.name, queue));
  if (entry == indexes_.end()) entry = indexes_.try_emplace({group.config.name, queue}).first;
  Index& index = entry->second;

  std::vector<std::uint64_t> freed;
  const auto forget = [&](QueueOffset offset, bool ends) {
    const Lease* old = group.lease(queue, offset);
    if (old == nullptr) return;
    index.ready.erase(offset);
    index.unanswered.erase(old->attempt);
    if (ends && index.lanes.erase({old->lane, offset}) != 0) freed.push_back(old->lane);
  };
  for (const QueueOffset offset : change.ended) forget(offset, true);
  for (const auto& [offset, lease] : change.leases) forget(offset, false);

  std::vector<std::pair<QueueOffset, std::uint64_t>> expired;  // With their lanes.
  for (const auto& [offset, lease] : change.leases) {
    note_terms(*entry, offset, lease);
    if (has_expired(lease)) expired.emplace_back(offset, lease.lane);
  }

  change.group = group.config.name;
  context_.store.append(std::move(change));
  const store::Window* window = group.window(queue);
  for (const auto& [offset, lane] : expired) note_expired(*entry, *window, offset, lane);
  for (const std::uint64_t lane : freed) {
    if (const auto head = head_of(index, window, lane)) note(*entry, *window, *head, window->leases.at(*head));
  }
  // A window that was full has room again.
  if (window != nullptr && window->leases.size() + 1 >= limits::kLeasesPerQueue) news_.push_back(queue);
  review_at(*entry, context_.now + kRenewedFor);  // That is when an unused index goes.
}

std::optional<QueueOffset> Leases::head_of(Index& index, const store::Window* window, std::uint64_t lane) {
  auto first = index.lanes.lower_bound({lane, 0});
  for (; first != index.lanes.end() && first->first == lane; first = index.lanes.erase(first)) {
    const Lease* lease = window == nullptr ? nullptr : window->find(first->second);
    if (lease != nullptr && lease->lane == lane) return first->second;
  }
  return {};
}

// Enters a lease in the index. Those of one lane must come oldest first.
void Leases::note(Indexes::value_type& entry, const store::Window& window, QueueOffset offset, const Lease& lease) {
  note_terms(entry, offset, lease);
  if (has_expired(lease)) note_expired(entry, window, offset, lease.lane);
}

// The part of that which does not need the lease to be in its window yet.
void Leases::note_terms(Indexes::value_type& entry, QueueOffset offset, const Lease& lease) {
  Index& index = entry.second;
  if (lease.lane != 0) index.lanes.emplace(lease.lane, offset);
  if (lease.attempt != 0) index.unanswered.insert(lease.attempt);
  if (lease.holder && index.holders.insert(lease.holder).second) holdings_.emplace(lease.holder, entry.first);
  if (!has_expired(lease)) review_at(entry, lease.holder ? lease.until - kRenewAhead : lease.until);
}

void Leases::note_expired(Indexes::value_type& entry, const store::Window& window, QueueOffset offset,
                          std::uint64_t lane) {
  Index& index = entry.second;
  if (lane != 0 && head_of(index, &window, lane) != offset) return;
  const QueueKey queue = entry.first.second;
  if (index.ready.insert(offset).second && (news_.empty() || news_.back() != queue)) news_.push_back(queue);
}

bool Leases::has_unanswered(const store::Group& group, QueueKey queue, std::uint64_t attempt) const {
  const auto entry = indexes_.find(KeyView(group.config.name, queue));
  return entry != indexes_.end() && entry->second.unanswered.contains(attempt);
}

bool Leases::is_lane_busy(const store::Group& group, QueueKey queue, std::uint64_t lane) {
  const auto entry = indexes_.find(KeyView(group.config.name, queue));
  return entry != indexes_.end() && head_of(entry->second, group.window(queue), lane);
}

// Whether a receive of that topic may yet come.
bool Leases::is_awaited(const store::Group& group, TopicId topic) const {
  if (!topic) return false;
  const store::TopicConfig& config = context_.catalog().topic(topic).config;
  return !config.deleted && group.subscriptions.contains(config.name);
}

std::vector<QueueOffset> Leases::ready(const store::Group& group, QueueKey queue, TopicId topic, std::size_t most) {
  std::vector<QueueOffset> offsets;
  const store::Window* window = group.window(queue);
  if (window == nullptr) return offsets;
  auto& entry = *indexes_.find(KeyView(group.config.name, queue));
  Index& index = entry.second;
  for (auto offset = index.ready.begin(); offset != index.ready.end() && offsets.size() < most;) {
    const Lease* lease = window->find(*offset);
    if (lease != nullptr && has_expired(*lease) &&
        (lease->lane == 0 || head_of(index, window, lease->lane) == *offset)) {
      if (lease->topic == topic || !is_awaited(group, lease->topic) || queue.topic == topic) offsets.push_back(*offset);
      ++offset;
    } else {
      if (lease != nullptr && !has_expired(*lease)) review_at(entry, lease->until);  // The clock was set back.
      offset = index.ready.erase(offset);
    }
  }
  return offsets;
}

std::vector<Leases::Indexes::iterator> Leases::take_holdings(ConnectionId connection) {
  std::vector<Indexes::iterator> entries;
  auto holding = holdings_.lower_bound({connection, {}});
  for (; holding != holdings_.end() && holding->first == connection; holding = holdings_.erase(holding)) {
    entries.emplace_back(indexes_.find(holding->second))->second.holders.erase(connection);
  }
  return entries;
}

void Leases::disconnect(ConnectionId connection) {
  for (const Indexes::iterator& entry : take_holdings(connection)) review_at(*entry, context_.now);
}

void Leases::stop_renewing(ConnectionId connection) {
  for (const Indexes::iterator& entry : take_holdings(connection)) {
    const Key& key = entry->first;
    const store::Group* group = groups_.find(key.first);
    const store::Window* window = group == nullptr ? nullptr : group->window(key.second);
    if (window == nullptr) continue;
    store::LeasesSet change{.queue = key.second, .next = window->next};
    for (const auto& [offset, lease] : window->leases) {
      if (lease.holder == connection) change.leases.emplace_back(offset, lease).second.holder = {};
    }
    if (!change.leases.empty()) record(*group, std::move(change));
  }
}

void Leases::review_at(Indexes::value_type& entry, Timestamp at) {
  if (at < entry.second.next_review) reviews_.add(entry.second.next_review = at, entry.first);
}

void Leases::run() {
  while (reviews_.next() <= context_.now) {
    const Key key = reviews_.pop();
    const auto entry = indexes_.find(KeyView(key));
    if (entry != indexes_.end() && entry->second.next_review <= context_.now) review(entry);
  }
}

// Renews what is held, and finds what has expired.
void Leases::review(Indexes::iterator entry) {
  const auto& [name, queue] = entry->first;
  const store::Group* group = groups_.find(name);
  const store::Window* window = group == nullptr ? nullptr : group->window(queue);
  if (window == nullptr) {
    for (const ConnectionId holder : entry->second.holders) holdings_.erase({holder, entry->first});
    indexes_.erase(entry);
    return;
  }
  Index& index = entry->second;
  index.next_review = context_.now;  // Keeps `note` from asking for one review after another.
  index.unanswered.clear();
  Timestamp next = context_.now + kRenewedFor;
  store::LeasesSet change{.queue = queue, .next = window->next};
  for (auto [offset, lease] : window->leases) {
    const bool abandoned =
        lease.holder && (clients_.find(lease.holder) == nullptr || context_.now >= lease.given_at + limits::kRenewal);
    if (abandoned || (lease.holder && lease.until - kRenewAhead <= context_.now)) {
      if (abandoned) lease.holder = {};
      lease.until = context_.now + (abandoned ? kAfterDisconnect : kRenewedFor);
      change.leases.emplace_back(offset, lease);
    } else {
      note(*entry, *window, offset, lease);
    }
    if (!has_expired(lease)) next = std::min(next, lease.holder ? lease.until - kRenewAhead : lease.until);
  }
  if (!change.leases.empty()) record(*group, std::move(change));
  index.next_review = kNever;
  review_at(*entry, std::max(next, context_.now + kReviewGap));
}

}  // namespace escrow::broker
