#pragma once

#include <array>

#include "etcd/layout.h"

namespace escrow::etcd {

// What this node knows of the cluster's keys. Answers and events arrive on several threads and in any order, and it
// only ever moves forward. If etcd turns out to hold something else than this cluster, it keeps what it has.
class Mirror {
 public:
  // `changed` is called with the lock held.
  Mirror(Layout layout, State first, std::function<void()> changed);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] std::shared_ptr<const cluster::View> view() const;
  [[nodiscard]] std::shared_ptr<const State> state() const;
  // The revision up to which the watch has delivered.
  [[nodiscard]] Revision watched() const;
  // Fails while this node must write nothing.
  [[nodiscard]] Status writable() const;

  // A linearizable read of all but the topics, which was asked for when the state had the revision `known`.
  Status take_state(Revision known, Revision revision, Entries entries);
  // For the watch: all topics at a revision, and then the events after it.
  void take_topics(Revision revision, const Entries& entries);
  Status take_events(const std::vector<Event>& events);

  // How the latest attempt to reach etcd went.
  void report(const Status& contact);
  // Ends all writing, for as long as the process runs.
  void retire(Error why);

 private:
  Status advance(Revision known, Revision revision, Entries entries);
  Status admit(Revision known, Revision revision, Entries entries);
  void refresh_view();

  const Layout layout_;
  const std::function<void()> changed_;
  mutable std::mutex mutex_;
  std::shared_ptr<const State> state_;
  std::array<std::shared_ptr<const cluster::Listings>, cluster::kMaxShards> topics_;
  Revision watched_ = 0;
  std::optional<Error> unreachable_;
  std::optional<Error> estranged_;  // etcd does not hold this cluster. That ends if the right data comes back.
  bool rewound_ = false;            // It holds an earlier state, so `estranged_` stays.
  std::optional<Error> retired_;
  std::optional<Fault> logged_;
  std::shared_ptr<const cluster::View> view_;
};

// Reads the state into the mirror. The result is the revision of that read.
Result<Revision> refresh(Gateway& gateway, Mirror& mirror);

// Makes the change that `plan` derives from the latest state, and reads the state into the mirror in the same
// transaction. It plans again if somebody else came first or the charter has changed. The request may have been
// repeated, so that somebody may be this very call. A plan without writes ends it.
Status update(Gateway& gateway, Mirror& mirror, const std::function<Result<Change>(const State&)>& plan);

}  // namespace escrow::etcd
