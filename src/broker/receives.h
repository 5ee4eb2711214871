#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <set>
#include <span>

#include "broker/filter_cache.h"
#include "broker/leases.h"
#include "broker/progress.h"
#include "broker/scan.h"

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

using ReceiveId = Id<struct ReceiveIdTag>;

// Serves receives, and parks those that must wait.
class Receives {
 public:
  struct Rules {
    const Clients& clients;
    Topics& topics;
    Groups& groups;
    Members& members;
    Progress& progress;
    Retries& retries;
    Leases& leases;
  };
  Receives(Context& context, Rules rules) : context_(context), rules_(rules) {}

  // `done` is called once, perhaps at once, unless the receive is cancelled or the connection goes first. It must not
  // call into the broker. Too many open receives on a connection, and a broker that is stopping, give kUnavailable.
  using Done = std::function<void(const Result<Leased>&)>;
  ReceiveId receive(const Receive& request, Done done);
  void cancel(ReceiveId id);
  void disconnect(ConnectionId connection);
  // Answers the parked receives, and refuses new ones.
  void stop();
  void resume() { stopping_ = false; }

  // Tries the receives that are parked on these queues again.
  void wake(const std::vector<QueueKey>& queues);
  void run();
  [[nodiscard]] Timestamp next_work() const { return by_time_.empty() ? kNever : by_time_.begin()->first; }

 private:
  struct Job;
  using JobPtr = std::shared_ptr<Job>;
  using Candidates = std::vector<Scan::Candidate>;
  // What came of looking at one queue.
  enum class Step : std::uint8_t {
    kNothing,
    kLookAgain,  // There is more, but not for this job just now.
    kTaken,      // The job is answered, or is reading.
  };

  Status admit(const Receive& request, Job& job);
  Step attempt(const JobPtr& job);
  [[nodiscard]] std::vector<QueueKey> queues_of(const Job& job) const;
  QueueOffset cursor(const Job& job, const store::Group& group, QueueKey queue);
  [[nodiscard]] Scan::Terms terms_of(const Job& job, const store::Group& group, QueueKey queue) const;
  Step take_new(const JobPtr& job, const store::Group& group, QueueKey queue);
  Step lease_new(const JobPtr& job, const store::Group& group, QueueKey queue, QueueOffset from, const Scan& scan);
  std::vector<QueueOffset> leased_for(const Job& job, const store::Group& group, QueueKey queue, bool repeated);
  Step take_leased(const JobPtr& job, const store::Group& group, QueueKey queue, bool repeated);
  Step lease_again(const JobPtr& job, const store::Group& group, QueueKey queue, bool repeated,
                   const Candidates& candidates, log::Log::Records bodies);
  using OnRead = std::function<Step(const store::Group&, const Candidates&, log::Log::Records)>;
  void read(const JobPtr& job, QueueKey queue, Candidates wanted, OnRead on_read);
  Step hand_out(const JobPtr& job, const store::Group& group, store::LeasesSet change, Timestamp given_at);
  [[nodiscard]] store::Lease lease_for(const Job& job, store::Lease lease, Timestamp given_at) const;

  void park(const JobPtr& job, Timestamp until);
  void unpark(Job& job);
  void drop(Job& job);
  void finish(const JobPtr& job, const Result<Leased>& result);

  Context& context_;
  Rules rules_;
  ReceiveId last_;
  std::map<ReceiveId, JobPtr> open_;
  absl::flat_hash_map<ConnectionId, std::size_t> loads_;
  std::set<std::pair<Timestamp, ReceiveId>> by_time_;
  std::map<std::pair<TopicId, std::uint64_t>, JobPtr> by_topic_;  // In the order in which they were parked.
  std::uint64_t parkings_ = 0;
  std::set<std::pair<std::string, QueueKey>> reading_;  // By group. Other receives leave such a queue alone.
  std::vector<QueueKey> news_;
  FilterCache filters_;
  std::vector<Message> messages_;
  bool stopping_ = false;
};

}  // namespace escrow::broker
