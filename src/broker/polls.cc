#include "broker/polls.h"

#include <algorithm>

#include "broker/limits.h"

namespace escrow::broker {
namespace {

// With this, a client that asks for much and reads nothing holds a bounded amount of memory. A large read counts as
// several. There is room for small ones on dozens of queues, or a consumer that has fallen behind would stay there.
constexpr std::size_t kReadsPerConnection = 64;
constexpr std::size_t kSmallRead = 128 * kKiB;

std::size_t body_bytes(const Scan::Candidates& candidates) {
  std::size_t bytes = 0;
  for (const Scan::Candidate& candidate : candidates) bytes += candidate.entry.delivery.body_size;
  return bytes;
}

}  // namespace

// ---- Opening and closing ----

Status Polls::admit(const Request& request) {
  // After an error a client pauses. After an empty answer it would poll again, and wait 30 s on a closed connection.
  if (stopping_) return fail(Fault::kUnavailable, "the broker is shutting down");
  const std::size_t weight = limits::filter_weight(request.expression);
  return limits::check_polls(loads_[request.connection].weight + weight, weight_ + weight);
}

void Polls::open(const PollPtr& poll, const Request& request) {
  const limits::Batch batch = limits::batch_of(request.max_messages, request.max_bytes);
  poll->id = last_ = PollId(last_.value + 1);
  poll->connection = request.connection;
  poll->group = request.group;
  poll->max_messages = batch.messages;
  poll->max_bytes = batch.bytes;
  poll->deadline = context_.now + std::clamp(request.wait, Millis(0), limits::kPullWait);
  poll->weight_ = limits::filter_weight(request.expression);
  poll->load_ = &loads_[request.connection];
  poll->in_load_ = join(poll->load_->polls, poll);
  poll->load_->weight += poll->weight_;
  weight_ += poll->weight_;
  open_.emplace(poll->id, poll.get());
}

void Polls::close(Poll& poll) {
  unpark(poll);
  Load& load = *std::exchange(poll.load_, nullptr);
  load.reads -= poll.reads_;
  load.weight -= poll.weight_;
  weight_ -= poll.weight_;
  open_.erase(poll.id);
  leave(poll.in_load_);  // Last, since nothing else may own it.
}

void Polls::cancel(PollId id) {
  if (const auto found = open_.find(id); found != open_.end()) close(*found->second);
}

void Polls::disconnect(ConnectionId connection) {
  const auto load = loads_.find(connection);
  if (load == loads_.end()) return;
  while (!load->second.polls.empty()) close(*load->second.polls.front());
  loads_.erase(load);
}

Polls::Place Polls::join(Line& line, const PollPtr& poll) {
  if (spare_.empty()) spare_.emplace_back();
  line.splice(line.end(), spare_, spare_.begin());
  line.back() = poll;
  return {&line, std::prev(line.end())};
}

void Polls::leave(Place& place) {
  spare_.splice(spare_.begin(), *std::exchange(place.line, nullptr), place.at);
  spare_.front() = nullptr;
}

// ---- Waiting for messages, or for the client ----

bool Polls::must_pause(Poll& poll) {
  if (poll.load_->reads < kReadsPerConnection && !clients_.at(poll.connection).peer->congested()) return false;
  poll.pause = std::min(2 * poll.pause, limits::kLongestPause);
  return true;
}

void Polls::park(Poll& poll, Timestamp until) {
  const PollPtr& shared = *poll.in_load_.at;
  poll.index_is_warm_ = false;
  poll.parked_ = by_time_.emplace(until, shared);
  for (std::size_t i = 0; i < poll.awaited.size(); ++i) {
    if (poll.awaited[i].topic) poll.in_queues_[i] = join(by_queue_[poll.awaited[i]], shared);
  }
}

bool Polls::unpark(Poll& poll) {
  if (!poll.parked_) return false;
  by_time_.erase(*std::exchange(poll.parked_, {}));
  for (Place& place : poll.in_queues_) {
    if (place.line != nullptr) leave(place);
  }
  return true;
}

bool Polls::is_awaited(QueueKey queue) const {
  const auto line = by_queue_.find(queue);
  return line != by_queue_.end() && !line->second.empty();
}

void Polls::list_awaiting(QueueKey queue, std::vector<PollPtr>& parked) const {
  parked.clear();
  if (const auto line = by_queue_.find(queue); line != by_queue_.end()) {
    parked.assign(line->second.begin(), line->second.end());
  }
}

void Polls::retry(const PollPtr& poll) {
  unpark(*poll);
  poll->attempt();
}

void Polls::run() {
  // Further off than any may wait, so the clock was set back.
  while (!by_time_.empty() && by_time_.rbegin()->first > context_.now + limits::kPullWait) {
    const PollPtr poll = by_time_.rbegin()->second;
    poll->deadline = context_.now;
    retry(poll);
  }
  while (next_work() <= context_.now) retry(PollPtr(by_time_.begin()->second));
}

void Polls::stop() {
  stopping_ = true;
  while (!by_time_.empty()) retry(PollPtr(by_time_.begin()->second));
}

// ---- Waiting for the disk ----

bool Polls::must_wait_for_index(Poll& poll, QueueKey queue, QueueOffset from) {
  if (poll.index_is_warm_) return false;
  const QueueOffset end =
      std::min(context_.catalog().queue(queue).visible, from + static_cast<QueueOffset>(poll.max_messages));
  store::ColdPages cold = context_.store.cold_entries(queue, from, end);
  if (cold.empty()) return false;
  poll.index_is_warm_ = true;
  context_.store.warm(std::move(cold), [waiting = *poll.in_load_.at] {
    if (waiting->load_ != nullptr) waiting->attempt();
  });
  return true;
}

void Polls::read(Poll& poll, Scan::Candidates candidates) {
  poll.reads_ = 1 + body_bytes(candidates) / kSmallRead;
  poll.load_->reads += poll.reads_;
  poll.being_read_ = std::move(candidates);
  waiting_to_read_.push_back(*poll.in_load_.at);
  start_reads();
}

void Polls::start_reads() {
  for (; !waiting_to_read_.empty() && bytes_being_read_ < limits::kBytesBeingRead; waiting_to_read_.pop_front()) {
    const PollPtr& poll = waiting_to_read_.front();
    std::vector<log::RecordRef> refs;
    refs.reserve(poll->being_read_.size());
    for (const Scan::Candidate& candidate : poll->being_read_) refs.push_back(candidate.entry.delivery.body_ref());
    bytes_being_read_ += body_bytes(poll->being_read_);
    context_.store.log().read(refs, [this, poll](const auto& bodies) { finish_read(poll, bodies); });
  }
}

void Polls::finish_read(const PollPtr& poll, const Result<log::Log::Records>& bodies) {
  const Scan::Candidates candidates = std::exchange(poll->being_read_, {});
  bytes_being_read_ -= body_bytes(candidates);
  start_reads();

  const bool is_open = poll->load_ != nullptr;
  if (is_open) poll->load_->reads -= std::exchange(poll->reads_, 0);
  const bool still_holds = is_open && !is_outdated(candidates);
  // What lies before damage can still be served.
  if (still_holds && !bodies && candidates.size() > 1) return read(*poll, {candidates.front()});
  poll->end_read(candidates.front().entry.delivery.key());
  if (!is_open) return;
  if (!still_holds) return poll->attempt();
  bodies ? poll->take(candidates, *bodies) : poll->refuse({Fault::kCorrupt, bodies.error().message});
}

// While they were read, retention may have moved the bodies, or their topic may have been deleted and made anew.
bool Polls::is_outdated(const Scan::Candidates& candidates) const {
  const auto is_gone = [&](const Scan::Candidate& candidate) { return !context_.has_body(candidate.entry.delivery); };
  const auto& [offset, entry] = candidates.front();
  const QueueKey queue = entry.delivery.key();
  return std::ranges::any_of(candidates, is_gone) || offset >= context_.catalog().queue(queue).visible ||
         context_.entry_at(queue, offset).id != entry.id;
}

}  // namespace escrow::broker
