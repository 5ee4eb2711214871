#include "simulator/lease_model.h"

namespace escrow::simulator {

bool LeaseModel::is_hidden(const Lease& lease) const {
  return world_.latest_clock() < std::max(lease.hidden_until, lease.holder.expired() ? Timestamp() : lease.held_until);
}

void LeaseModel::hide(Lease& lease, Timestamp until) {
  model_.tentatively({}, [&lease, before = std::exchange(lease.hidden_until, until)] {
    lease.hidden_until = std::min(lease.hidden_until, before);
  });
}

void LeaseModel::granted(const Grant& grant, const Sighting& sighting, std::weak_ptr<void> holder,
                         std::uint64_t attempt) {
  Letter& letter = model_.see(grant.place, sighting);
  world_.trace("letter {} is leased for {} ms", letter.number, (grant.until - world_.clock()).count());
  letter.shares[kLeasingGroup].received = true;
  Lease& lease = leases_[grant.place];
  const bool repeated = attempt != 0 && attempt == lease.attempt;
  require(!lease.acknowledged, "letter {} is delivered again after it was acknowledged", letter.number);
  require(repeated || !is_hidden(lease), "letter {} is delivered again while it is leased", letter.number);
  if (plan_.fifo) check_lane(grant.place, letter);
  world_.count(lease.deliveries == 0 ? Situation("messages leased") : Situation("messages leased again"));
  if (repeated) world_.count("receives repeated");

  lease.letter = &letter;
  lease.given_at = grant.given_at;
  lease.held_until = grant.until;
  lease.holder = std::move(holder);
  lease.attempt = attempt;
  lease.maybe_acknowledged = false;
  ++lease.deliveries;
  hide(lease, lease.holder.expired() ? grant.until : Timestamp());
  model_.tentatively([&lease] { lease.surely_delivered = true; }, {});
}

// A message is delivered only once those before it in its lane are done with, and never after one behind it.
void LeaseModel::check_lane(Place place, const Letter& letter) const {
  for (auto next = leases_.lower_bound({place.queue, 0}); next != leases_.end(); ++next) {
    const auto& [other, lease] = *next;
    if (other.queue != place.queue) return;
    if (other == place || lease.letter->lane() != letter.lane()) continue;
    const bool may_be_done = lease.maybe_acknowledged || lease.maybe_rejected || lease.deliveries > plan_.max_retries;
    require(other < place ? may_be_done : !lease.surely_delivered, "letter {} is leased out of turn with letter {}",
            letter.number, lease.letter->number);
    world_.count("leases that followed another in their lane");
  }
}

void LeaseModel::check_refusal(const Grant& grant) const {
  const Lease& lease = leases_.at(grant.place);
  world_.count("stale handles");
  require(lease.given_at != grant.given_at || lease.maybe_acknowledged || !is_hidden(lease),
          "the handle of letter {} is refused while its lease lasts", lease.letter->number);
}

void LeaseModel::acknowledged(const Grant& grant, bool accepted) {
  Lease& lease = leases_.at(grant.place);
  world_.trace("letter {} is acknowledged: {}", lease.letter->number, accepted);
  if (!accepted) return check_refusal(grant);
  lease.maybe_acknowledged = true;
  if (std::exchange(lease.acknowledged, true)) return;
  model_.tentatively({}, [&lease] { lease.acknowledged = false; });
}

void LeaseModel::changed(const Grant& grant, std::optional<Timestamp> until) {
  Lease& lease = leases_.at(grant.place);
  world_.trace("the lease of letter {} is changed: {}", lease.letter->number, until.has_value());
  if (!until) return check_refusal(grant);
  world_.count("leases changed");
  lease.holder.reset();
  hide(lease, *until);
}

void LeaseModel::let_go(const Grant& grant, bool to_dead_letters) {
  Lease& lease = leases_.at(grant.place);
  world_.trace("letter {} is {}", lease.letter->number, to_dead_letters ? "rejected" : "given back");
  lease.maybe_rejected |= to_dead_letters;
  lease.holder.reset();
  lease.hidden_until = {};
}

std::string LeaseModel::debt() const {
  std::map<const Letter*, int> unacknowledged;
  for (const auto& [place, lease] : leases_) {
    if (lease.maybe_acknowledged || ++unacknowledged[lease.letter] <= lease.letter->times_buried) continue;
    return fmt::format("letter {} was leased, and is neither acknowledged nor a dead letter", lease.letter->number);
  }
  return {};
}

}  // namespace escrow::simulator
