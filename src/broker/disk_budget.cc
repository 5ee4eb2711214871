#include "broker/disk_budget.h"

#include <algorithm>

#include "base/logging.h"
#include "broker/limits.h"

namespace escrow::broker {
namespace {

// What an open transaction or a timer will yet write, in log and index, with its checks.
constexpr std::uint64_t kReservePerTransaction = 512;
constexpr std::uint64_t kReservePerTimer = 128;
constexpr std::chrono::minutes kRememberUnmet{1};  // A send may be larger than the disk will ever have room for.

constexpr std::uint64_t minus(std::uint64_t a, std::uint64_t b) { return a - std::min(a, b); }

}  // namespace

void DiskBudget::measure() {
  store::Store& store = context_.store;
  const Config& config = context_.config;
  const auto measured = store.disk_space();
  DiskSpace space = measured ? *measured : DiskSpace{};
  space.available = minus(space.available, store.backlog());
  if (config.disk_quota != 0) {
    // The newest segment is allocated whole, and the log keeps one more aside.
    const std::uint64_t used = store.bytes_used() + 2 * config.segment_size;
    space = {std::min(space.total, config.disk_quota), std::min(space.available, minus(config.disk_quota, used))};
  }

  available_ = space.available;
  used_share_ = 1 - static_cast<double>(available_) / static_cast<double>(std::max<std::uint64_t>(space.total, 1));
  reserve_ = 3 * config.segment_size + kReservePerTransaction * store.txns().open().size() +
             kReservePerTimer * store.timers().waiting().size();
  // At least the largest message, or that would be refused for as long as retention saw no need to act.
  const std::uint64_t comfort = std::max<std::uint64_t>(
      {reserve_, config.max_body_size + limits::kPropertiesSize, std::min<std::uint64_t>(space.total / 10, 4 * kGiB)});
  wanted_ = minus(reserve_ + comfort, available_);
  // A quarter, because the indexes and the reserve grow with the log.
  measure_at_ = LogPosition(store.log().appended().value + minus(available_, reserve_) / 4);
  measured_ = context_.now;

  const bool was_refusing = refusing();
  // Resuming takes some room to spare, so that the state does not flicker.
  refusing_ = available_ < reserve_ + (refusing_ ? config.segment_size / 2 : 0) + 16 * kKiB;
  if (unmet_ + config.segment_size / 2 <= minus(available_, reserve_) || context_.now - unmet_at_ > kRememberUnmet)
    unmet_ = 0;
  report_change(was_refusing);
}

void DiskBudget::report_change(bool was_refusing) const {
  if (refusing() == was_refusing) return;
  if (refusing()) {
    say::error("the disk is full ({} MiB left): new sends are refused until space is freed; run escrow doctor",
               available_ / kMiB);
  } else {
    say::info("the disk has room again: sends are accepted");
  }
}

Status DiskBudget::admit_resend(std::size_t bytes) {
  Status as_a_send = admit(bytes);
  if (as_a_send) return {};
  measure();
  return available_ > context_.config.segment_size + bytes ? Status() : as_a_send;
}

Status DiskBudget::admit(std::size_t bytes) {
  const bool near_the_end = context_.store.log().appended().value + bytes > measure_at_.value;
  if (refusing_ ? measured_ != context_.now : near_the_end) measure();
  if (!refusing_ && !context_.store.log().out_of_space() && bytes <= minus(available_, reserve_)) return {};
  if (bytes > minus(available_, reserve_)) {
    const bool was_refusing = refusing();
    unmet_ = bytes;
    unmet_at_ = context_.now;
    report_change(was_refusing);
  }
  return fail(Fault::kUnavailable,
              "the disk is full: {} MiB are left and {} MiB are kept for verdicts and consumers; sends resume once "
              "consumers catch up, an abandoned group is deleted or space is freed",
              available_ / kMiB, reserve_ / kMiB);
}

}  // namespace escrow::broker
