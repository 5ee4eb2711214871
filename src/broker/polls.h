#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <array>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>

#include "broker/scan.h"

namespace escrow::broker {

class Poll;
using PollPtr = std::shared_ptr<Poll>;
using PollId = Id<struct PollIdTag>;

// The open polls, from their admission to their answer: what they count against the limits, and their waits for
// messages, for their client and for the disk. After each wait, a poll makes another attempt.
class Polls {
 public:
  Polls(Context& context, const Clients& clients) : context_(context), clients_(clients) {}

  // What a pull and a receive both say.
  struct Request {
    ConnectionId connection;
    std::string_view group;
    std::int64_t max_messages = 0;
    std::int64_t max_bytes = 0;
    Millis wait{};
    std::string_view expression;
  };
  // Fails with kUnavailable if too many are open, or the broker is stopping.
  Status admit(const Request& request);
  // For a request that was admitted. Its first attempt is the caller's to make.
  void open(const PollPtr& poll, const Request& request);
  // For one that is answered. It stays alive until the call from here that led to this has returned.
  void close(Poll& poll);
  // These two close polls without an answer.
  void cancel(PollId id);
  void disconnect(ConnectionId connection);

  // Whether its client should be given no messages just now. If so, `poll.pause` has grown.
  bool must_pause(Poll& poll);
  // Whether the entries that it wants from there on must first be read. It waits for that once between parkings.
  bool must_wait_for_index(Poll& poll, QueueKey queue, QueueOffset from);
  // Reads for all consumers share limits::kBytesBeingRead, and wait in line for it.
  void read(Poll& poll, Scan::Candidates candidates);

  // Until that time, or until it is unparked for news of a queue that it awaits.
  void park(Poll& poll, Timestamp until);
  // False if it was not parked.
  bool unpark(Poll& poll);
  [[nodiscard]] bool is_awaited(QueueKey queue) const;
  // Replaces `parked` with those that await the queue, in the order in which they were parked.
  void list_awaiting(QueueKey queue, std::vector<PollPtr>& parked) const;

  void run();
  [[nodiscard]] Timestamp next_work() const { return by_time_.empty() ? kNever : by_time_.begin()->first; }

  // Has the parked polls answered, and refuses new ones.
  void stop();
  void resume() { stopping_ = false; }
  [[nodiscard]] bool stopping() const { return stopping_; }
  [[nodiscard]] bool idle() const { return open_.empty(); }
  [[nodiscard]] std::size_t bytes_being_read() const { return bytes_being_read_; }

 private:
  friend class Poll;
  using Line = std::list<PollPtr>;
  using ByTime = std::multimap<Timestamp, PollPtr>;
  struct Place {
    Line* line = nullptr;
    Line::iterator at;
  };
  // Of one connection.
  struct Load {
    Line polls;
    std::size_t weight = 0;
    std::size_t reads = 0;
  };

  Place join(Line& line, const PollPtr& poll);
  void leave(Place& place);
  void retry(const PollPtr& poll);
  void start_reads();
  void finish_read(const PollPtr& poll, const Result<log::Log::Records>& bodies);
  [[nodiscard]] bool is_outdated(const Scan::Candidates& candidates) const;

  Context& context_;
  const Clients& clients_;
  PollId last_;
  absl::flat_hash_map<PollId, Poll*> open_;
  absl::node_hash_map<ConnectionId, Load> loads_;
  std::size_t weight_ = 0;
  ByTime by_time_;
  absl::node_hash_map<QueueKey, Line> by_queue_;
  Line spare_;  // Empty places, so that joining a line allocates nothing.
  std::deque<PollPtr> waiting_to_read_;
  std::size_t bytes_being_read_ = 0;
  bool stopping_ = false;
};

// A consumer's request for messages: a pull or a receive.
class Poll {
 public:
  virtual ~Poll() = default;

  // Each of these three ends with the poll closed, parked, or waiting for the disk.
  virtual void attempt() = 0;
  // The bodies that it had Polls read, or only the first if another is damaged.
  virtual void take(const Scan::Candidates& candidates, log::Log::Records bodies) = 0;
  virtual void refuse(const Error& error) = 0;
  // Comes first once a read is over, and also if the poll has been closed meanwhile.
  virtual void end_read(QueueKey /*queue*/) {}

  std::array<QueueKey, 2> awaited;  // Those without a topic are unused.
  Millis pause{1};                  // Before the next attempt, when there are messages that it cannot have yet.

  // Set when it is opened.
  PollId id;
  ConnectionId connection;
  std::string group;
  std::size_t max_messages = 0;
  std::size_t max_bytes = 0;
  Timestamp deadline;

 private:
  friend class Polls;

  Polls::Load* load_ = nullptr;  // Null once it is closed.
  Polls::Place in_load_;
  std::size_t weight_ = 0;
  std::optional<Polls::ByTime::iterator> parked_;
  std::array<Polls::Place, 2> in_queues_;
  bool index_is_warm_ = false;
  Scan::Candidates being_read_;
  std::size_t reads_ = 0;  // What those count as.
};

}  // namespace escrow::broker
