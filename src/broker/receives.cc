#include "broker/receives.h"

#include <algorithm>

#include "base/hash.h"
#include "base/properties.h"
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

// A receive awaits all the queues of a topic under this one key, which is no real queue's.
QueueKey every_queue_of(TopicId topic) { return {topic, std::numeric_limits<std::uint16_t>::max()}; }

}  // namespace

struct Receives::Job final : Poll {
  explicit Job(Receives& server) : receives(server) {}
  void attempt() override { receives.attempt(*this); }
  void take(const Candidates& candidates, log::Log::Records bodies) override {
    receives.take(*this, candidates, bodies);
  }
  void refuse(const Error& error) override { receives.finish(*this, error); }
  void end_read(QueueKey key) override {
    receives.reading_.erase({group, key});
    receives.news_.push_back(key);
  }

  Receives& receives;
  TopicId topic;
  TopicId retries;
  std::int64_t queue = -1;
  Filter filter;
  std::optional<Millis> invisibility;
  std::uint64_t attempt_id = 0;  // Hashed.
  bool from_first = false;
  bool ordered = false;
  Done done;

  bool may_repeat = false;
  std::size_t look_ahead = 0;  // Grows past `max_messages` while all that it finds must wait for its key.
  OnRead on_read;
};

// The queues that a receive may take from, in the order in which it looks at them.
class Receives::Round {
 public:
  Round(const store::Catalog& catalog, const Job& job) : job_(job), own_(catalog.topic(job.topic).queues.size()) {
    if (job.queue >= 0) return;
    const bool with_retries = job.retries && !catalog.topic(job.retries).config.deleted;
    size_ = own_ + (with_retries ? catalog.topic(job.retries).queues.size() : 0);
    // Each receive starts somewhere else, in no rhythm that a group's share of the receives could fall in with.
    start_ = hash64({reinterpret_cast<const char*>(&job.id), sizeof job.id}) % size_;
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  QueueKey operator[](std::size_t turn) const {
    const std::size_t index = job_.queue >= 0 ? static_cast<std::size_t>(job_.queue) : (start_ + turn) % size_;
    if (index < own_) return {job_.topic, static_cast<std::uint16_t>(index)};
    return {job_.retries, static_cast<std::uint16_t>(index - own_)};
  }

 private:
  const Job& job_;
  std::size_t own_;
  std::size_t size_ = 1;
  std::size_t start_ = 0;
};

PollId Receives::receive(const Receive& request, Done done) {
  const Polls::Request common{request.connection, request.group, request.max_messages,
                              request.max_bytes,  request.wait,  request.expression};
  const auto job = std::make_shared<Job>(*this);
  Status admitted = rules_.polls.admit(common);
  if (admitted) admitted = admit(request, *job);
  if (!admitted) {
    done(admitted.error());
    return {};
  }
  job->done = std::move(done);
  rules_.polls.open(job, common);
  attempt(*job);
  return job->id;
}

Status Receives::admit(const Receive& request, Job& job) {
  if (request.invisibility) ESCROW_TRY(limits::check_invisibility(*request.invisibility));
  const auto topic = rules_.topics.get(request.topic);
  ESCROW_TRY(topic);
  if (request.queue >= 0) ESCROW_TRY(rules_.topics.queue(request.topic, request.queue));
  auto filter = filters_.parse(request.filter_type, request.expression);
  ESCROW_TRY(filter);
  const auto group = rules_.groups.use(request.group);
  ESCROW_TRY(group);

  job.topic = (*topic)->config.id;
  job.queue = request.queue;
  job.filter = std::move(*filter);
  job.invisibility = request.invisibility;
  job.attempt_id = request.attempt_id.empty() ? 0 : hash64(request.attempt_id) | 1U;
  job.from_first = request.from_first;
  job.ordered = request.ordered || (*group)->config.ordered;
  job.may_repeat = !request.attempt_id.empty();
  if (request.with_retries && !names::is_retry_topic(request.topic)) {
    job.retries = rules_.topics.of_group(names::retry_topic(request.group), (*group)->config.retry_queues).config.id;
  }
  job.awaited = {every_queue_of(job.topic), every_queue_of(job.retries)};
  return {};
}

Receives::Step Receives::attempt(Job& job) {
  Polls& polls = rules_.polls;
  const auto group = rules_.groups.consuming(job.group, job.topic);
  if (!group || polls.stopping()) {
    finish(job, group ? Result<Leased>(Leased()) : group.error());
    return Step::kTaken;
  }
  const Step step = polls.must_pause(job) ? Step::kLookAgain : look_around(job, **group);
  if (step == Step::kTaken) return step;
  if (context_.now >= job.deadline) {
    finish(job, Leased());
    return Step::kTaken;
  }
  polls.park(job, step == Step::kNothing ? job.deadline : std::min(job.deadline, context_.now + job.pause));
  return step;
}

Receives::Step Receives::look_around(Job& job, const store::Group& group) {
  const Round queues(context_.catalog(), job);
  if (std::exchange(job.may_repeat, false)) {
    for (std::size_t turn = 0; turn < queues.size(); ++turn) {
      if (!rules_.leases.has_unanswered(group, queues[turn], job.attempt_id)) continue;
      if (take_leased(job, group, queues[turn], true) == Step::kTaken) return Step::kTaken;
    }
  }
  Step step = Step::kNothing;
  for (std::size_t turn = 0; turn < queues.size() && step != Step::kTaken; ++turn) {
    const QueueKey queue = queues[turn];
    // Its reader announces the queue when it is done. Until then nothing shows that the queue is empty.
    if (!reading_.empty() && reading_.contains({job.group, queue})) continue;
    step = std::max(step, take_leased(job, group, queue, false));
    if (step != Step::kTaken) step = std::max(step, take_new(job, group, queue));
  }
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

Receives::Step Receives::take_new(Job& job, const store::Group& group, QueueKey queue) {
  const QueueOffset from = cursor(job, group, queue);
  const QueueOffset visible = context_.catalog().queue(queue).visible;
  const store::Window* window = group.window(queue);
  if (from >= visible || (window != nullptr && window->leases.size() >= limits::kLeasesPerQueue)) return Step::kNothing;

  if (rules_.polls.must_wait_for_index(job, queue, from)) return Step::kTaken;
  Scan scan(context_, rules_.retries, terms_of(job, group, queue), from, messages_);
  Candidates candidates = scan.take_from_memory();
  const std::size_t looked_ahead = job.look_ahead;
  const Step step = lease_new(job, group, queue, from, scan);
  if (step == Step::kLookAgain && job.look_ahead > looked_ahead) return take_new(job, group, queue);
  if (candidates.empty()) return step;

  read(job, queue, std::move(candidates),
       [this, &job, queue, at = scan.next()](const store::Group& owner, const Candidates& entries, auto bodies) {
         if (cursor(job, owner, queue) != at) return Step::kLookAgain;  // It has been reset.
         Scan rest(context_, rules_.retries, terms_of(job, owner, queue), at, messages_);
         rest.take_read(entries, bodies);
         return lease_new(job, owner, queue, at, rest);
       });
  return Step::kTaken;
}

Receives::Step Receives::lease_new(Job& job, const store::Group& group, QueueKey queue, QueueOffset from,
                                   const Scan& scan) {
  job.pause = scan.blocked() ? limits::kLongestPause : Millis(1);
  if (scan.next() == from) return Step::kLookAgain;
  store::LeasesSet change{.queue = queue, .next = scan.next()};
  change.leases.reserve(messages_.size());
  absl::flat_hash_set<std::uint64_t> lanes;
  std::size_t given = 0;
  for (Message& message : messages_) {
    if (given == job.max_messages) {
      change.next = message.offset;
      break;
    }
    message.delivery.attempt = earlier_attempts(context_, message.delivery);
    Lease lease{.lane = job.ordered ? lane_of(message) : 0};
    if (queue.topic != job.topic) {
      const store::Topic* first = context_.catalog().topic(first_topic(message.content));
      if (first != nullptr) lease.topic = first->config.id;
    }
    const bool behind =
        lease.lane != 0 && (!lanes.insert(lease.lane).second || rules_.leases.is_lane_busy(group, queue, lease.lane));
    const bool waits = behind || (lease.topic && lease.topic != job.topic);
    change.leases.emplace_back(message.offset, waits ? lease : lease_for(job, lease, context_.now));
    if (!waits) messages_[given++] = message;
  }
  if (given == 0 && !messages_.empty()) {
    job.look_ahead = std::min<std::size_t>(8 * std::max(job.look_ahead, messages_.size()), limits::kBatchMessages);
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
      if (lease.attempt == job.attempt_id && offsets.size() < job.max_messages) offsets.push_back(offset);
    }
  }
  return offsets;
}

Receives::Step Receives::take_leased(Job& job, const store::Group& group, QueueKey queue, bool repeated) {
  Candidates candidates;
  std::vector<QueueOffset> expired;  // Past hardRetentionTime, or discarded.
  std::size_t bytes = 0;
  for (const QueueOffset offset : leased_for(job, group, queue, repeated)) {
    const store::QueueEntry entry = context_.entry_at(queue, offset);
    if (!context_.has_body(entry.delivery)) {
      expired.push_back(offset);
    } else if (bytes += entry.delivery.body_size; candidates.empty() || bytes <= job.max_bytes) {
      candidates.push_back({offset, entry});
    }
  }
  if (!expired.empty())
    rules_.leases.record(group, {.queue = queue, .next = group.window(queue)->next, .ended = expired});
  if (candidates.empty()) return expired.empty() ? Step::kNothing : Step::kLookAgain;
  read(job, queue, std::move(candidates),
       [this, &job, queue, repeated](const store::Group& owner, const Candidates& entries, auto bodies) {
         return lease_again(job, owner, queue, repeated, entries, bodies);
       });
  return Step::kTaken;
}

Receives::Step Receives::lease_again(Job& job, const store::Group& group, QueueKey queue, bool repeated,
                                     const Candidates& candidates, log::Log::Records bodies) {
  const std::vector<QueueOffset> still = leased_for(job, group, queue, repeated);
  if (still.empty()) return Step::kLookAgain;
  const Scan::Terms terms = terms_of(job, group, queue);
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
    if (lease.topic && lease.topic != job.topic && queue.topic != job.topic) {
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
      change.leases.emplace_back(offset, lease_for(job, lease, given_at));
      messages_.push_back(message);
    }
  }
  return hand_out(job, group, std::move(change), given_at);
}

// ---- Both ----

void Receives::read(Job& job, QueueKey queue, Candidates wanted, OnRead on_read) {
  reading_.emplace(job.group, queue);
  job.on_read = std::move(on_read);
  rules_.polls.read(job, std::move(wanted));
}

void Receives::take(Job& job, const Candidates& candidates, log::Log::Records bodies) {
  const auto group = rules_.groups.consuming(job.group, job.topic);
  if (!group || rules_.polls.stopping() || job.on_read(**group, candidates, bodies) != Step::kTaken) attempt(job);
}

Lease Receives::lease_for(const Job& job, Lease lease, Timestamp given_at) const {
  lease.given_at = given_at;
  lease.until = context_.now + job.invisibility.value_or(Leases::kRenewedFor);
  if (lease.deliveries < std::numeric_limits<std::uint16_t>::max()) ++lease.deliveries;
  lease.holder = job.invisibility ? ConnectionId() : job.connection;
  lease.attempt = job.attempt_id;
  return lease;
}

// Answers with `messages_`, if there are any.
Receives::Step Receives::hand_out(Job& job, const store::Group& group, store::LeasesSet change, Timestamp given_at) {
  const bool any = !messages_.empty();
  if (any) {
    for (Message& message : messages_) message.topic = context_.catalog().topic(job.topic).config.name;
    context_.counters.delivered += messages_.size();
    // Before the record, which may move the bodies.
    finish(job, Leased{messages_, change.queue, given_at, context_.now + job.invisibility.value_or(limits::kRenewal)});
  }
  rules_.leases.record(group, std::move(change));
  return any ? Step::kTaken : Step::kLookAgain;
}

void Receives::finish(Job& job, const Result<Leased>& result) {
  rules_.polls.close(job);
  job.done(result);
}

// ---- Waking ----

void Receives::wake(const std::vector<QueueKey>& queues) {
  std::set<TopicId> topics;
  for (const QueueKey queue : queues) {
    if (rules_.polls.is_awaited(every_queue_of(queue.topic))) topics.insert(queue.topic);
  }
  std::vector<PollPtr> woken;
  for (const TopicId topic : topics) {
    rules_.polls.list_awaiting(every_queue_of(topic), woken);
    // Where one member of a group finds nothing, the others need not look.
    using Share = std::tuple<std::string_view, TopicId, TopicId, std::int64_t>;
    std::set<Share> in_vain;
    for (const PollPtr& poll : woken) {
      Job& job = static_cast<Job&>(*poll);
      const Share share{job.group, job.topic, job.retries, job.queue};
      if (in_vain.contains(share) || !rules_.polls.unpark(job)) continue;
      if (attempt(job) == Step::kNothing) in_vain.insert(share);
    }
  }
}

void Receives::run() {
  wake(std::exchange(news_, {}));
  for (std::vector<QueueKey> news; !(news = rules_.leases.take_news()).empty();) wake(news);
}

}  // namespace escrow::broker
