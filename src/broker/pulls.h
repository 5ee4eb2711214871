#pragma once

#include <functional>
#include <optional>
#include <span>

#include "broker/filter_cache.h"
#include "broker/polls.h"
#include "broker/progress.h"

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
    Polls& polls;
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

  // Tries the pulls that are parked on these queues again.
  void wake(const std::vector<QueueKey>& queues);

 private:
  struct Job;

  Status admit(const Pull& request, Job& job);
  Result<Scan::Terms> terms_of(const Job& job);
  void attempt(Job& job);
  void take(Job& job, const Scan::Candidates& candidates, log::Log::Records bodies);
  void conclude(Job& job, const Scan& scan);
  void answer(Job& job, Pulled::Outcome outcome, std::span<const Message> messages = {});
  void finish(Job& job, const Result<Pulled>& result);

  Context& context_;
  Rules rules_;
  FilterCache filters_;
  std::vector<Message> messages_;
};

}  // namespace escrow::broker
