#pragma once

#include "simulator/producer.h"

namespace escrow::simulator {

// Creates the topics and groups, and then does what the dashboard offers.
class Operator final : public Client {
 public:
  Operator(Service& service, std::span<const Database> databases)
      : Client(service, "operator"), databases_(databases) {}

  // Whether the topics and subscriptions have been acknowledged.
  [[nodiscard]] bool has_set_up() const { return has_set_up_; }

 private:
  void connected(broker::Broker& broker, Reply reply) override;
  void put_topic(broker::Broker& broker, std::string_view name, std::uint16_t write_queues);
  void work();
  void perform(broker::Broker& broker, Chore chore, Reply reply);
  void settle_parked(broker::Broker& broker);
  void settle(broker::Broker& broker, Parcel& parcel);
  void read_dead_letters(Place from);
  void dispose_of(Place place);
  void delete_scratch(broker::Broker& broker);
  void reset_offset(broker::Broker& broker);
  void look_up(broker::Broker& broker, const Letter& letter, Reply reply);

  std::span<const Database> databases_;
  bool has_set_up_ = false;
};

}  // namespace escrow::simulator
