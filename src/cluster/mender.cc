#include "cluster/mender.h"

#include "base/logging.h"
#include "log/run.h"

namespace escrow::cluster {
namespace {

constexpr std::size_t kFetchSize = 1 * kMiB;
constexpr int kRestTicks = 2 * kTimeoutTicks;

}  // namespace

Mender::Mender(Surroundings& around, Copy& copy, LogPosition segment)
    : around_(around), copy_(copy), flaw_{segment, segment}, peers_(around.state().nodes) {
  std::erase(peers_, around.options.node);
  std::ranges::stable_partition(peers_, [&](const std::string& node) { return node != around.state().leader.node; });
  channel_.receiver = [this](const Frame& frame) {
    const auto fetched = frame.as<Fetched>();
    if (!fetched || !std::exchange(asking_, false)) return false;
    take(*fetched);
    return true;
  };
}

std::optional<LogPosition> Mender::end() const {
  return copy_.store() == nullptr ? std::nullopt : std::optional(copy_.store()->log().durable());
}

// On the thread that deletes segments and opens the store, so that it meets neither halfway.
template <class Work, class Done>
void Mender::in_background(Work work, Done done) {
  if (copy_.store() != nullptr && flaw_.segment < copy_.store()->log().start()) return finish(true);
  const Executors& executors = copy_.executors();
  executors.offload(executors.background, std::move(work), [this, alive = weak_from_this(), done](const auto& result) {
    if (alive.expired()) return;
    if (result) return done(*result);
    say::error("shard {}: cannot mend the log: {}", around_.options.shard, result.error().message);
    finish(false);
  });
}

void Mender::scan() {
  in_background([&folder = copy_.folder(), salt = copy_.papers().salt, from = flaw_,
                 end = end()] { return log::find_flaw(folder, salt, from, end); },
                [this](const std::optional<log::Flaw>& flaw) {
                  if (!flaw) return finish(true);
                  flaw_ = *flaw;
                  if (flaw->position != overlaid_) return ask();
                  if (copy_.store() == nullptr) return ask_next();
                  stubborn_ = flaw->segment;
                });
}

void Mender::ask() {
  while (!peers_.empty() && around_.view->node(peers_.back()) == nullptr) peers_.pop_back();
  if (peers_.empty()) {
    say::error("shard {}: {} is damaged at byte {}, and no peer that answers has that part sound; trying again",
               around_.options.shard, copy_.folder().path_of(log::segment_name(flaw_.segment)),
               flaw_.position.value - flaw_.segment.value);
    return finish(false);
  }
  if (!channel_.is_open()) {
    around_.network.dial(*around_.view->node(peers_.back()), [this](net::Link& link) { return channel_.attach(link); });
  }
  asking_ = true;
  channel_.silent_ticks = 0;
  channel_.send(Fetch{flaw_.segment, flaw_.position});
}

void Mender::ask_next() {
  asking_ = false;
  channel_.close();
  if (!peers_.empty()) peers_.pop_back();
  ask();
}

void Mender::turn() {
  if (asking_ && !channel_.is_open()) ask_next();
}

void Mender::tick() {
  if (asking_ && ++channel_.silent_ticks > 2 * kTimeoutTicks) ask_next();
  if (resting_ticks_ > 0 && --resting_ticks_ == 0 && has_touched_ && copy_.damage() != nullptr) copy_.reopen();
}

void Mender::take(const Fetched& fetched) {
  const Papers& papers = copy_.papers();
  const LogPosition limit = papers.history.parting_from(fetched.history);
  // What the leader has done without, this replica can too.
  if (copy_.damage() != nullptr && fetched.leads && fetched.history.latest() == around_.state().epoch &&
      fetched.history.latest() >= papers.history.latest()) {
    if (flaw_.segment < fetched.start) return copy_.begin_at(fetched.start, fetched.history);
    if (flaw_.position >= limit) return copy_.cut_back(limit, fetched.history);
  }
  has_touched_ |= !fetched.run.empty();
  in_background([&folder = copy_.folder(), salt = papers.salt, flaw = flaw_, run = fetched.run, limit,
                 end = end()] { return log::overlay(folder, salt, flaw, run, limit, end); },
                [this](bool written) {
                  if (!written) return ask_next();
                  ++around_.report.mended;
                  overlaid_ = flaw_.position;
                  scan();
                });
}

void Mender::finish(bool whole) {
  done_ = true;
  channel_.close();
  resting_ticks_ = whole && overlaid_ ? 0 : kRestTicks;
  if (whole && overlaid_) {
    say::info("shard {}: mended {} from a peer", around_.options.shard,
              copy_.folder().path_of(log::segment_name(flaw_.segment)));
  }
  // What is left may be no more than a torn tail.
  if (copy_.damage() == nullptr) return;
  if (overlaid_ || copy_.damage()->fault == Fault::kUnavailable) {
    copy_.reopen();
  } else if (whole) {
    copy_.fail_with(*copy_.damage());
  }
}

void answer_fetch(const Fetch& fetch, Copy& copy, bool leads, const std::weak_ptr<Channel>& channel) {
  const Papers& papers = copy.papers();
  if (!papers.describe_the_log() || fetch.position < fetch.segment) return channel.lock()->send(Fetched{});
  const Executors& executors = copy.executors();
  executors.offload(
      executors.readers,
      [&folder = copy.folder(), salt = papers.salt, fetch] {
        return log::read_run(folder, salt, fetch.segment, fetch.position, kFetchSize);
      },
      [&copy, channel, replica = papers.replica,
       fetched = Fetched{papers.history, leads, leads ? copy.store()->log().start() : LogPosition()}](
          Result<log::StoredRun> run) mutable {
        // With another history, the file may have been cut back and written again as it was read.
        if (run && copy.papers().history == fetched.history && copy.papers().replica == replica) {
          fetched.run = std::move(run->bytes);
        }
        if (const auto open = channel.lock()) open->send(fetched);
      });
}

}  // namespace escrow::cluster
