#include "broker/receives.h"

#include <algorithm>

#include "base/hash.h"
#include "base/properties.h"
#include "broker/disagreement.h"
#include "broker/limits.h"
#include "broker/names.h"

namespace escrow::broker {
namespace {

using store::Lease;

constexpr Millis kLeftForOthers{1000};

// Messages without a key keep the order of their queue.
std::uint64_t lane_of(const Message& message) {
  std::string_view key = properties::find(message.content.properties, properties::kOrderKey);
  if (key.empty()) key = properties::find(message.content.properties, properties::kMessageGroup);
  return hash64(key) | 1U;
}

// Whoever reads dead letters starts afresh with each.
std::uint16_t earlier_attempts(const Context& context, const Delivery& delivery) {
  return delivery.attempt == 0 || names::is_dead_topic(context.catalog().topic(delivery.topic).config.name)
             ? 0
             : delivery.attempt;
}

}  // namespace

struct Receives::Job {
  ReceiveId id;
  ConnectionId connection;
  std::string group;
  TopicId topic;
  TopicId retries;
  std::int64_t queue = -1;
  std::size_t max_messages = 0;
  std::size_t max_bytes = 0;
  Filter filter;
  std::optional<Millis> invisibility;
  std::uint64_t attempt = 0;
  bool from_first = false;
  bool ordered = false;
  Timestamp deadline;
  std::size_t weight = 0;
  Done done;  // Empty once it is over.

  bool may_repeat = false;
  std::size_t look_ahead = 0;  // Grows past `max_messages` while all that it finds must wait for its key.
  bool index_is_warm = false;
  Millis pause{1};
  Timestamp parked_until;
  std::uint64_t parking = 0;  // Zero unless it is parked.
};

ReceiveId Receives::receive(const Receive& request, Done done) {
  const auto job = std::make_shared<Job>();
  if (const Status admitted = admit(request, *job); !admitted) {
    done(admitted.error());
    return {};
  }
  job->id = last_ = ReceiveId(last_.value + 1);
  job->done = std::move(done);
  open_.emplace_hint(open_.end(), job->id, job);
  loads_[job->connection] += job->weight;
  context_.polls.weight += job->weight;
  attempt(job);
  return job->id;
}

Status Receives::admit(const Receive& request, Job& job) {
  if (stopping_) return fail(Fault::kUnavailable, "the broker is shutting down");
  if (request.invisibility) ESCROW_TRY(limits::check_invisibility(*request.invisibility));
  const auto topic = rules_.topics.get(request.topic);
  ESCROW_TRY(topic);
  if (request.queue >= 0) ESCROW_TRY(rules_.topics.queue(request.topic, request.queue));
  auto filter = filters_.parse(request.filter_type, request.expression);
  ESCROW_TRY(filter);
  const auto group = rules_.groups.use(request.group);
  ESCROW_TRY(group);
  const std::size_t weight = limits::poll_weight(request.expression);
  ESCROW_TRY(limits::check_polls(loads_[request.connection] + weight, context_.polls.weight + weight));

  const auto [max_messages, max_bytes] = limits::batch_of(request.max_messages, request.max_bytes);
  job = {.connection = request.connection,
         .group = std::string(request.group),
         .topic = (*topic)->config.id,
         .queue = request.queue,
         .max_messages = max_messages,
         .max_bytes = max_bytes,
         .filter = std::move(*filter),
         .invisibility = request.invisibility,
         .attempt = request.attempt_id.empty() ? 0 : hash64(request.attempt_id) | 1U,
         .from_first = request.from_first,
         .ordered = request.ordered || (*group)->config.ordered,
         .deadline = context_.now + std::clamp(request.wait, Millis(0), limits::kPullWait),
         .weight = weight,
         .may_repeat = !request.attempt_id.empty()};
  if (request.with_retries && !names::is_retry_topic(request.topic)) {
    job.retries = rules_.topics.of_group(names::retry_topic(request.group), (*group)->config.retry_queues).config.id;
  }
  return {};
}

std::vector<QueueKey> Receives::queues_of(const Job& job) const {
  if (job.queue >= 0) return {{job.topic, static_cast<std::uint16_t>(job.queue)}};
  std::vector<QueueKey> queues = context_.catalog().topic(job.topic).keys();
  if (job.retries && !context_.catalog().topic(job.retries).config.deleted) {
    std::ranges::copy(context_.catalog().topic(job.retries).keys(), std::back_inserter(queues));
  }
  // Each receive starts somewhere else, in no rhythm that a group's share of the receives could fall in with.
  const std::uint64_t start = hash64({reinterpret_cast<const char*>(&job.id), sizeof job.id}) % queues.size();
  std::ranges::rotate(queues, queues.begin() + static_cast<std::ptrdiff_t>(start));
  return queues;
}

Receives::Step Receives::attempt(const JobPtr& job) {
  const auto found = rules_.groups.consuming(job->group, job->topic);
  if (!found || stopping_) {
    finish(job, found ? Result<Leased>(Leased()) : found.error());
    return Step::kTaken;
  }
  const store::Group& group = **found;
  Step step = Step::kNothing;
  if (rules_.clients.at(job->connection).peer->congested()) {
    step = Step::kLookAgain;
    job->pause = std::min(2 * job->pause, limits::kLongestPause);
  } else {
    const std::vector<QueueKey> queues = queues_of(*job);
    for (const QueueKey queue :
         std::exchange(job->may_repeat, false) ? std::span(queues) : std::span<const QueueKey>()) {
      if (!rules_.leases.has_unanswered(group, queue, job->attempt)) continue;
      if (take_leased(job, group, queue, true) == Step::kTaken) return Step::kTaken;
    }
    for (const QueueKey queue : queues) {
      // Its reader announces the queue when it is done. Until then nothing shows that the queue is empty.
      if (!reading_.empty() && reading_.contains({job->group, queue})) continue;
      step = std::max(step, take_leased(job, group, queue, false));
      if (step != Step::kTaken) step = std::max(step, take_new(job, group, queue));
      if (step == Step::kTaken) return step;
    }
  }
  if (context_.now >= job->deadline) {
    finish(job, Leased());
    return Step::kTaken;
  }
  park(job, step == Step::kNothing ? job->deadline : std::min(job->deadline, context_.now + job->pause));
  return step;
}

// The first offset that the group has not looked at.
QueueOffset Receives::cursor(const Job& job, const store::Group& group, QueueKey key) {
  const store::Queue& queue = context_.catalog().queue(key);
  if (const store::Window* window = group.window(key)) return std::max(window->next, queue.begin);
  // Nobody here keeps a position in memory, so a reset needs no telling.
  static_cast<void>(rules_.progress.take_reset(group, key, job.connection));
  if (const auto stored = group.offsets.find(key); stored != group.offsets.end()) {
    return std::clamp(stored->second, queue.begin, queue.visible);
  }
  const auto by_rule =
      rules_.groups.offset(job.group, context_.catalog().topic(key.topic).config.name, key.queue, false);
  const QueueOffset first = job.from_first ? queue.begin : by_rule ? *by_rule : queue.visible;
  rules_.groups.commit(group, key, first);
  context_.store.log_offsets();  // After a crash, the end of the queue would be a later one.
  return first;
}

Scan::Terms Receives::terms_of(const Job& job, const store::Group& group, QueueKey queue) const {
  const std::size_t most = std::max(job.max_messages, job.look_ahead);
  if (queue.topic != job.topic) return {group, queue, Filter(), nullptr, most, job.max_bytes};
  const Dispute* dispute = rules_.members.dispute(job.group, context_.catalog().topic(job.topic).config.name);
  return {group, queue, job.filter, dispute, most, job.max_bytes};
}

// ---- Messages that the group has not seen ----

Receives::Step Receives::take_new(const JobPtr& job, const store::Group& group, QueueKey queue) {
  const QueueOffset from = cursor(*job, group, queue);
  const QueueOffset visible = context_.catalog().queue(queue).visible;
  const store::Window* window = group.window(queue);
  if (from >= visible || (window != nullptr && window->leases.size() >= limits::kLeasesPerQueue)) return Step::kNothing;

  const QueueOffset end = std::min(visible, from + static_cast<QueueOffset>(job->max_messages));
  if (store::ColdPages cold = context_.store.cold_entries(queue, from, end);
      !cold.empty() && !std::exchange(job->index_is_warm, true)) {
    context_.store.warm(std::move(cold), [this, job] {
      if (job->done) attempt(job);
    });
    return Step::kTaken;
  }
  Scan scan(context_, rules_.retries, terms_of(*job, group, queue), from, messages_);
  Candidates candidates = scan.take_from_memory();
  const std::size_t looked_ahead = job->look_ahead;
  const Step step = lease_new(job, group, queue, from, scan);
  if (step == Step::kLookAgain && job->look_ahead > looked_ahead) return take_new(job, group, queue);
  if (candidates.empty()) return step;

  read(job, queue, std::move(candidates),
       [this, job, queue, at = scan.next()](const store::Group& owner, const Candidates& entries, auto bodies) {
         if (cursor(*job, owner, queue) != at) return Step::kLookAgain;  // It has been reset.
         Scan rest(context_, rules_.retries, terms_of(*job, owner, queue), at, messages_);
         rest.take_read(entries, bodies);
         return lease_new(job, owner, queue, at, rest);
       });
  return Step::kTaken;
}

Receives::Step Receives::lease_new(const JobPtr& job, const store::Group& group, QueueKey queue, QueueOffset from,
                                   const Scan& scan) {
  job->pause = scan.blocked() ? limits::kLongestPause : Millis(1);
  if (scan.next() == from) return Step::kLookAgain;
  store::LeasesSet change{.queue = queue, .next = scan.next()};
  change.leases.reserve(messages_.size());
  absl::flat_hash_set<std::uint64_t> lanes;
  std::size_t given = 0;
  for (Message& message : messages_) {
    if (given == job->max_messages) {
      change.next = message.offset;
      break;
    }
    message.delivery.attempt = earlier_attempts(context_, message.delivery);
    Lease lease{.lane = job->ordered ? lane_of(message) : 0};
    if (queue.topic != job->topic) {
      const store::Topic* first = context_.catalog().topic(first_topic(message.content));
      if (first != nullptr) lease.topic = first->config.id;
    }
    const bool behind =
        lease.lane != 0 && (!lanes.insert(lease.lane).second || rules_.leases.is_lane_busy(group, queue, lease.lane));
    const bool waits = behind || (lease.topic && lease.topic != job->topic);
    change.leases.emplace_back(message.offset, waits ? lease : lease_for(*job, lease, context_.now));
    if (!waits) messages_[given++] = message;
  }
  if (given == 0 && !messages_.empty()) {
    job->look_ahead = std::min<std::size_t>(8 * std::max(job->look_ahead, messages_.size()), limits::kBatchMessages);
  }
  messages_.resize(given);
  const Step step = hand_out(job, group, std::move(change), context_.now);
  return step == Step::kLookAgain && scan.next() == context_.catalog().queue(queue).visible ? Step::kNothing : step;
}

// ---- Messages that have a lease ----

std::vector<QueueOffset> Receives::leased_for(const Job& job, const store::Group& group, QueueKey queue,
                                              bool repeated) {
  if (!repeated) return rules_.leases.ready(group, queue, job.topic, job.max_messages);
  std::vector<QueueOffset> offsets;
  if (const store::Window* window = group.window(queue)) {
    for (const auto& [offset, lease] : window->leases) {
      if (lease.attempt == job.attempt && offsets.size() < job.max_messages) offsets.push_back(offset);
    }
  }
  return offsets;
}

Receives::Step Receives::take_leased(const JobPtr& job, const store::Group& group, QueueKey queue, bool repeated) {
  Candidates candidates;
  std::vector<QueueOffset> expired;  // Past hardRetentionTime, or discarded.
  std::size_t bytes = 0;
  for (const QueueOffset offset : leased_for(*job, group, queue, repeated)) {
    const store::QueueEntry entry = context_.entry_at(queue, offset);
    if (!context_.has_body(entry.delivery)) {
      expired.push_back(offset);
    } else if (bytes += entry.delivery.body_size; candidates.empty() || bytes <= job->max_bytes) {
      candidates.push_back({offset, entry});
    }
  }
  if (!expired.empty())
    rules_.leases.record(group, {.queue = queue, .next = group.window(queue)->next, .ended = expired});
  if (candidates.empty()) return expired.empty() ? Step::kNothing : Step::kLookAgain;
  read(job, queue, std::move(candidates),
       [this, job, queue, repeated](const store::Group& owner, const Candidates& entries, auto bodies) {
         return lease_again(job, owner, queue, repeated, entries, bodies);
       });
  return Step::kTaken;
}

Receives::Step Receives::lease_again(const JobPtr& job, const store::Group& group, QueueKey queue, bool repeated,
                                     const Candidates& candidates, log::Log::Records bodies) {
  const std::vector<QueueOffset> still = leased_for(*job, group, queue, repeated);
  if (still.empty()) return Step::kLookAgain;
  const Scan::Terms terms = terms_of(*job, group, queue);
  Timestamp given_at = context_.now;
  for (const QueueOffset offset : still)
    given_at = std::max(given_at, group.lease(queue, offset)->given_at + Millis(1));

  store::LeasesSet change{.queue = queue, .next = group.window(queue)->next};
  messages_.clear();
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const auto& [offset, entry] = candidates[i];
    if (!std::ranges::binary_search(still, offset)) continue;
    Lease lease = *group.lease(queue, offset);
    if (repeated) --lease.deliveries;
    Message message{entry.id, entry.delivery, offset, entry.time, {}, store::content_of(bodies[i])};
    message.delivery.attempt =
        static_cast<std::uint16_t>(earlier_attempts(context_, entry.delivery) + lease.deliveries);
    const auto matches = [&](const Filter& filter) { return filter.matches(message.content.properties); };
    if (lease.topic && lease.topic != job->topic && queue.topic != job->topic) {
      rules_.retries.bury(group, message, Cause::kPassedOver);  // No member reads its topic any more.
      change.ended.push_back(offset);
    } else if (lease.deliveries > 0 && message.delivery.attempt > Retries::limit(group)) {
      --message.delivery.attempt;
      rules_.retries.bury(group, message, Cause::kRetriesExhausted);
      change.ended.push_back(offset);
    } else if (!matches(terms.filter) && terms.dispute != nullptr &&
               std::ranges::any_of(terms.dispute->filters, matches)) {
      lease.until = context_.now + kLeftForOthers;
      change.leases.emplace_back(offset, lease);
    } else {
      change.leases.emplace_back(offset, lease_for(*job, lease, given_at));
      messages_.push_back(message);
    }
  }
  return hand_out(job, group, std::move(change), given_at);
}

// ---- Both ----

void Receives::read(const JobPtr& job, QueueKey queue, Candidates wanted, OnRead on_read) {
  reading_.emplace(job->group, queue);
  read_bodies(context_, std::move(wanted), [this, job, queue, on_read](const auto& candidates, const auto& records) {
    reading_.erase({job->group, queue});
    news_.push_back(queue);
    if (!job->done) return;
    const auto group = rules_.groups.consuming(job->group, job->topic);
    const auto outdated = [&](const Scan::Candidate& candidate) {
      const store::Queue& bounds = context_.catalog().queue(queue);
      return candidate.entry.delivery.body < context_.store.start() || candidate.offset >= bounds.visible ||
             context_.store.entry(queue, candidate.offset).id != candidate.entry.id;
    };
    if (group && !stopping_ && std::ranges::none_of(candidates, outdated)) {
      // What lies before damage can still be served.
      if (!records && candidates.size() > 1) return read(job, queue, {candidates.front()}, on_read);
      if (!records) return finish(job, Error{Fault::kCorrupt, records.error().message});
      if (on_read(**group, candidates, *records) == Step::kTaken) return;
    }
    attempt(job);
  });
}

Lease Receives::lease_for(const Job& job, Lease lease, Timestamp given_at) const {
  lease.given_at = given_at;
  lease.until = context_.now + job.invisibility.value_or(Leases::kRenewedFor);
  if (lease.deliveries < std::numeric_limits<std::uint16_t>::max()) ++lease.deliveries;
  lease.holder = job.invisibility ? ConnectionId() : job.connection;
  lease.attempt = job.attempt;
  return lease;
}

// Answers with `messages_`, if there are any.
Receives::Step Receives::hand_out(const JobPtr& job, const store::Group& group, store::LeasesSet change,
                                  Timestamp given_at) {
  const bool any = !messages_.empty();
  if (any) {
    for (Message& message : messages_) message.topic = context_.catalog().topic(job->topic).config.name;
    context_.counters.delivered += messages_.size();
    // Before the record, which may move the bodies.
    finish(job, Leased{messages_, change.queue, given_at, context_.now + job->invisibility.value_or(limits::kRenewal)});
  }
  rules_.leases.record(group, std::move(change));
  return any ? Step::kTaken : Step::kLookAgain;
}

// ---- Waiting ----

void Receives::park(const JobPtr& job, Timestamp until) {
  by_time_.emplace(job->parked_until = until, job->id);
  job->parking = ++parkings_;
  for (const TopicId topic : {job->topic, job->retries}) {
    if (topic) by_topic_.emplace(std::pair(topic, job->parking), job);
  }
}

void Receives::unpark(Job& job) {
  if (job.parking == 0) return;
  by_time_.erase({job.parked_until, job.id});
  for (const TopicId topic : {job.topic, job.retries}) by_topic_.erase({topic, job.parking});
  job.parking = 0;
}

void Receives::drop(Job& job) {
  unpark(job);
  job.done = nullptr;
  loads_[job.connection] -= job.weight;
  context_.polls.weight -= job.weight;
  open_.erase(job.id);
}

void Receives::finish(const JobPtr& job, const Result<Leased>& result) {
  job->done(result);
  drop(*job);
}

void Receives::cancel(ReceiveId id) {
  if (const auto found = open_.find(id); found != open_.end()) drop(*JobPtr(found->second));
}

void Receives::disconnect(ConnectionId connection) {
  const auto load = loads_.find(connection);
  if (load == loads_.end()) return;
  for (auto next = open_.begin(); next != open_.end() && load->second > 0;) {
    if (const JobPtr job = (next++)->second; job->connection == connection) drop(*job);
  }
  loads_.erase(load);
}

void Receives::wake(const std::vector<QueueKey>& queues) {
  if (by_topic_.empty()) return;
  std::set<TopicId> topics;
  for (const QueueKey queue : queues) topics.insert(queue.topic);
  std::vector<JobPtr> woken;
  for (const TopicId topic : topics) {
    woken.clear();
    for (auto it = by_topic_.lower_bound({topic, 0}); it != by_topic_.end() && it->first.first == topic; ++it) {
      woken.push_back(it->second);
    }
    // Where one member of a group finds nothing, the others need not look.
    std::set<std::tuple<std::string_view, TopicId, TopicId, std::int64_t>> in_vain;
    for (const JobPtr& job : woken) {
      const std::tuple<std::string_view, TopicId, TopicId, std::int64_t> share{job->group, job->topic, job->retries,
                                                                               job->queue};
      if (in_vain.contains(share)) continue;
      unpark(*job);
      if (attempt(job) == Step::kNothing) in_vain.insert(share);
    }
  }
}

void Receives::run() {
  // The second test is for a clock that was set back.
  while (next_work() <= context_.now || (!by_time_.empty() && next_work() > context_.now + limits::kPullWait)) {
    const JobPtr job = open_.at(by_time_.begin()->second);
    if (next_work() > context_.now) job->deadline = context_.now;
    unpark(*job);
    attempt(job);
  }
  wake(std::exchange(news_, {}));
  for (std::vector<QueueKey> news; !(news = rules_.leases.take_news()).empty();) wake(news);
}

void Receives::stop() {
  stopping_ = true;
  while (!by_time_.empty()) finish(JobPtr(open_.at(by_time_.begin()->second)), Leased());
}

}  // namespace escrow::broker
