#pragma once

#include <set>
#include <span>

#include "broker/filter_cache.h"
#include "broker/leases.h"
#include "broker/polls.h"
#include "broker/progress.h"

namespace escrow::broker {

// Asks for messages that are then hidden from the rest of the group until they are acknowledged or their time is up.
struct Receive {
  ConnectionId connection;
  std::string_view group;
  std::string_view topic;
  std::int64_t queue = -1;  // Below zero, any.
  std::int64_t max_messages = 0;
  std::int64_t max_bytes = 0;  // Zero for the default. A single message may be larger.
  Millis wait{};
  std::optional<Millis> invisibility;  // None: renewed for as long as the connection lasts.
  std::string_view filter_type;
  std::string_view expression;
  std::string_view attempt_id;  // A receive that repeats it gets the same messages, in case their delivery was lost.
  bool from_first = false;      // Where a new group starts, if no rule says otherwise.
  bool ordered = false;         // As if the group were.
  bool with_retries = false;    // Also the topic's messages in the group's retry topic, such as replayed dead letters.
};

// Valid during the call that passes it. It must not reach the client until the log has settled up to where it stands
// at the end of this turn.
struct Leased {
  // Of one queue, and none if the wait is over. `delivery.attempt` counts the earlier deliveries. `topic` is the one
  // that was asked for.
  std::span<const Message> messages;
  QueueKey queue;
  Timestamp given_at;
  Timestamp until;

  [[nodiscard]] Handle handle(const Message& message) const { return {queue, message.offset, given_at, until}; }
};

// Serves receives, and parks those that must wait.
class Receives {
 public:
  struct Rules {
    Polls& polls;
    Topics& topics;
    Groups& groups;
    Members& members;
    Progress& progress;
    Retries& retries;
    Leases& leases;
  };
  Receives(Context& context, Rules rules) : context_(context), rules_(rules) {}

  // `done` is called once, perhaps at once, unless Polls cancels the receive or the connection goes first. It must not
  // call into the broker. Too many open receives on a connection, and a broker that is stopping, give kUnavailable.
  using Done = std::function<void(const Result<Leased>&)>;
  PollId receive(const Receive& request, Done done);

  // Tries the receives that are parked on these queues again.
  void wake(const std::vector<QueueKey>& queues);
  // The same for the queues where a lease has run out, or a read has ended.
  void run();

 private:
  struct Job;
  class Round;
  using Candidates = Scan::Candidates;
  // What came of looking at one queue.
  enum class Step : std::uint8_t {
    kNothing,
    kLookAgain,  // There is more, but not for this job just now.
    kTaken,      // The job is answered, or is reading.
  };

  Status admit(const Receive& request, Job& job);
  Step attempt(Job& job);
  Step look_around(Job& job, const store::Group& group);
  QueueOffset cursor(const Job& job, const store::Group& group, QueueKey queue);
  [[nodiscard]] Scan::Terms terms_of(const Job& job, const store::Group& group, QueueKey queue) const;
  Step take_new(Job& job, const store::Group& group, QueueKey queue);
  Step lease_new(Job& job, const store::Group& group, QueueKey queue, QueueOffset from, const Scan& scan);
  std::vector<QueueOffset> leased_for(const Job& job, const store::Group& group, QueueKey queue, bool repeated);
  Step take_leased(Job& job, const store::Group& group, QueueKey queue, bool repeated);
  Step lease_again(Job& job, const store::Group& group, QueueKey queue, bool repeated, const Candidates& candidates,
                   log::Log::Records bodies);
  using OnRead = std::function<Step(const store::Group&, const Candidates&, log::Log::Records)>;
  void read(Job& job, QueueKey queue, Candidates wanted, OnRead on_read);
  void take(Job& job, const Candidates& candidates, log::Log::Records bodies);
  Step hand_out(Job& job, const store::Group& group, store::LeasesSet change, Timestamp given_at);
  [[nodiscard]] store::Lease lease_for(const Job& job, store::Lease lease, Timestamp given_at) const;
  void finish(Job& job, const Result<Leased>& result);

  Context& context_;
  Rules rules_;
  std::set<std::pair<std::string, QueueKey>> reading_;  // By group. Other receives leave such a queue alone.
  std::vector<QueueKey> news_;
  FilterCache filters_;
  std::vector<Message> messages_;
};

}  // namespace escrow::broker
