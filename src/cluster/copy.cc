#include "cluster/copy.h"

#include "log/scanner.h"
#include "log/surgery.h"
#include "store/checkpoint.h"

namespace escrow::cluster {
namespace {

Status finish_surgery(store::Folders folders, Papers papers) {
  const auto segments = log::list_segments(folders.log);
  ESCROW_TRY(segments);
  for (const LogPosition base : *segments) {
    if (base >= papers.start) break;
    ESCROW_TRY(store::remove_checkpoint(folders.index));
    ESCROW_TRY(folders.log.remove(log::segment_name(base)));
    ESCROW_TRY(folders.log.sync());
  }
  if (papers.describe_the_log()) return {};
  if (std::exchange(papers.anew, false)) {
    ESCROW_TRY(store::remove_checkpoint(folders.index));
    ESCROW_TRY(log::begin_anew(folders.log, papers.salt, papers.start));
  }
  // No checkpoint or index page knows of what is cut, since they are written only up to what is replicated.
  if (const LogPosition position = std::exchange(papers.cut_at, {})) {
    ESCROW_TRY(log::cut_back(folders.log, papers.salt, position));
  }
  return papers.write(folders.log);
}

Result<std::shared_ptr<store::Store>> open_store(store::Folders folders, Executors executors,
                                                 const store::Options& options) {
  try {
    auto store = store::Store::open(folders, executors, options);
    ESCROW_TRY(store);
    return std::shared_ptr<store::Store>(std::move(*store));
  } catch (const store::IndexDamaged& damaged) {
    return fail(Fault::kIo, "indexes were damaged as they were being rebuilt: {}", damaged.what());
  }
}

Error not_the_first(const Folder& folder, std::size_t shard) {
  return fail(Fault::kConflict,
              "{} holds a single node's log, but shard {} already has one; start this node before the others of a new "
              "cluster, or give it an empty data folder",
              folder.path_of(""), shard);
}

}  // namespace

Copy::Copy(Surroundings& around, store::Folders folders, Executors executors)
    : around_(around),
      folders_(folders),
      executors_(executors),
      random_(around.options.seed),
      rebuild_(around.options.store.rebuild) {
  const Status taken = take_stock();
  member_ = {around.options.node, papers_.replica};
  if (!taken) {
    fail_with(taken.error());
  } else if (papers_.salt) {
    open();
  }
}

Status Copy::take_stock() {
  ESCROW_TRY(check_belongs(folders_.log, around_.view->cluster));
  const auto segments = log::list_segments(folders_.log);
  ESCROW_TRY(segments);
  const auto stored = Papers::read(folders_.log);
  if (!stored && stored.error().fault != Fault::kNotFound) return stored.error();
  if (stored && (!segments->empty() || !stored->salt || stored->anew)) {
    papers_ = *stored;
    // After kill -9 they can be readable and not yet durable, and peers are about to rely on them.
    return folders_.log.sync();
  }
  // A replica that has lost its log is a new one.
  papers_ = {.cluster = around_.view->cluster, .replica = ReplicaId(draw())};
  if (segments->empty()) return {};
  if (around_.shard().version) return not_the_first(folders_.log, around_.options.shard);
  const auto survey = log::survey(folders_.log, {});
  ESCROW_TRY(survey);
  papers_.salt = survey->salt;
  return {};
}

std::uint64_t Copy::draw() { return std::max<std::uint64_t>(random_(), 1); }

bool Copy::save() {
  member_.replica = papers_.replica;
  const Status written = papers_.write(folders_.log);
  if (!written) fail_with(written.error());
  return static_cast<bool>(written);
}

bool Copy::adopt(History history) {
  papers_.history = std::move(history);
  return save();
}

void Copy::cut_back(LogPosition position, History history) {
  ++around_.report.truncations;
  papers_.cut_at = position;
  if (adopt(std::move(history))) reopen();
}

void Copy::begin_anew(log::Salt salt, LogPosition start, History history) {
  papers_ = {papers_.cluster, ReplicaId(draw()), salt, start, std::move(history), true};
  if (save()) reopen();
}

void Copy::begin_at(LogPosition start, History history) {
  auto first = log::Scanner::open(folders_.log, start, OpenMode::kRead);
  if (!first && first.error().fault != Fault::kNotFound) return fail_with(first.error());
  // The file may have been made and never begun, and a log's first segment needs its header, durably.
  if (!first || !first->header() || papers_.history.parting_from(history) <= start) {
    return begin_anew(papers_.salt, start, std::move(history));
  }
  if (const Status synced = first->file().sync(); !synced) return fail_with(synced.error());
  papers_.start = start;
  rebuild_ = true;  // The checkpoint may need an earlier segment, even if none is left to remove.
  if (save()) reopen();
}

void Copy::create_log() {
  papers_.salt = log::Salt(draw());
  papers_.anew = true;
  if (save()) reopen();
}

void Copy::withdraw() {
  const Status removed = folders_.log.remove(log::kReplicaFile);
  fail_with(removed ? not_the_first(folders_.log, around_.options.shard) : removed.error());
}

void Copy::close() {
  if (lifetime_) lifetime_->end();
  if (phase_ != Phase::kFailed) phase_ = Phase::kClosed;
}

void Copy::reopen() {
  close();
  if (phase_ == Phase::kClosed) phase_ = Phase::kClosing;
  executors_.core.post([] {});
}

void Copy::close_for_mending(LogPosition segment) {
  to_mend_ = segment;
  reopen();
}

void Copy::fail_with(Error error) {
  phase_ = Phase::kFailed;
  error_ = std::move(error);
}

void Copy::turn() {
  if (phase_ == Phase::kClosing && (!lifetime_ || lifetime_->over())) open();
  if (phase_ != Phase::kOpen) return;
  if (const auto& failure = store_->log().failure()) {
    fail_with(fail(Fault::kIo, "stopped, because the log can no longer be written: {}", failure->message));
  }
}

void Copy::open() {
  phase_ = Phase::kOpening;
  store_.reset();
  if (to_mend_) {
    error_ = {Fault::kUnavailable, "the log is being mended", std::exchange(to_mend_, {})};
    phase_ = Phase::kDamaged;
    return;
  }
  lifetime_ = std::make_unique<Lifetime>(executors_);
  store::Options options = around_.options.store;
  options.log.replicated = true;
  options.start = papers_.start;
  options.rebuild = rebuild_;
  executors_.offload(
      executors_.background,
      [folders = folders_, papers = papers_, own = lifetime_->executors(),
       options]() -> Result<std::shared_ptr<store::Store>> {
        if (const Status done = finish_surgery(folders, papers); !done) return Error{Fault::kIo, done.error().message};
        return open_store(folders, own, options);
      },
      [this](const Result<std::shared_ptr<store::Store>>& opened) {
        papers_.anew = false;
        papers_.cut_at = {};
        if (phase_ != Phase::kOpening) return;
        if (opened) {
          store_ = *opened;
          rebuild_ = false;
          phase_ = Phase::kOpen;
          return;
        }
        error_ = opened.error();
        phase_ = error_->segment && !is_outsider() ? Phase::kDamaged : Phase::kFailed;
      });
}

}  // namespace escrow::cluster
