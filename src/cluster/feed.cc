#include "cluster/feed.h"

#include "log/run.h"

namespace escrow::cluster {
namespace {

constexpr std::uint64_t kWindow = 8 * kMiB;        // Shipped and not yet synced, which bounds the memory at both ends.
constexpr std::size_t kRunFromMemory = 28 * kKiB;  // What is left of a read then fits the connection's shared buffer.
constexpr std::size_t kRunFromDisk = 1 * kMiB;

}  // namespace

Feed::Feed(Surroundings& around, store::Store& store, Folder& folder, Member member, std::shared_ptr<Channel> channel,
           const Welcome& welcome)
    : around_(around),
      store_(store),
      folder_(folder),
      salt_(welcome.salt),
      member_(std::move(member)),
      channel_(std::move(channel)) {
  channel_->receiver = [this](const Frame& frame) { return receive(frame); };
  channel_->silent_ticks = 0;
  channel_->send(welcome);
}

bool Feed::receive(const Frame& frame) {
  const auto ack = frame.as<Ack>();
  if (!ack || ack->appended > store_.log().appended()) return false;
  if (!sent_) sent_ = ack->appended;
  if (ack->durable > synced_) stuck_ticks_ = 0;
  synced_ = ack->durable;
  return synced_ <= sent_;
}

void Feed::tick() {
  resting_ = false;
  stuck_ticks_ = synced_ < store_.log().appended() ? stuck_ticks_ + 1 : 0;
  if (++channel_->silent_ticks > kTimeoutTicks) channel_->close();
}

void Feed::ship() {
  const log::Log& log = store_.log();
  // Retention has overtaken it. When it comes again, it hears where the log now starts.
  if (sent_ && sent_ < log.start()) channel_->close();
  while (is_open() && sent_ && !reading_ && sent_ < log.appended() && sent_.value - synced_.value < kWindow) {
    const std::string_view bytes = log.recent(sent_);
    if (bytes.empty()) return read();
    const log::Run run = log::run_in(bytes, sent_, kRunFromMemory);
    send(bytes.substr(0, run.size), run.next);
  }
}

void Feed::read() {
  if (resting_) return;
  reading_ = true;
  const LogPosition segment = std::ranges::upper_bound(store_.log().segments(), sent_)[-1];
  const Executors& executors = store_.executors();
  executors.offload(
      executors.readers,
      [&folder = folder_, salt = salt_, segment, position = sent_] {
        return log::read_run(folder, salt, segment, position, kRunFromDisk);
      },
      [this, alive = weak_from_this(), segment](const Result<log::StoredRun>& run) {
        if (alive.expired()) return;
        reading_ = false;
        if (run && !run->bytes.empty()) return send(run->bytes, run->next);
        resting_ = true;
        damaged_ = segment;
      });
}

void Feed::send(std::string_view run, LogPosition next) {
  channel_->send(Records{store_.log().secured(), run});
  around_.report.bytes_shipped += run.size();
  sent_ = next;
}

}  // namespace escrow::cluster
