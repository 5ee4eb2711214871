#include "etcd/watch.h"

namespace escrow::etcd {
namespace {

constexpr std::chrono::milliseconds kPauseBetweenWatches{200};
constexpr std::chrono::seconds kMaxWatchLag{1};

}  // namespace

Result<Revision> load(Gateway& gateway, Mirror& mirror) {
  const Result<Revision> revision = refresh(gateway, mirror);
  ESCROW_TRY(revision);
  const Result<Entries> topics = read_range(gateway, mirror.layout().topics(), *revision);
  ESCROW_TRY(topics);
  mirror.take_topics(*revision, *topics);
  return *revision;
}

Watch::Watch(Members& members, Mirror& mirror)
    : members_(members), mirror_(mirror), gateway_(members), worker_(kPauseBetweenWatches, [this] { follow(); }) {}

void Watch::follow() {
  if (!std::exchange(loaded_, false) && !load(gateway_, mirror_)) return;
  member_ = members_.current();
  watch_range(gateway_, member_, mirror_.layout().all(), mirror_.watched(),
              [this](const std::vector<Event>& events) { return static_cast<bool>(mirror_.take_events(events)); });
  member_ = kNoMember;
}

void Watch::supervise() {
  const auto now = std::chrono::steady_clock::now();
  const std::size_t member = member_;
  if (member == kNoMember || mirror_.watched() >= awaited_) {
    const auto state = mirror_.state();
    for (const auto& [key, entry] : state->entries) awaited_ = std::max(awaited_, entry.modified);
    awaited_since_ = now;
  }
  if (member != kNoMember && (member != members_.current() || now - awaited_since_ > kMaxWatchLag)) {
    gateway_.interrupt();
  }
}

}  // namespace escrow::etcd
