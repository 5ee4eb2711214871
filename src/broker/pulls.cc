#include "broker/pulls.h"

#include <algorithm>

#include "broker/limits.h"
#include "broker/names.h"

namespace escrow::broker {

struct Pulls::Job final : Poll {
  explicit Job(Pulls& server) : pulls(server) {}
  void attempt() override { pulls.attempt(*this); }
  void take(const Scan::Candidates& candidates, log::Log::Records bodies) override {
    pulls.take(*this, candidates, bodies);
  }
  void refuse(const Error& error) override { pulls.finish(*this, error); }

  Pulls& pulls;
  QueueKey queue;
  QueueOffset asked = 0;
  QueueOffset offset = 0;  // Past `asked` once it has passed messages that it does not want.
  std::optional<Filter> filter;
  std::int64_t filter_version = 0;
  bool has_waited = false;
  Done done;
};

void Pulls::pull(const Pull& request, Done done) {
  const Polls::Request common{request.connection, request.group, request.max_messages,
                              request.max_bytes,  request.wait,  request.expression.value_or("")};
  if (const Status room = rules_.polls.admit(common); !room) return done(room.error());
  const auto job = std::make_shared<Job>(*this);
  if (const Status admitted = admit(request, *job); !admitted) return done(admitted.error());
  job->done = std::move(done);
  rules_.polls.open(job, common);
  attempt(*job);
}

Status Pulls::admit(const Pull& request, Job& job) {
  const auto group = rules_.groups.use(request.group);
  ESCROW_TRY(group);
  if (names::is_retry_topic(request.topic) && names::group_of_retry_topic(request.topic) == request.group) {
    rules_.topics.of_group(std::string(request.topic), (*group)->config.retry_queues);
  }
  const auto queue = rules_.topics.queue(request.topic, request.queue);
  ESCROW_TRY(queue);
  job.awaited[0] = job.queue = *queue;
  job.asked = job.offset = request.offset;
  job.filter_version = request.filter_version;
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

void Pulls::attempt(Job& job) {
  auto terms = terms_of(job);
  if (!terms) return finish(job, terms.error());

  const store::Queue& queue = context_.catalog().queue(job.queue);
  const QueueOffset wanted = job.offset;
  job.offset = rules_.progress.take_reset(terms->group, job.queue, job.connection).value_or(wanted);
  job.offset = std::clamp(job.offset, queue.begin, queue.visible);
  if (job.offset != wanted) return answer(job, Pulled::Outcome::kMoved);

  Polls& polls = rules_.polls;
  Scan scan(context_, rules_.retries, std::move(*terms), job.offset, messages_);
  if (job.offset < queue.visible && !polls.stopping()) {
    if (polls.must_pause(job)) return polls.park(job, context_.now + job.pause);
    if (polls.must_wait_for_index(job, job.queue, job.offset)) return;
    if (auto candidates = scan.take_from_memory(); !candidates.empty()) {
      job.offset = scan.next();
      return polls.read(job, std::move(candidates));
    }
  }
  conclude(job, scan);
}

void Pulls::take(Job& job, const Scan::Candidates& candidates, log::Log::Records bodies) {
  auto terms = terms_of(job);
  if (!terms) return finish(job, terms.error());
  Scan scan(context_, rules_.retries, std::move(*terms), job.offset, messages_);
  scan.take_read(candidates, bodies);
  conclude(job, scan);
}

void Pulls::conclude(Job& job, const Scan& scan) {
  job.offset = scan.next();
  if (!messages_.empty()) return answer(job, Pulled::Outcome::kFound, messages_);

  const bool passed_some = job.offset > job.asked;
  const bool at_end = job.offset == context_.catalog().queue(job.queue).visible;
  const bool may_wait = context_.now < job.deadline && !rules_.polls.stopping();
  // A pull that is woken by messages it does not want goes back to sleep, and reports its progress at the end.
  if (may_wait && (at_end || scan.blocked()) && (job.has_waited || !passed_some)) {
    job.has_waited = true;
    return rules_.polls.park(job, at_end ? job.deadline : std::min(job.deadline, context_.now + limits::kLongestPause));
  }
  answer(job, passed_some ? Pulled::Outcome::kNoneMatched : Pulled::Outcome::kNothingNew);
}

void Pulls::answer(Job& job, Pulled::Outcome outcome, std::span<const Message> messages) {
  const store::Queue& queue = context_.catalog().queue(job.queue);
  context_.counters.delivered += messages.size();
  finish(job, Pulled{outcome, job.offset, queue.begin, queue.visible, messages});
}

void Pulls::finish(Job& job, const Result<Pulled>& result) {
  rules_.polls.close(job);
  job.done(result);
}

void Pulls::wake(const std::vector<QueueKey>& queues) {
  std::vector<PollPtr> woken;
  for (const QueueKey queue : queues) {
    rules_.polls.list_awaiting(queue, woken);
    for (const PollPtr& poll : woken) {
      if (rules_.polls.unpark(*poll)) poll->attempt();
    }
  }
}

}  // namespace escrow::broker
