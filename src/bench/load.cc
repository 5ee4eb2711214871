#include "bench/load.h"

#include <algorithm>
#include <ctime>

#include "base/random.h"
#include "bench/grpc_load.h"
#include "bench/lookups.h"
#include "bench/remoting_consumer.h"
#include "bench/remoting_producer.h"

namespace escrow::bench {
namespace {

using namespace std::chrono_literals;

constexpr Nanos kKeepAliveInterval = 20s;
// How often to look at the limits of a run while nothing arrives.
constexpr Nanos kTick = 20ms;
// How long to go on listening for what should not come: duplicates and rolled-back messages.
constexpr Nanos kAfterglow = 100ms;

Seconds cpu_used() { return Seconds(static_cast<double>(std::clock()) / CLOCKS_PER_SEC); }

class Load {
 public:
  explicit Load(Context& context)
      : options_(context.options),
        tally_(context.tally),
        context_(context),
        producer_(options_.grpc.empty() ? std::make_unique<RemotingProducer>(context) : make_grpc_producer(context)) {}

  Status run() {
    if (!options_.consume_only) {
      ESCROW_TRY(create_topics(options_, context_.route));
      ESCROW_TRY(producer_->connect());
    }
    if (!options_.produce_only) {
      consumer_ = options_.grpc.empty() ? std::make_unique<RemotingConsumer>(context_) : make_grpc_consumer(context_);
      ESCROW_TRY(consumer_->connect());
    }
    if (options_.pending > 0) ESCROW_TRY(leave_pending());

    const Seconds cpu_before = cpu_used();
    ESCROW_TRY(options_.consume_only ? read_backlog() : send_and_deliver());
    tally_.own_cpu = cpu_used() - cpu_before;

    ESCROW_TRY(context_.network.idle(kAfterglow));
    if (consumer_) ESCROW_TRY(consumer_->leave());
    return options_.lookups > 0 ? time_lookups(context_, producer_->sent()) : Status();
  }

 private:
  Status leave_pending() {
    producer_->begin({.count = options_.pending});
    ESCROW_TRY(drive([&](Time) { return producer_->finished(); }));
    if (!producer_->finished())
      return fail(Fault::kUnavailable, "the broker stopped accepting the pending transactions");
    tally_.acknowledged = {};
    return {};
  }

  Status send_and_deliver() {
    const Time start = read_clock();
    const bool by_count = options_.count > 0;
    tally_.window_start = by_count ? start : start + nanos(options_.warm_up);
    if (!by_count) tally_.window_end = tally_.window_start + nanos(options_.duration);
    producer_->begin({.start = start,
                      .end = tally_.window_end,
                      .count = by_count ? options_.count : std::numeric_limits<std::uint64_t>::max(),
                      .rate = options_.rate});
    ESCROW_TRY(drive([&](Time) { return producer_->finished() && (!consumer_ || tally_.undelivered() == 0); }));
    tally_.unanswered = producer_->in_flight();
    if (!consumer_) tally_.expected = 0;
    if (by_count) tally_.window_end = (consumer_ ? tally_.delivered : tally_.acknowledged).last;
    return {};
  }

  // Reads to the end of what was stored. Only a count says how much that should be, and lifts the limit on time.
  Status read_backlog() {
    tally_.window_start = read_clock();
    tally_.expected = options_.count;
    const Time deadline = options_.count > 0 ? Time::max() : tally_.window_start + nanos(options_.duration);
    ESCROW_TRY(drive([&](Time now) { return now >= deadline || received() >= consumer_->stored(); }));
    tally_.window_end = tally_.delivered.last;
    return {};
  }

  // Runs both ends until `done`, or until the broker has let `--patience` pass with nothing to show.
  template <class Done>
  Status drive(Done done) {
    std::uint64_t progress = 0;
    Time progress_at = read_clock();
    while (true) {
      const Time now = read_clock();
      if (now >= keep_alive_at_) keep_alive(now);
      const Time wake_at =
          std::min({producer_->advance(now), consumer_ ? consumer_->advance(now) : Time::max(), now + kTick});
      ESCROW_TRY(producer_->flush());
      if (done(now)) return {};
      if (const std::uint64_t total = tally_.acknowledged.total + received(); std::exchange(progress, total) != total) {
        progress_at = now;
      }
      const bool awaits_timers = consumer_ && producer_->in_flight() == 0;
      if (awaits_timers) progress_at = std::max(progress_at, producer_->latest_due());
      if (now - progress_at > options_.patience) return {};
      ESCROW_TRY(context_.network.wait(wake_at));
    }
  }

  void keep_alive(Time now) {
    keep_alive_at_ = now + kKeepAliveInterval;
    producer_->keep_alive();
    if (consumer_) consumer_->keep_alive();
  }

  [[nodiscard]] std::uint64_t received() const { return consumer_ ? consumer_->received() : 0; }

  const Options& options_;
  Tally& tally_;
  Context& context_;
  std::unique_ptr<Producer> producer_;
  std::unique_ptr<Consumer> consumer_;
  Time keep_alive_at_ = read_clock() + kKeepAliveInterval;
};

}  // namespace

Status run_load(const Options& options, Tally& tally) {
  const Result<Route> route = find_broker(options);
  ESCROW_TRY(route);
  const std::unique_ptr<Network> network = Network::create(options);
  Context context{.options = options, .network = *network, .tally = tally, .route = *route, .run = random_id()};
  return Load(context).run();
}

}  // namespace escrow::bench
