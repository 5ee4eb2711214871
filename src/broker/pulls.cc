#include "broker/pulls.h"

#include <algorithm>

#include "base/text.h"
#include "broker/limits.h"
#include "broker/names.h"

namespace escrow::broker {
namespace {

// With this, a client that asks for much and reads nothing holds a bounded amount of memory. A large read counts as
// several. There is room for small ones on dozens of queues, or a consumer that has fallen behind would stay there.
constexpr std::size_t kReadsPerConnection = 64;
constexpr std::size_t kSmallRead = 128 * kKiB;

// A job knows its place in each list that it is in, so that leaving one takes no search.
template <class Job>
void enlist(std::vector<std::shared_ptr<Job>>& list, const std::shared_ptr<Job>& job, std::size_t Job::* place) {
  (*job).*place = list.size();
  list.push_back(job);
}

template <class Job>
void delist(std::vector<std::shared_ptr<Job>>& list, const Job& job, std::size_t Job::* place) {
  (*list.back()).*place = job.*place;
  std::swap(list[job.*place], list.back());
  list.pop_back();
}

}  // namespace

struct Pulls::Job {
  ConnectionId connection;
  std::string group;
  QueueKey queue;
  QueueOffset asked = 0;
  QueueOffset offset = 0;  // Past `asked` once it has passed messages that it does not want.
  std::size_t max_messages = 0;
  std::size_t max_bytes = 0;
  std::optional<Filter> filter;
  std::int64_t filter_version = 0;
  Timestamp deadline;
  std::size_t weight = 0;
  Millis pause{1};
  bool has_waited = false;
  Done done;
  std::optional<ByTime::iterator> parked;
  std::size_t place_by_queue = 0;
  std::size_t place_by_connection = 0;
};

void Pulls::pull(const Pull& request, Done done) {
  const auto job = std::make_shared<Job>();
  if (const Status admitted = admit(request, *job); !admitted) return done(admitted.error());
  job->done = std::move(done);
  loads_[job->connection].weight += job->weight;
  context_.polls.weight += job->weight;
  attempt(job);
}

Status Pulls::admit(const Pull& request, Job& job) {
  // After an error a client pauses. After an empty answer it would pull again, and wait 30 s on a closed connection.
  if (stopping_) return fail(Fault::kUnavailable, "the broker is shutting down");
  const auto group = rules_.groups.use(request.group);
  ESCROW_TRY(group);
  if (names::is_retry_topic(request.topic) && names::group_of_retry_topic(request.topic) == request.group) {
    rules_.topics.of_group(std::string(request.topic), (*group)->config.retry_queues);
  }
  const auto queue = rules_.topics.queue(request.topic, request.queue);
  ESCROW_TRY(queue);
  const std::size_t weight = limits::poll_weight(request.expression.value_or(""));
  ESCROW_TRY(limits::check_polls(loads_[request.connection].weight + weight, context_.polls.weight + weight));
  const auto [max_messages, max_bytes] = limits::batch_of(request.max_messages, request.max_bytes);
  job = {.connection = request.connection,
         .group = std::string(request.group),
         .queue = *queue,
         .asked = request.offset,
         .offset = request.offset,
         .max_messages = max_messages,
         .max_bytes = max_bytes,
         .filter_version = request.filter_version,
         .deadline = context_.now + std::clamp(request.wait, Millis(0), limits::kPullWait),
         .weight = weight};
  if (request.expression) {
    auto filter = filters_.parse(request.filter_type, *request.expression);
    ESCROW_TRY(filter);
    job.filter = std::move(*filter);
  }
  rules_.members.note_activity(request.group, request.connection);
  if (request.commit) rules_.progress.commit(**group, *queue, *request.commit);
  return {};
}

// Looked up anew on each attempt, since a pull can stay parked through any change.
Result<Scan::Terms> Pulls::terms_of(const Job& job) {
  const auto consuming = rules_.groups.consuming(job.group, job.queue.topic);
  ESCROW_TRY(consuming);
  const store::Group* group = *consuming;
  const store::TopicConfig& topic = context_.catalog().topic(job.queue.topic).config;

  const Members::Roster& roster = rules_.members.roster(job.group);
  const auto member = roster.find(job.connection);
  const bool broadcast = member != roster.end() && member->second.broadcast;
  if (broadcast && !group->config.broadcast_enabled) {
    return fail(Fault::kForbidden, "broadcasting is off for group '{}'", job.group);
  }
  const Dispute* dispute = broadcast ? nullptr : rules_.members.dispute(job.group, topic.name);
  const auto terms = [&](const Result<Filter>& filter) -> Result<Scan::Terms> {
    ESCROW_TRY(filter);
    return Scan::Terms{*group, job.queue, *filter, dispute, job.max_messages, job.max_bytes};
  };
  if (job.filter) return terms(*job.filter);

  if (member != roster.end()) {
    if (const auto found = member->second.topics.find(topic.name); found != member->second.topics.end()) {
      const Interest& interest = found->second;
      // An outdated filter could pass a message that the new one wants.
      if (interest.version >= job.filter_version || (interest.filter && interest.filter->matches_all())) {
        return terms(interest.filter);
      }
    }
  } else if (const auto stored = group->subscriptions.find(topic.name); stored != group->subscriptions.end() &&
                                                                        stored->second.announced &&
                                                                        stored->second.filter != kDisputedFilter) {
    return terms(filters_.parse(stored->second.filter_type, stored->second.filter));
  }
  if (names::is_retry_topic(topic.name)) return terms(Filter());
  return fail(Fault::kNoFilter, "the subscription of group '{}' to '{}' is not known yet; it comes with a heartbeat",
              job.group, topic.name);
}

void Pulls::attempt(const JobPtr& job, bool index_is_warm) {
  const Client* client = rules_.clients.find(job->connection);
  if (client == nullptr) return;
  auto terms = terms_of(*job);
  if (!terms) return finish(job, terms.error());

  const store::Queue& queue = context_.catalog().queue(job->queue);
  const QueueOffset wanted = job->offset;
  job->offset = rules_.progress.take_reset(terms->group, job->queue, job->connection).value_or(wanted);
  job->offset = std::clamp(job->offset, queue.begin, queue.visible);
  if (job->offset != wanted) return answer(job, Pulled::Outcome::kMoved);

  if (job->offset < queue.visible && !stopping_) {
    if (client->peer->congested() || loads_[job->connection].reads >= kReadsPerConnection) {
      job->pause = std::min(2 * job->pause, limits::kLongestPause);
      return park(job, context_.now + job->pause);
    }
    const QueueOffset end = std::min(queue.visible, job->offset + static_cast<QueueOffset>(job->max_messages));
    if (store::ColdPages cold = context_.store.cold_entries(job->queue, job->offset, end);
        !cold.empty() && !index_is_warm) {
      return context_.store.warm(std::move(cold), [this, job] { attempt(job, true); });
    }
  }
  Scan scan(context_, rules_.retries, std::move(*terms), job->offset, messages_);
  if (!stopping_) {
    if (auto candidates = scan.take_from_memory(); !candidates.empty()) {
      job->offset = scan.next();
      return read(job, std::move(candidates));
    }
  }
  conclude(job, scan);
}

void Pulls::read(const JobPtr& job, std::vector<Scan::Candidate> wanted) {
  std::size_t bytes = 0;
  for (const Scan::Candidate& candidate : wanted) bytes += candidate.entry.delivery.body_size;
  const std::size_t count = 1 + bytes / kSmallRead;
  loads_[job->connection].reads += count;
  read_bodies(context_, std::move(wanted), [this, job, count](const auto& candidates, const auto& records) {
    if (rules_.clients.find(job->connection) == nullptr) return;
    loads_[job->connection].reads -= count;
    if (!records) {
      const auto trimmed = [&](const auto& candidate) {
        return candidate.entry.delivery.body < context_.store.start();
      };
      if (std::ranges::any_of(candidates, trimmed)) return attempt(job);
      // What lies before the damage can still be served.
      if (candidates.size() > 1) return read(job, {candidates.front()});
      return finish(job, Error{Fault::kCorrupt, records.error().message});
    }
    auto terms = terms_of(*job);
    if (!terms) return finish(job, terms.error());
    Scan scan(context_, rules_.retries, std::move(*terms), job->offset, messages_);
    scan.take_read(candidates, *records);
    conclude(job, scan);
  });
}

void Pulls::conclude(const JobPtr& job, const Scan& scan) {
  job->offset = scan.next();
  if (!messages_.empty()) return answer(job, Pulled::Outcome::kFound, messages_);

  const bool passed_some = job->offset > job->asked;
  const bool at_end = job->offset == context_.catalog().queue(job->queue).visible;
  // A pull that is woken by messages it does not want goes back to sleep, and reports its progress at the end.
  if (context_.now < job->deadline && !stopping_ && (at_end || scan.blocked()) && (job->has_waited || !passed_some)) {
    job->has_waited = true;
    return park(job, at_end ? job->deadline : std::min(job->deadline, context_.now + limits::kLongestPause));
  }
  answer(job, passed_some ? Pulled::Outcome::kNoneMatched : Pulled::Outcome::kNothingNew);
}

void Pulls::answer(const JobPtr& job, Pulled::Outcome outcome, std::span<const Message> messages) {
  const store::Queue& queue = context_.catalog().queue(job->queue);
  context_.counters.delivered += messages.size();
  finish(job, Pulled{outcome, job->offset, queue.begin, queue.visible, messages});
}

void Pulls::finish(const JobPtr& job, const Result<Pulled>& result) {
  loads_[job->connection].weight -= job->weight;
  context_.polls.weight -= job->weight;
  job->done(result);
}

void Pulls::park(const JobPtr& job, Timestamp until) {
  job->parked = by_time_.emplace(until, job);
  enlist(by_queue_[job->queue], job, &Job::place_by_queue);
  enlist(loads_[job->connection].parked, job, &Job::place_by_connection);
}

void Pulls::unpark(const JobPtr& job) {
  by_time_.erase(*std::exchange(job->parked, {}));
  delist(by_queue_[job->queue], *job, &Job::place_by_queue);
  delist(loads_[job->connection].parked, *job, &Job::place_by_connection);
}

void Pulls::wake(const std::vector<QueueKey>& queues) {
  std::vector<JobPtr> woken;
  for (const QueueKey queue : queues) {
    const auto parked = by_queue_.find(queue);
    if (parked == by_queue_.end()) continue;
    woken = parked->second;
    for (const JobPtr& job : woken) unpark(job);
    for (const JobPtr& job : woken) attempt(job);
  }
}

void Pulls::run() {
  // The second test is for a clock that was set back.
  while (next_work() <= context_.now || (!by_time_.empty() && next_work() > context_.now + limits::kPullWait)) {
    const JobPtr job = by_time_.begin()->second;
    if (next_work() > context_.now) job->deadline = context_.now;
    unpark(job);
    attempt(job);
  }
}

void Pulls::stop() {
  stopping_ = true;
  while (!by_time_.empty()) {
    const JobPtr job = by_time_.begin()->second;
    unpark(job);
    attempt(job);
  }
}

void Pulls::disconnect(ConnectionId connection) {
  const auto load = loads_.find(connection);
  if (load == loads_.end()) return;
  while (!load->second.parked.empty()) unpark(JobPtr(load->second.parked.back()));
  context_.polls.weight -= load->second.weight;
  loads_.erase(load);
}

}  // namespace escrow::broker
