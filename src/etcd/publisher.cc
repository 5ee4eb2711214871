#include "etcd/publisher.h"

#include "base/logging.h"

namespace escrow::etcd {
namespace {

constexpr std::chrono::milliseconds kPauseBetweenComparisons{500};
// etcd takes 128 operations and 1.5 MiB in a transaction by default. A topic's key and value have under 1 KiB.
constexpr std::size_t kWritesPerTransaction = 100;

std::vector<Write> differences(const Layout& layout, std::size_t shard, const cluster::Listings& present,
                               const cluster::Listings& wanted) {
  std::vector<Write> writes;
  for (const auto& [name, listing] : wanted) {
    const auto found = present.find(name);
    if (found == present.end() || found->second != listing) {
      writes.push_back({layout.topic(shard, name), encode(listing)});
    }
  }
  for (const auto& [name, listing] : present) {
    if (!wanted.contains(name)) writes.push_back({layout.topic(shard, name)});
  }
  return writes;
}

}  // namespace

Publisher::Publisher(Members& members, Mirror& mirror)
    : mirror_(mirror), gateway_(members), worker_(kPauseBetweenComparisons, [this] { step(); }) {}

void Publisher::publish(std::size_t shard, cluster::Epoch epoch, std::shared_ptr<const cluster::Listings> topics) {
  const std::lock_guard lock(mutex_);
  if (Wish& wish = wishes_[shard]; epoch >= wish.epoch) wish = {epoch, std::move(topics)};
  worker_.wake();
}

void Publisher::step() {
  const auto view = mirror_.view();
  // The leader of a single shard knows all routes by itself.
  if (view->shards.size() == 1 || !view->trouble.empty()) return;
  std::unique_lock lock(mutex_);
  const auto wishes = wishes_;
  lock.unlock();
  for (const auto& [shard, wish] : wishes) {
    if (shard >= view->shards.size() || view->shards[shard].state.epoch != wish.epoch) continue;
    const std::pair pair(wish.topics, view->topics[shard]);
    if (equal_[shard] == pair) continue;
    const std::vector<Write> writes = differences(mirror_.layout(), shard, *view->topics[shard], *wish.topics);
    if (writes.empty()) equal_[shard] = pair;
    const Status written = write(shard, wish.epoch, writes);
    if (!written && !complained_ && !gateway_.is_closed()) {
      say::warning("the topics of shard {} are not published yet: {}", shard, written.error().message);
    }
    complained_ = !written;
    if (!written) return;
  }
}

Status Publisher::write(std::size_t shard, cluster::Epoch epoch, const std::vector<Write>& writes) {
  for (auto first = writes.begin(); first != writes.end();) {
    const auto last = first + std::min<std::ptrdiff_t>(kWritesPerTransaction, writes.end() - first);
    ESCROW_TRY(update(gateway_, mirror_, [&](const State& state) {
      if (state.shards[shard].state.epoch != epoch) return Change{};
      return Change{{state.unchanged(mirror_.layout().shard(shard))}, {first, last}};
    }));
    first = last;
  }
  return {};
}

}  // namespace escrow::etcd
