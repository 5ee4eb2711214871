#include "etcd/mirror.h"

#include "base/logging.h"

namespace escrow::etcd {
namespace {

constexpr std::size_t kMaxPlans = 2 * cluster::kMaxShards;  // Proposals for all shards may lose one by one.

bool same_view(const cluster::View& left, const cluster::View& right) {
  const auto same_shard = [](const cluster::Shard& a, const cluster::Shard& b) {
    return a.version == b.version && a.transfer_to == b.transfer_to;
  };
  const auto same_node = [](const auto& a, const auto& b) {
    return a.first == b.first && a.second.alive == b.second.alive && a.second.draining == b.second.draining &&
           encode(Registration{a.second}) == encode(Registration{b.second});
  };
  return left.trouble == right.trouble && left.topics == right.topics &&
         std::ranges::equal(left.shards, right.shards, same_shard) &&
         std::ranges::equal(left.nodes, right.nodes, same_node);
}

bool goes_back(const State& from, const State& to) {
  if (to.shards.size() < from.shards.size()) return true;
  return !std::equal(from.shards.begin(), from.shards.end(), to.shards.begin(),
                     [](const cluster::Shard& before, const cluster::Shard& after) {
                       return before.version <= after.version && before.state.epoch <= after.state.epoch;
                     });
}

void set_listing(cluster::Listings& listings, const std::string& name, const Entry& entry) {
  if (const auto listing = decode_listing(entry.value)) {
    listings[name] = *listing;
  } else {
    listings.erase(name);  // Deleted, or spoilt. The shard's leader writes it again if it exists.
  }
}

}  // namespace

Mirror::Mirror(Layout layout, State first, std::function<void()> changed)
    : layout_(std::move(layout)), changed_(std::move(changed)), state_(std::make_shared<State>(std::move(first))) {
  topics_.fill(std::make_shared<cluster::Listings>());
  refresh_view();
}

std::shared_ptr<const cluster::View> Mirror::view() const {
  const std::lock_guard lock(mutex_);
  return view_;
}

std::shared_ptr<const State> Mirror::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

Revision Mirror::watched() const {
  const std::lock_guard lock(mutex_);
  return watched_;
}

Status Mirror::writable() const {
  const std::lock_guard lock(mutex_);
  if (retired_) return *retired_;
  if (estranged_) return *estranged_;
  return {};
}

Status Mirror::take_state(Revision known, Revision revision, Entries entries) {
  const std::lock_guard lock(mutex_);
  unreachable_.reset();
  Status taken = advance(known, revision, std::move(entries));
  refresh_view();
  return taken;
}

void Mirror::take_topics(Revision revision, const Entries& entries) {
  std::array<cluster::Listings, cluster::kMaxShards> read;
  for (const auto& [key, entry] : entries) {
    if (const auto topic = layout_.topic_of(key)) set_listing(read[topic->first], topic->second, entry);
  }
  const std::lock_guard lock(mutex_);
  if (estranged_) return;
  for (std::size_t shard = 0; shard < read.size(); ++shard) {
    if (read[shard] != *topics_[shard]) topics_[shard] = std::make_shared<cluster::Listings>(std::move(read[shard]));
  }
  watched_ = revision;
  refresh_view();
}

Status Mirror::take_events(const std::vector<Event>& events) {
  // Only this thread changes the topics, so it copies them without keeping readers of the view waiting.
  std::map<std::size_t, cluster::Listings> topics;
  for (const Event& event : events) {
    if (const auto topic = layout_.topic_of(event.key)) {
      const auto& [shard, name] = *topic;
      set_listing(topics.try_emplace(shard, *topics_[shard]).first->second, name, event.entry);
    }
  }
  std::erase_if(topics, [&](const auto& shard) { return shard.second == *topics_[shard.first]; });

  const std::string topic_folder = layout_.topics().first;
  const std::lock_guard lock(mutex_);
  if (estranged_) return *estranged_;
  Entries entries = state_->entries;
  for (const Event& event : events) {
    if (event.entry.modified <= state_->revision || event.key.starts_with(topic_folder)) continue;
    if (event.deleted) {
      entries.erase(event.key);
    } else {
      entries[event.key] = event.entry;
    }
  }
  const Revision revision = events.back().entry.modified;
  Status taken = advance(0, revision, std::move(entries));
  if (taken) {
    for (auto& [shard, listings] : topics) topics_[shard] = std::make_shared<cluster::Listings>(std::move(listings));
    watched_ = revision;
  }
  refresh_view();
  return taken;
}

Status Mirror::advance(Revision known, Revision revision, Entries entries) {
  if (rewound_) return *estranged_;
  // An answer that was overtaken says nothing about the present, for better or worse.
  const bool overtaken = revision >= known && revision < state_->revision;
  if (!overtaken) {
    const Status admitted = admit(known, revision, std::move(entries));
    estranged_ = admitted ? std::nullopt : std::optional(admitted.error());
  }
  return estranged_ ? Status(*estranged_) : Status();
}

Status Mirror::admit(Revision known, Revision revision, Entries entries) {
  if (revision == state_->revision && entries == state_->entries) return {};
  Result<State> next = layout_.decode(revision, std::move(entries));
  ESCROW_TRY(next);
  if (next->charter.id != state_->charter.id) {
    return fail(Fault::kNotFound, "etcd holds {} under {}, as if it had been wiped; this node writes nothing there",
                next->charter.id ? "another cluster" : "no cluster", layout_.root());
  }
  if (revision < known || goes_back(*state_, *next)) {
    rewound_ = true;
    return fail(Fault::kConflict,
                "etcd holds an earlier state of this cluster, as if restored from a backup; this node writes nothing "
                "there until it is restarted");
  }
  state_ = std::make_shared<State>(std::move(*next));
  return {};
}

void Mirror::report(const Status& contact) {
  const std::lock_guard lock(mutex_);
  unreachable_ = contact ? std::nullopt : std::optional(contact.error());
  refresh_view();
}

void Mirror::retire(Error why) {
  const std::lock_guard lock(mutex_);
  retired_ = std::move(why);
  refresh_view();
}

void Mirror::refresh_view() {
  const std::optional<Error>& trouble = retired_ ? retired_ : estranged_ ? estranged_ : unreachable_;
  if (!trouble && logged_) say::info("etcd is in order again");
  if (trouble && logged_ != trouble->fault) {
    say::line(retired_ || estranged_ ? say::Level::kError : say::Level::kWarning, trouble->message);
  }
  logged_ = trouble ? std::optional(trouble->fault) : std::nullopt;

  cluster::View view{.cluster = state_->charter.id, .shards = state_->shards};
  for (const auto& [name, registration] : state_->nodes) view.nodes.emplace(name, registration.info);
  view.topics.assign(topics_.begin(), topics_.begin() + std::ssize(view.shards));
  if (trouble) view.trouble = trouble->message;
  if (view_ && same_view(*view_, view)) return;
  view_ = std::make_shared<cluster::View>(std::move(view));
  changed_();
}

Result<Revision> refresh(Gateway& gateway, Mirror& mirror) {
  const Revision known = mirror.state()->revision;
  Result<Outcome> outcome = transact(gateway, {.reads = mirror.layout().all_but_topics()});
  ESCROW_TRY(outcome);
  ESCROW_TRY(mirror.take_state(known, outcome->revision, std::move(outcome->entries)));
  return outcome->revision;
}

Status update(Gateway& gateway, Mirror& mirror, const std::function<Result<Change>(const State&)>& plan) {
  const std::string charter = mirror.layout().charter();
  for (std::size_t plans = 0; plans < kMaxPlans; ++plans) {
    ESCROW_TRY(mirror.writable());
    const auto state = mirror.state();
    const Result<Change> change = plan(*state);
    ESCROW_TRY(change);
    if (change->writes.empty()) return {};
    // By value, because a cluster that is founded in a wiped etcd goes through the same revisions again.
    Result<Outcome> outcome =
        transact(gateway, {{{charter, state->entry(charter).value}}, *change, mirror.layout().all_but_topics()});
    ESCROW_TRY(outcome);
    ESCROW_TRY(mirror.take_state(state->revision, outcome->revision, std::move(outcome->entries)));
    if (outcome->applied) return {};
  }
  return fail(Fault::kUnavailable, "the cluster's state keeps changing; try again");
}

}  // namespace escrow::etcd
