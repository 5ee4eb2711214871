#include "simulator/sabotage.h"

#include "base/forwarding_folder.h"
#include "store/checkpoint.h"
#include "store/store.h"

namespace escrow::simulator {
namespace {

class UnsyncedFile final : public ForwardingFile {
 public:
  using ForwardingFile::ForwardingFile;

  Status sync() override { return {}; }
};

class UnsyncedFolder final : public ForwardingFolder {
 public:
  UnsyncedFolder(Folder& real, bool files, bool folder) : ForwardingFolder(real), files_(files), folder_(folder) {}

  // Drafts are still synced, or the first power cut would simply leave nothing to start from.
  Result<std::shared_ptr<File>> open(const std::string& name, OpenMode mode) override {
    auto file = ForwardingFolder::open(name, mode);
    if (!file || !files_ || name.ends_with(".new")) return file;
    return {std::make_shared<UnsyncedFile>(*file)};
  }
  Status sync() override { return folder_ ? Status() : ForwardingFolder::sync(); }

 private:
  bool files_;
  bool folder_;
};

void forget_verdict(store::TxnTable& txns) {
  for (TxnId id(txns.next_id().value - 1); id; --id.value) {
    const store::Txn txn = txns.get(id);
    if (!txn.half() || txn.status.open()) continue;
    return txns.apply(store::TxnChanged{id, {.state = store::TxnState::kPending}}, txn.last_event);
  }
}

}  // namespace

std::unique_ptr<Folder> skip_syncs(Folder& real, bool of_files, bool of_folder) {
  return std::make_unique<UnsyncedFolder>(real, of_files, of_folder);
}

void falsify_checkpoint(Folder& index, std::uint64_t salt, Plant plant) {
  const auto opened = store::State::open(index, OpenMode::kWrite, log::Salt(salt), 64);
  if (!opened) return;
  store::State& state = **opened;
  const auto position = store::read_checkpoint(index, log::Salt(salt), state);
  if (!position) return;
  if (plant == Plant::kForgetVerdict) forget_verdict(state.txns);
  if (plant == Plant::kForgetTimer) state.timers.remove(state.timers.waiting().next_after({}));
  store::PageBatch changed = state.pages.take_dirty();
  if (!state.pages.write(changed)) return;
  static_cast<void>(store::write_checkpoint(index, store::encode_checkpoint(state, log::Salt(salt), *position).view()));
}

void trim_blindly(store::Store& store) {
  const std::vector<LogPosition>& segments = store.log().segments();
  if (segments.size() < 2 || store.start() != segments[0]) return;
  std::vector<store::Trimmed::Bounds> bounds;
  for (const store::Topic& topic : store.catalog().topics()) {
    for (const store::QueueKey key : topic.keys()) {
      const store::Queue& queue = topic.queues[key.queue];
      const auto is_old = [&](QueueOffset offset) { return store.entry(key, offset).id.value < segments[1].value; };
      bounds.push_back({key, store::first_not(queue.begin, queue.visible, is_old), queue.end});
    }
  }
  store.trim(segments[1], std::move(bounds));
}

}  // namespace escrow::simulator
