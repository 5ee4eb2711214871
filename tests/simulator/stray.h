#pragma once

#include "simulator/client.h"

namespace escrow::simulator {

// Consumes the scratch topic in every way at once, while the operator keeps deleting that topic and its group. It is
// promised nothing, and may be refused anything, but must get only scratch messages and harm nobody else.
class Stray final : public Client {
 public:
  explicit Stray(Service& service) : Client(service, std::string(kScratchGroup)) {}

 private:
  void connected(broker::Broker& broker, Reply reply) override;
  void work();
  void pull(broker::Broker& broker, std::string_view topic, Reply reply);
  void receive(broker::Broker& broker, Reply reply);
  // Runs `command(broker)` a little later, on whichever connection there is then.
  void soon(std::function<void(broker::Broker&)> command);
};

}  // namespace escrow::simulator
