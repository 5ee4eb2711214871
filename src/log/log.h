#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/clock.h"
#include "base/executor.h"
#include "log/format.h"
#include "log/recovery.h"
#include "log/tail.h"

namespace escrow::log {

class Reader;
class Writer;
struct Progress;
struct Slice;

struct Options {
  std::uint64_t segment_size = 64 * kMiB;
  std::size_t block_size = 4 * kMiB;
  std::size_t tail_budget = 32 * kMiB;
  bool sync_before_settling = true;  // False for ASYNC_FLUSH.
  bool replicated = false;           // It begins as a follower, and nothing settles without `set_replicated`.
};

// The append-only log. Appending cannot fail and does not wait; what was appended becomes durable later, in order.
//
// Owned by the core thread. The executors must be drained before it is destroyed.
class Log {
 public:
  Log(Folder& folder, Executors executors, Options options, Recovered recovered);
  ~Log();

  // The record, in memory that stays valid until the next append.
  Record append(RecordType type, Pieces pieces);

  // For a follower: appends a Run of the leader's log that begins at `appended`, and passes on its user records. Each
  // log writes the headers of its segments itself.
  Status copy(std::string_view records, const Replay& replay);
  // From now on it takes `append`, and no longer `copy`.
  void lead() { following_ = false; }
  // Every in-sync replica has synced this far, so no failover can take it back.
  void set_replicated(LogPosition position) { replicated_ = std::max(replicated_, position); }

  // Hands the writer what has been appended. Call it once per turn of the event loop.
  void flush();
  // The same, and syncs even under ASYNC_FLUSH.
  void flush_and_sync();
  // Call about twice a second. It retries after a full disk, and follows the last batch with a mark, so that later
  // damage to that batch is not taken for a torn write.
  void tend();

  [[nodiscard]] LogPosition start() const { return segments_.front(); }
  [[nodiscard]] LogPosition appended() const { return tail_.end(); }
  [[nodiscard]] LogPosition durable() const { return durable_; }
  // Durable here, and in a cluster replicated too. What lies before it will never be cut off.
  [[nodiscard]] LogPosition secured() const { return std::min(durable_, replicated_); }
  // What replies and deliveries wait for: `secured`, or under ASYNC_FLUSH what the kernel has been given.
  [[nodiscard]] LogPosition settled() const { return options_.sync_before_settling ? secured() : written_; }
  [[nodiscard]] const std::vector<LogPosition>& segments() const { return segments_; }
  [[nodiscard]] bool out_of_space() const { return out_of_space_; }
  // Once set, nothing more will ever settle.
  [[nodiscard]] const std::optional<Error>& failure() const { return failure_; }

  // The record at a position that came from `append`, if it is still in memory.
  [[nodiscard]] std::optional<Record> peek(LogPosition position) const {
    const std::string_view bytes = tail_.from(position);
    if (bytes.empty()) return {};
    return trusted_record(bytes.data(), position);
  }

  // The bytes from `position` on that lie together in memory. They end with a record.
  [[nodiscard]] std::string_view recent(LogPosition position) const { return tail_.from(position); }
  // The segment in which a read last met damage, once.
  [[nodiscard]] std::optional<LogPosition> take_damaged() { return std::exchange(damaged_, {}); }

  // Calls `done` later, on the core thread, with records that are valid during the call.
  using Records = std::span<const Record>;
  void read(std::span<const RecordRef> refs, std::function<void(Result<Records>)> done);

  // Deletes the segments before `position`, which is the start of one.
  void delete_before(LogPosition position);

 private:
  Record write(RecordType type, Pieces pieces);
  char* extend(std::size_t size);
  void start_segment();
  void cut_slice(bool closes_segment);
  void submit(bool sync);
  void on_progress(const Result<Progress>& progress);

  Folder& folder_;
  Executors executors_;
  const Options options_;
  const Salt salt_;
  std::vector<LogPosition> segments_;
  Tail tail_;
  std::unique_ptr<Writer> writer_;
  std::unique_ptr<Reader> reader_;

  std::vector<Slice> slices_;  // Cut, and not yet given to the writer.
  LogPosition cut_;
  LogPosition written_;
  LogPosition durable_;
  LogPosition replicated_;
  LogPosition last_user_end_;
  LogPosition marked_;     // What the latest mark says was synced.
  LogPosition witnessed_;  // What the witness said when it was last synced.
  bool following_;
  bool out_of_space_ = false;
  std::optional<LogPosition> damaged_;
  std::optional<Error> failure_;
};

}  // namespace escrow::log
