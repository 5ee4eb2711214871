#include "store/key_index.h"

#include <limits>
#include <numeric>

namespace escrow::store {
namespace {

constexpr std::size_t kRunSize = 1 << 17;
constexpr std::size_t kGroups = 256;
constexpr std::size_t kRunsPerStep = 64;

}  // namespace

void KeyIndex::add(std::uint32_t hash, LogPosition record) {
  if (!fresh_.empty()) {
    // The keys of one record stay in one run, so that runs do not overlap.
    const std::uint64_t distance = record.value - base_.value;
    const bool full = fresh_.size() >= kRunSize && distance != fresh_.back().distance;
    if (full || distance > std::numeric_limits<std::uint32_t>::max()) seal_run();
  }
  if (fresh_.empty()) base_ = record;
  fresh_.push_back({hash, static_cast<std::uint32_t>(record.value - base_.value)});
}

// A counting sort, which keeps the entries of a group in log order.
void KeyIndex::seal_run() {
  Run run{base_, LogPosition(base_.value + fresh_.back().distance), end_, std::vector<std::uint32_t>(kGroups + 1)};
  for (const Entry& entry : fresh_) ++run.starts[entry.hash % kGroups + 1];
  std::partial_sum(run.starts.begin(), run.starts.end(), run.starts.begin());
  std::vector<std::uint32_t> next = run.starts;
  std::vector<Entry> sorted(fresh_.size());
  for (const Entry& entry : fresh_) sorted[next[entry.hash % kGroups]++] = entry;
  entries_.set(pages_, end_, sorted, base_);
  end_ += sorted.size();
  runs_.push_back(std::move(run));
  fresh_.clear();
}

void KeyIndex::trim(LogPosition start) {
  while (!runs_.empty() && runs_.front().last < start) runs_.pop_front();
  entries_.free_below(pages_, runs_.empty() ? end_ : runs_.front().first_entry);
}

template <class Visit>
LogPosition KeyIndex::visit_step(std::uint32_t hash, LogPosition before, Visit visit) const {
  auto run = std::ranges::lower_bound(runs_, before, {}, &Run::base);
  for (std::size_t count = 0; count < kRunsPerStep && run != runs_.begin(); ++count) {
    --run;
    visit(*run, run->first_entry + run->starts[hash % kGroups], run->first_entry + run->starts[hash % kGroups + 1]);
  }
  return run == runs_.begin() ? LogPosition() : run->base;
}

ColdPages KeyIndex::cold(std::uint32_t hash, LogPosition before) const {
  ColdPages cold;
  visit_step(hash, before, [&](const Run& /*run*/, std::uint64_t begin, std::uint64_t end) {
    entries_.find_cold(pages_, begin, end, cold);
  });
  return cold;
}

LogPosition KeyIndex::step(std::uint32_t hash, LogPosition before, std::vector<LogPosition>& found) const {
  const auto search = [&](LogPosition base, const std::vector<Entry>& entries) {
    for (std::size_t i = entries.size(); i-- > 0;) {
      if (entries[i].hash == hash) found.emplace_back(base.value + entries[i].distance);
    }
  };
  if (base_ < before) search(base_, fresh_);
  std::vector<Entry> group;
  return visit_step(hash, before, [&](const Run& run, std::uint64_t begin, std::uint64_t end) {
    group.resize(end - begin);
    entries_.get(pages_, begin, group);
    search(run.base, group);
  });
}

}  // namespace escrow::store
