#include "broker/retention.h"

#include "base/logging.h"
#include "broker/limits.h"

namespace escrow::broker {
namespace {

using std::chrono::minutes;
using std::chrono::seconds;

constexpr Millis kRoundInterval{250};
constexpr Millis kBacklogPause{5};
constexpr std::size_t kSegmentsPerRound = 16;
constexpr std::uint64_t kDebtsPerRound = 100'000;
constexpr std::size_t kBytesPerRead = 1 * kMiB;

std::uint64_t bytes_of(const std::vector<Debt>& debts) {
  std::uint64_t bytes = 0;
  for (const Debt& debt : debts) bytes += debt.body.size;
  return bytes;
}

}  // namespace

void Retention::run() {
  // The second test is for a clock that was set back.
  if (reading_ || (context_.now < next_round_ && next_round_ <= context_.now + kRoundInterval)) return;
  next_round_ = context_.now + kRoundInterval;
  if (!plan_) begin_round();
  if (plan_) carry_some();
}

void Retention::begin_round() {
  disk_.measure();
  store::Store& store = context_.store;
  if (store.start() > store.log().start()) return;  // The last round's files are not gone yet.
  const bool pressed = disk_.wanted() > 0;
  if (context_.now < next_attempt_ && next_attempt_ <= context_.now + (pressed ? seconds(1) : minutes(1))) return;

  const Config& config = context_.config;
  const Millis age =
      config.hard_retention > Millis(0) ? std::min(config.retention, config.hard_retention) : config.retention;
  const std::vector<LogPosition>& segments = store.log().segments();
  const std::size_t closed = segments.size() - 1;
  std::size_t expired = 0;
  while (expired < closed && store.newest_in_segment(segments[expired]) + age <= context_.now) ++expired;
  const std::size_t needed = (disk_.wanted() + config.segment_size - 1) / config.segment_size;
  const std::size_t wanted = std::min({std::max(expired, needed), closed, kSegmentsPerRound});
  if (wanted == 0) return;

  const Owed owed(context_);
  plan_ = plan(owed, pressed ? closed : expired, wanted);
  if (plan_) return;
  next_attempt_ = context_.now + (pressed ? seconds(1) : minutes(1));
  if (pressed) report_pinned(owed);
}

// Carrying is worth it where it frees at least as much as it writes, or far less once sends are being refused.
std::optional<Retention::Plan> Retention::plan(const Owed& owed, std::size_t eligible, std::size_t wanted) const {
  const std::vector<LogPosition>& segments = context_.store.log().segments();
  const auto size_of_first = [&](std::size_t count) { return segments[count].value - segments.front().value; };

  // These two go ahead however little is left, since nothing else would ever free space. The log's own reserve has
  // room for half a segment.
  if (wanted > 1 && owed.count_before(segments[wanted]) <= kDebtsPerRound) {
    Plan many{segments[wanted], owed.debts_before(segments[wanted])};
    if (2 * bytes_of(many.debts) <= size_of_first(1)) return many;
  }
  Plan one{segments[1], owed.debts_before(segments[1])};
  const std::uint64_t bytes = bytes_of(one.debts);
  if (2 * bytes <= size_of_first(1)) return one;

  // A segment that is mostly owed may still stand in front of many that are not. Carrying it takes one new one.
  if (std::max(bytes, context_.config.segment_size) > disk_.available()) return {};
  const std::uint64_t eighths_worth_carrying = disk_.refusing() ? 7 : 4;
  for (std::size_t count = eligible; count > 1; count /= 2) {
    const std::uint64_t estimate = owed.count_before(segments[count]) * (bytes / one.debts.size());
    if (8 * estimate <= eighths_worth_carrying * size_of_first(count)) return one;
  }
  return {};
}

void Retention::carry_some() {
  if (plan_->carried == plan_->debts.size()) {
    // Meanwhile a commit, a timer or a retry may have made a new claim on an old body. Finding none and giving up the
    // segments happen in one step.
    const Owed owed(context_);
    *plan_ = {plan_->start, owed.debts_before(plan_->start)};
    if (plan_->debts.empty()) {
      context_.store.trim(plan_->start, owed.bounds_from(plan_->start));
      return plan_.reset();
    }
  }
  if (context_.store.backlog() > 2 * limits::kSlowingBacklog) {
    next_round_ = context_.now + kBacklogPause;
    return;
  }

  std::vector<log::RecordRef> bodies;
  std::size_t bytes = 0;
  for (std::size_t i = plan_->carried; i < plan_->debts.size() && bytes < kBytesPerRead; ++i) {
    bytes += bodies.emplace_back(plan_->debts[i].body).size;
  }
  reading_ = true;
  context_.store.log().read(bodies, [this](const Result<log::Log::Records>& records) {
    reading_ = false;
    if (!records) {
      say::error("old segments are kept, because what is owed in them cannot be read: {}", records.error().message);
      next_attempt_ = context_.now + seconds(1);
      return plan_.reset();
    }
    for (const log::Record& record : *records) carry(plan_->debts[plan_->carried++], store::content_of(record));
    next_round_ = context_.now;
  });
}

// Each kind is looked up again, since it may have been settled while its body was read.
void Retention::carry(const Debt& debt, const Content& content) {
  store::Store& store = context_.store;
  const auto with_own_body = [](Delivery& delivery) {
    delivery.body = {};
    delivery.body_size = 0;
  };
  if (debt.txn) {
    if (!store.txns().open().contains(debt.txn)) return;
    store::Prepared record{debt.txn, store.txns().get(debt.txn)};
    with_own_body(record.txn.delivery);
    store.append(record, &content);
  } else if (debt.timer.id) {
    if (!store.timers().waiting().contains(debt.timer.id)) return;
    store::Scheduled record{.timer = debt.timer, .time = context_.now, .replaces = debt.timer.id};
    record.timer.id = store.timers().next_id();
    with_own_body(record.timer.delivery);
    store.append(record, &content);
  } else {
    const store::Queue& queue = context_.catalog().queue(debt.queue);
    if (debt.offset < queue.begin || debt.offset >= queue.end) return;
    store::Published record{.entry = store.entry(debt.queue, debt.offset), .offset = debt.offset};
    if (record.entry.id != debt.id || !record.entry.delivery.body) return;
    with_own_body(record.entry.delivery);
    store.append(std::move(record), &content);
  }
}

void Retention::report_pinned(const Owed& owed) {
  if (context_.now < next_report_) return;
  next_report_ = context_.now + minutes(1);
  const std::string creditor = owed.largest_creditor();
  say::warning("the disk is filling and the oldest data is still owed: {}{}{} transactions are open, {} timers wait",
               creditor, creditor.empty() ? "" : ", ", context_.store.txns().open().size(),
               context_.store.timers().waiting().size());
}

}  // namespace escrow::broker
