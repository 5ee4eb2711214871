#pragma once

#include "simulator/client.h"

namespace escrow::simulator {

// The one member of a group. It pulls each queue, sends some messages back, and commits only what it has dealt with.
class Consumer final : public Client {
 public:
  Consumer(Service& service, std::size_t group);

 private:
  void connected(broker::Broker& broker, Reply reply) override;
  void pull(Place from);
  void handle(std::vector<Place> messages, Place next);

  const std::size_t group_;
  const Millis pause_;  // Between pulls. A slow group has a backlog, which retention must carry.
};

}  // namespace escrow::simulator
