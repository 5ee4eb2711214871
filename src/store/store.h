#pragma once

#include <absl/container/btree_set.h>

#include <deque>
#include <functional>
#include <memory>

#include "log/log.h"
#include "store/state.h"

namespace escrow::store {

struct Options {
  log::Options log;
  std::size_t cache_pages = 4096;
  // Whichever comes first. The bytes bound the replay after a crash.
  std::uint64_t checkpoint_bytes = 192 * kMiB;
  Millis checkpoint_interval{10'000};
  log::Salt new_salt{1};  // Random, in case the folder is empty.
  bool rebuild = false;   // Ignore the derived files.
  LogPosition start;      // For a replica that joined late: where its copy of the log begins.
};

struct Folders {
  Folder& log;
  Folder& index;
};

// A number that tells one data folder from others. It does not give away the salt.
std::uint32_t identity_of(log::Salt salt);

// The log, and the state derived from it. A record changes the state as it is appended, so the next command sees it;
// the outside world must not until the log has settled that far.
//
// Owned by the core thread. The executors must be drained before it is destroyed.
class Store {
 public:
  // Recovers. Damaged or missing derived files are rebuilt; damage in the log is an error.
  static Result<std::unique_ptr<Store>> open(Folders folders, Executors executors, const Options& options);

  // Appends and applies any record of records.h, and returns the id of the message or record.
  template <class Fact>
  MessageId append(Fact fact, const Content* content = nullptr);

  // For a follower: appends and applies records of the leader's log. See Log::copy.
  Status copy(std::string_view records);
  // For a new leader, before it appends. It must serve nobody until all that it holds has settled.
  void reveal_all() { state_->catalog.make_all_visible(); }

  // Takes effect at once, and reaches the log within about a second.
  void set_offset(std::string_view group, QueueKey queue, QueueOffset offset);
  void log_offsets();

  // Gives up the log before `start`. Whatever is still needed there must have been carried forward.
  void trim(LogPosition start, std::vector<Trimmed::Bounds> queues);

  [[nodiscard]] const Catalog& catalog() const { return state_->catalog; }
  [[nodiscard]] TxnTable& txns() { return state_->txns; }
  [[nodiscard]] TimerWheel& timers() { return state_->timers; }
  [[nodiscard]] const KeyIndex& keys() const { return state_->keys; }
  [[nodiscard]] log::Log& log() { return *log_; }
  [[nodiscard]] const Executors& executors() const { return executors_; }
  [[nodiscard]] LogPosition start() const { return state_->start; }
  [[nodiscard]] std::uint32_t identity() const { return identity_; }

  // `offset` lies within the queue. An entry whose body is before `start()` has expired.
  [[nodiscard]] QueueEntry entry(QueueKey queue, QueueOffset offset);
  [[nodiscard]] ColdPages cold_entries(QueueKey queue, QueueOffset begin, QueueOffset end);
  // The first visible entry stored at or after `time`, or the end.
  [[nodiscard]] QueueOffset first_at(QueueKey queue, Timestamp time);
  // Calls `visit` for each unexpired entry from `begin` on whose body lies before `position`.
  void visit_entries_before(QueueKey queue, QueueOffset begin, LogPosition position,
                            absl::FunctionRef<void(QueueOffset, const QueueEntry&)> visit);

  // Reads pages off the core thread, then runs `then` on it.
  void warm(ColdPages pages, Task then);
  // Reads the record that a message id leads to. The id may be anything that a client sent, unless it is `indexed`.
  void read_message(MessageId id, std::function<void(Result<MessageRecord>)> done, bool indexed = false);

  [[nodiscard]] Timestamp newest_in_segment(LogPosition base) const;
  [[nodiscard]] std::uint64_t bytes_used() const;
  [[nodiscard]] Result<DiskSpace> disk_space() const { return folders_.log.space(); }
  // Appended, and still held in memory for the disk.
  [[nodiscard]] std::uint64_t backlog() const;

  // Makes settled entries visible, and returns the queues that grew.
  const std::vector<QueueKey>& reveal();
  // Starts writing the log, and index pages and a checkpoint if they are due. Call it once per turn.
  void flush(Timestamp now);
  [[nodiscard]] Timestamp next_work() const { return next_tending_; }

  // Begins a checkpoint, so that the next start is quick.
  void save() { checkpoint_wanted_ = true; }
  [[nodiscard]] bool saved() const { return !checkpoint_wanted_ && !write_back_; }
  // Begins a last checkpoint. Keep calling `flush` until it is `closed`.
  void close();
  [[nodiscard]] bool closed() const { return closing_ && saved() && log_->durable() == log_->appended(); }

 private:
  struct Hidden {
    LogPosition until;
    QueueKey queue;
  };
  // Index pages, and perhaps a checkpoint, that are written once the log is secured up to `position`.
  struct WriteBack {
    LogPosition position;
    PageBatch pages;
    std::optional<Buffer> checkpoint;
    LogPosition start;
    bool begun = false;
  };

  Store(Folders folders, Executors executors, const Options& options, std::unique_ptr<State> state,
        log::Recovered recovered);
  void prepare_write_back(Timestamp now);
  void begin_write_back();
  void finish_write_back(const Status& written);

  Folders folders_;
  Executors executors_;
  const Options options_;
  const log::Salt salt_;
  const std::uint32_t identity_;
  std::unique_ptr<State> state_;
  std::unique_ptr<log::Log> log_;

  Buffer head_;
  std::deque<Hidden> hidden_;
  std::vector<QueueKey> revealed_;
  ByName<absl::btree_set<QueueKey>> unlogged_offsets_;

  Timestamp next_tending_;
  Timestamp next_offsets_;
  Timestamp checkpointed_at_;
  LogPosition checkpointed_;
  LogPosition last_record_;
  std::optional<WriteBack> write_back_;
  bool checkpoint_wanted_ = false;
  bool backing_off_ = false;
  bool closing_ = false;
};

}  // namespace escrow::store
