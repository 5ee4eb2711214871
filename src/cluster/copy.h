#pragma once

#include <random>

#include "cluster/lifetime.h"
#include "cluster/papers.h"
#include "cluster/replica.h"

namespace escrow::cluster {

// A replica's files, and the store that is open on them. A store cannot forget records, so whatever changes the log
// other than by appending closes it, and opens it again off the core thread.
class Copy {
 public:
  Copy(Surroundings& around, store::Folders folders, Executors executors);

  void turn();

  // Null unless it is open.
  [[nodiscard]] store::Store* store() const { return phase_ == Phase::kOpen ? store_.get() : nullptr; }
  [[nodiscard]] bool is_empty() const { return phase_ == Phase::kEmpty; }
  // Why it cannot be opened, if a peer could help.
  [[nodiscard]] const Error* damage() const { return phase_ == Phase::kDamaged ? &*error_ : nullptr; }
  [[nodiscard]] const Error* failure() const { return phase_ == Phase::kFailed ? &*error_ : nullptr; }

  [[nodiscard]] const Papers& papers() const { return papers_; }
  [[nodiscard]] const Member& member() const { return member_; }
  // A single node's log that has not been part of the shard yet.
  [[nodiscard]] bool is_outsider() const { return papers_.salt && !papers_.history.latest(); }
  [[nodiscard]] Folder& folder() const { return folders_.log; }
  [[nodiscard]] const Executors& executors() const { return executors_; }

  // Saves the papers with this history, which must be true of the log as it is. False after a failure.
  [[nodiscard]] bool adopt(History history);
  void cut_back(LogPosition position, History history);
  // Gives up all that it holds, and with that its id and its place in the in-sync set.
  void begin_anew(log::Salt salt, LogPosition start, History history);
  // Gives up what lies before the start of the leader's log, or all if it does not reach that far.
  void begin_at(LogPosition start, History history);
  // For the first leader of a shard.
  void create_log();
  // For an outsider, when another log has become the shard's.
  void withdraw();
  void close();
  void reopen();
  // Stays closed, as if that segment had kept it from opening.
  void close_for_mending(LogPosition segment);
  void fail_with(Error error);

 private:
  enum class Phase : std::uint8_t { kEmpty, kClosed, kClosing, kOpening, kOpen, kDamaged, kFailed };

  Status take_stock();
  std::uint64_t draw();
  bool save();
  void open();

  Surroundings& around_;
  store::Folders folders_;
  Executors executors_;
  std::mt19937_64 random_;
  Papers papers_;
  Member member_;
  Phase phase_ = Phase::kEmpty;
  std::optional<Error> error_;
  std::optional<LogPosition> to_mend_;
  bool rebuild_;
  std::unique_ptr<Lifetime> lifetime_;
  std::shared_ptr<store::Store> store_;
};

}  // namespace escrow::cluster
