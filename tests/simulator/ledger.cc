#include "simulator/ledger.h"

#include "base/hash.h"
#include "cluster/papers.h"
#include "store/codec.h"

namespace escrow::simulator {
namespace {

constexpr std::array<std::string_view, 5> kSummaryParts{"topics and queues", "groups and leases", "offsets",
                                                        "transactions and check counts", "timers"};

// The log on a disk from `from` up to `to`, or as far as it goes without a gap.
std::string read_log(testing::SimDisk& disk, std::uint64_t from, std::uint64_t to) {
  const std::vector<LogPosition> segments = segments_on(disk);
  std::string bytes;
  for (std::size_t i = 0; i < segments.size(); ++i) {
    const std::uint64_t at = from + bytes.size();
    const std::uint64_t end = i + 1 < segments.size() ? std::min(to, segments[i + 1].value) : to;
    if (at < segments[i].value || at >= end) continue;
    const std::string file = disk.read_file("log", log::segment_name(segments[i]));
    bytes.append(file, std::min(at - segments[i].value, file.size()), end - at);
  }
  return bytes;
}

std::size_t same_for(std::string_view one, std::string_view other) {
  if (one.starts_with(other) || other.starts_with(one)) return std::min(one.size(), other.size());
  return static_cast<std::size_t>(std::ranges::mismatch(one, other).in1 - one.begin());
}

}  // namespace

std::vector<LogPosition> segments_on(testing::SimDisk& disk) { return *log::list_segments(disk.folder("log")); }

Ledger::Term::Term(Ledger& ledger, Machine& machine, store::Store& store, cluster::Epoch epoch)
    : ledger_(ledger),
      store_(store),
      epoch_(epoch),
      inherited_(store.log().appended().value),
      base_(std::clamp<std::uint64_t>(ledger.bytes_.size(), store.log().start().value, inherited_)),
      bytes_(read_log(machine.disk, base_, store.log().durable().value)),
      settled_(base_) {
  cluster::Epoch writer;
  const auto papers = cluster::Papers::read(machine.folders().log);
  for (const auto& term : papers->history.terms) {
    if (term.start.value < inherited_) writer = term.epoch;
  }
  const auto expected = ledger.states_.find({writer, inherited_});
  if (expected == ledger.states_.end()) return;
  ledger.world_.count("inherited states compared");
  const Summary found = ledger.summarise(store);
  for (std::size_t part = 0; part < found.size(); ++part) {
    require(found[part] == expected->second[part], "{} begins epoch {} with other {} than epoch {} had at {}",
            machine.name, epoch.value, kSummaryParts[part], writer.value, inherited_);
  }
}

bool Ledger::Term::follow() {
  const log::Log& log = store_.log();
  while (base_ + bytes_.size() < log.appended().value) {
    const std::string_view fresh = log.recent(LogPosition(base_ + bytes_.size()));
    require(!fresh.empty(), "the leader has nothing at {}", base_ + bytes_.size());
    bytes_ += fresh;
  }
  if (store_.start().value > (trims_.empty() ? ledger_.start_ : trims_.back().second.value)) {
    trims_.emplace_back(log.appended(), store_.start());
    ledger_.given_up_ = std::max(ledger_.given_up_, store_.start().value);
  }
  for (; !trims_.empty() && trims_.front().first <= log.settled(); trims_.pop_front()) {
    ledger_.start_ = std::max(ledger_.start_, trims_.front().second.value);
  }
  if (log.settled().value <= settled_) return false;

  std::string& all = ledger_.bytes_;
  if (all.empty()) all.resize(ledger_.first_ = base_);
  require(settled_ <= all.size(), "epoch {} has a log that begins at {}, past all that is settled", epoch_.value,
          base_);
  const std::string_view fresh = std::string_view(bytes_).substr(settled_ - base_, log.settled().value - settled_);
  const std::size_t known = std::min(fresh.size(), all.size() - settled_);
  const std::size_t same = same_for(fresh, std::string_view(all).substr(settled_));
  require(same == known, "epoch {} settles other bytes at {} than were settled before", epoch_.value, settled_ + same);
  all += fresh.substr(known);
  settled_ = log.settled().value;
  return known < fresh.size();
}

void Ledger::Term::note_state() {
  const std::pair key(epoch_, store_.log().appended().value);
  if (!ledger_.states_.contains(key)) ledger_.states_[key] = ledger_.summarise(store_);
}

Ledger::Summary Ledger::summarise(store::Store& store) const {
  static std::array<Buffer, kSummaryParts.size()> parts;
  auto& [topics, groups, offsets, transactions, timers] = parts;
  for (Buffer& part : parts) part.clear();
  for (const store::Topic& topic : store.catalog().topics()) {
    store::Encoder{topics}(topic.config);
    for (const store::Queue& queue : topic.queues) {
      require(queue.visible <= queue.end, "a queue of {} shows more than it holds", topic.config.name);
      store::Encoder{topics}(queue.end);
    }
  }
  for (const auto& [name, group] : store.catalog().groups()) {
    store::Encoder{groups}(group.config, group.subscriptions, group.windows);
    if (plan_.logs_offsets_at_once) store::Encoder{offsets}(group.offsets);
  }
  const store::TxnTable& txns = store.txns();
  store::Encoder{transactions}(txns.next_id(), txns.parked(), txns.held());
  for (TxnId id = txns.open().next_after({}); id; id = txns.open().next_after(id)) {
    const store::TxnStatus status = txns.get(id).status;
    store::Encoder{transactions}(id, status.state, status.checks, status.changed_at, status.doubted);
  }
  store::Encoder{timers}(store.timers().next_id(), store.timers().waiting());
  Summary summary{};
  std::ranges::transform(parts, summary.begin(), [](const Buffer& part) { return hash64(part.view()); });
  return summary;
}

bool Ledger::is_flawless(testing::SimDisk& disk) const {
  const std::vector<LogPosition> segments = segments_on(disk);
  return !segments.empty() && compare(disk, std::min(start_, segments.front().value)).empty();
}

std::string Ledger::compare(testing::SimDisk& disk, std::uint64_t from) const {
  from = std::clamp<std::uint64_t>(from, first_, bytes_.size());
  const std::string found = read_log(disk, from, bytes_.size());
  const std::uint64_t sound_to = from + same_for(found, std::string_view(bytes_).substr(from));
  if (sound_to == bytes_.size()) return {};
  return fmt::format("its log {} at {}, and {} bytes are settled",
                     sound_to == from + found.size() ? "stops" : "differs", sound_to, bytes_.size());
}

}  // namespace escrow::simulator
