#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include "broker/filter_cache.h"
#include "broker/progress.h"
#include "broker/scan.h"

namespace escrow::broker {

struct Pull {
  ConnectionId connection;
  std::string_view group;
  std::string_view topic;
  std::int64_t queue = 0;
  QueueOffset offset = 0;
  std::int64_t max_messages = 0;
  std::int64_t max_bytes = 0;  // Zero for the default.
  std::optional<QueueOffset> commit;
  Millis wait{};
  // Without an expression, the filter is the one from the client's heartbeat, which must be at least this new.
  std::string_view filter_type;
  std::optional<std::string_view> expression;
  std::int64_t filter_version = 0;
};

struct Pulled {
  enum class Outcome : std::uint8_t {
    kFound,
    kNothingNew,
    kNoneMatched,
    kMoved,  // The offset is outside the queue, or has been reset.
  };
  Outcome outcome = Outcome::kNothingNew;
  QueueOffset next = 0;
  QueueOffset begin = 0;
  QueueOffset end = 0;
  std::span<const Message> messages;  // Valid during the call.
};

// Serves pulls, and parks those that must wait. A pull sees only what has settled, so its answer waits for nothing.
class Pulls {
 public:
  struct Rules {
    const Clients& clients;
    Topics& topics;
    Groups& groups;
    Members& members;
    Progress& progress;
    Retries& retries;
  };
  Pulls(Context& context, Rules rules) : context_(context), rules_(rules) {}

  // `done` is called once, unless the connection goes first.
  using Done = std::function<void(const Result<Pulled>&)>;
  void pull(const Pull& request, Done done);
  void disconnect(ConnectionId connection);
  // Answers the parked pulls, and refuses new ones.
  void stop();
  void resume() { stopping_ = false; }

  // Tries the pulls that are parked on these queues again.
  void wake(const std::vector<QueueKey>& queues);
  void run();
  [[nodiscard]] Timestamp next_work() const { return by_time_.empty() ? kNever : by_time_.begin()->first; }

 private:
  struct Job;
  using JobPtr = std::shared_ptr<Job>;
  using ByTime = std::multimap<Timestamp, JobPtr>;

  Status admit(const Pull& request, Job& job);
  Result<Scan::Terms> terms_of(const Job& job);
  void attempt(const JobPtr& job, bool index_is_warm = false);
  void read(const JobPtr& job, std::vector<Scan::Candidate> wanted);
  void conclude(const JobPtr& job, const Scan& scan);
  void park(const JobPtr& job, Timestamp until);
  void unpark(const JobPtr& job);
  void answer(const JobPtr& job, Pulled::Outcome outcome, std::span<const Message> messages = {});
  void finish(const JobPtr& job, const Result<Pulled>& result);

  Context& context_;
  Rules rules_;
  ByTime by_time_;
  absl::flat_hash_map<QueueKey, std::vector<JobPtr>> by_queue_;
  struct Load {
    std::size_t weight = 0;
    std::size_t reads = 0;
    std::vector<JobPtr> parked;
  };
  absl::flat_hash_map<ConnectionId, Load> loads_;
  FilterCache filters_;
  std::vector<Message> messages_;
  bool stopping_ = false;
};

}  // namespace escrow::broker
