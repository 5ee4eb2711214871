#pragma once

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_set.h>

#include <functional>
#include <map>
#include <set>

#include "broker/clients.h"
#include "broker/deadlines.h"
#include "broker/lease_handle.h"
#include "broker/retries.h"

namespace escrow::broker {

// Messages that a group has received one by one and not yet acknowledged. broker/receives.h hands them out, and
// docs/consuming.md has the rules. Every answer here must wait for the log.
class Leases {
 public:
  // Takes up the leases in the store. None is renewed after a restart, since its delivery may never have left.
  Leases(Context& context, const Clients& clients, Groups& groups, Retries& retries);

  // These two fail with kNotFound, and only so, for a handle that has expired or been superseded. Acknowledging twice
  // within the invisibility time succeeds.
  Status acknowledge(std::string_view group, const Handle& handle);
  // Counts from now, and returns the handle to use next. From the holder of a renewed lease this reports a failure,
  // and the message stays away for at least `retry_delay`. Fails with kInvalid past limits::kInvisibility.
  Result<Handle> change(std::string_view group, const Handle& handle, Millis invisibility);
  // For a delivery that never reached the client: makes it visible again, and does not count it.
  void give_back(std::string_view group, const Handle& handle);
  // To the dead-letter queue. A handle that names no current lease changes nothing, and succeeds.
  void reject(std::string group, const Handle& handle, std::function<void(Status)> done);
  // The renewed leases of that connection come back after a second.
  void disconnect(ConnectionId connection);
  // For a holder that stays, but may have missed a delivery: its leases run out in their own time.
  void stop_renewing(ConnectionId connection);

  // After that many deliveries have failed.
  [[nodiscard]] Millis retry_delay(std::int64_t deliveries) const;

  void run();
  [[nodiscard]] Timestamp next_work() const { return reviews_.next(); }

  // ---- For Receives ----

  static constexpr Millis kRenewedFor{60'000};

  // The lease that a receive with this attempt id was given, if the client has shown no sign of getting it.
  [[nodiscard]] bool has_unanswered(const store::Group& group, QueueKey queue, std::uint64_t attempt) const;
  // Up to `most` leases that a receiver of `topic` may take now, oldest first. In a retry queue, that includes
  // those of a topic that the group no longer reads.
  std::vector<QueueOffset> ready(const store::Group& group, QueueKey queue, TopicId topic, std::size_t most);
  [[nodiscard]] bool is_lane_busy(const store::Group& group, QueueKey queue, std::uint64_t lane);
  void record(const store::Group& group, store::LeasesSet change);
  // The queues where something has become ready since the last call.
  std::vector<QueueKey> take_news() { return std::exchange(news_, {}); }

 private:
  using Key = std::pair<std::string, QueueKey>;
  using KeyView = std::pair<std::string_view, QueueKey>;
  struct KeyOrder {
    using is_transparent = void;
    bool operator()(KeyView a, KeyView b) const { return a < b; }
  };
  // What speeds up the look into one window. A reset or a deletion ends leases behind its back, so each entry is
  // checked against the window before it is believed.
  struct Index {
    absl::btree_set<QueueOffset> ready;
    absl::btree_set<std::pair<std::uint64_t, QueueOffset>> lanes;
    absl::flat_hash_set<std::uint64_t> unanswered;  // Attempt ids.
    absl::flat_hash_set<ConnectionId> holders;      // Each has its element in `holdings_`.
    Timestamp next_review = kNever;
  };
  using Indexes = std::map<Key, Index, KeyOrder>;

  [[nodiscard]] const store::Lease* current(const store::Group* group, const Handle& handle) const;
  [[nodiscard]] bool has_expired(const store::Lease& lease) const {
    return !lease.holder && lease.until <= context_.now;
  }
  [[nodiscard]] bool is_awaited(const store::Group& group, TopicId topic) const;
  void replace(const store::Group& group, const Handle& handle, const store::Lease* lease);
  static std::optional<QueueOffset> head_of(Index& index, const store::Window* window, std::uint64_t lane);
  void note(Indexes::value_type& entry, const store::Window& window, QueueOffset offset, const store::Lease& lease);
  void note_terms(Indexes::value_type& entry, QueueOffset offset, const store::Lease& lease);
  void note_expired(Indexes::value_type& entry, const store::Window& window, QueueOffset offset, std::uint64_t lane);
  // Forgets, and returns, the windows in which the connection has held a lease.
  std::vector<Indexes::iterator> take_holdings(ConnectionId connection);
  void review_at(Indexes::value_type& entry, Timestamp at);
  void review(Indexes::iterator entry);

  Context& context_;
  const Clients& clients_;
  Groups& groups_;
  Retries& retries_;
  Indexes indexes_;
  Deadlines<Key> reviews_;
  std::set<std::pair<ConnectionId, KeyView>> holdings_;  // The views are of the keys of `indexes_`.
  std::vector<QueueKey> news_;
};

}  // namespace escrow::broker
