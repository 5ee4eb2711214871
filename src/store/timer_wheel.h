#pragma once

#include <absl/functional/function_ref.h>

#include <map>
#include <optional>

#include "store/flat_array.h"
#include "store/id_set.h"
#include "store/records.h"

namespace escrow::store {

// Delayed deliveries and retries. A timer waits on disk in a bucket of about 17 minutes, then in one of about a
// second, and is in memory only for its last moments. Cancelling clears a bit; the entry is dropped when it is next
// met.
class TimerWheel {
 public:
  explicit TimerWheel(PageFile& pages) : pages_(pages) {}

  [[nodiscard]] TimerId next_id() const { return next_id_; }
  [[nodiscard]] const IdSet<TimerId>& waiting() const { return waiting_; }

  void add(const Timer& timer, Timestamp now);
  void remove(TimerId id) { waiting_.erase(id); }
  void skip_ids_below(TimerId id) { next_id_ = std::max(next_id_, id); }

  // The pages that the next `advance` would wait for.
  [[nodiscard]] ColdPages cold(Timestamp now);
  // Moves a bounded number of timers closer to firing.
  void advance(Timestamp now);
  // The earliest timer in memory, if it is due. It stays until it is removed.
  [[nodiscard]] std::optional<Timer> first_due(Timestamp now);
  // When `advance` or `first_due` will next have something to do.
  [[nodiscard]] Timestamp next_work() const;

  void visit_waiting_before(LogPosition position, absl::FunctionRef<void(const Timer&)> visit);

  static void fields(auto& self, auto& io) { io(self.next_id_, self.waiting_, self.far_, self.near_, self.imminent_); }

 private:
  struct Bucket {
    FlatArray<Timer> timers;
    std::uint64_t begin = 0;
    std::uint64_t end = 0;

    static void fields(auto& self, auto& io) { io(self.timers, self.begin, self.end); }
  };
  using Level = std::map<Timestamp, Bucket>;  // By the start of the bucket's time.

  void make_imminent(const Timer& timer);
  void put(Level& level, Millis width, const Timer& timer);
  void drain(Level& level, Timestamp until, absl::FunctionRef<void(const Timer&)> take);

  PageFile& pages_;
  TimerId next_id_{1};
  IdSet<TimerId> waiting_;
  Level far_;
  Level near_;
  std::vector<Timer> imminent_;  // A heap, earliest first.
};

}  // namespace escrow::store
