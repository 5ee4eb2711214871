#pragma once

#include <map>
#include <memory>

#include "simulator/model.h"

namespace escrow::simulator {

// What is promised to `kLeasingGroup`, which takes messages one by one and acknowledges each.
class LeaseModel {
 public:
  // One delivery, as its receiver knows it.
  struct Grant {
    Place place;
    Timestamp given_at;
    Timestamp until;
  };

  LeaseModel(World& world, const Plan& plan, Model& model) : world_(world), plan_(plan), model_(model) {}

  // With a `holder`, the lease is renewed for as long as that lives. `attempt` is zero for a receive without an id.
  void granted(const Grant& grant, const Sighting& sighting, std::weak_ptr<void> holder, std::uint64_t attempt);
  void acknowledged(const Grant& grant, bool accepted);
  void changed(const Grant& grant, std::optional<Timestamp> until);  // None if it was refused.
  void let_go(const Grant& grant, bool to_dead_letters);

  // Once the group has reached the end of its queues: a message that it has lost on the way, or nothing.
  [[nodiscard]] std::string debt() const;

 private:
  struct Lease {
    const Letter* letter = nullptr;
    Timestamp given_at;
    Timestamp hidden_until;  // At least.
    Timestamp held_until;    // If the holder lives.
    std::weak_ptr<void> holder;
    std::uint64_t attempt = 0;
    int deliveries = 0;  // At most.
    bool surely_delivered = false;
    bool acknowledged = false;
    bool maybe_acknowledged = false;
    bool maybe_rejected = false;
  };

  void hide(Lease& lease, Timestamp until);
  void check_lane(Place place, const Letter& letter) const;
  void check_refusal(const Grant& grant) const;
  [[nodiscard]] bool is_hidden(const Lease& lease) const;

  World& world_;
  const Plan& plan_;
  Model& model_;
  std::map<Place, Lease> leases_;
};

}  // namespace escrow::simulator
