#pragma once

#include "simulator/client.h"
#include "simulator/lease_model.h"

namespace escrow::simulator {

// A member of `kLeasingGroup`. It keeps its handles through broken connections and restarts of the broker.
class Receiver final : public Client {
 public:
  Receiver(Service& service, std::string name, LeaseModel& leases)
      : Client(service, std::move(name)), leases_(leases) {}

 private:
  struct Received {
    LeaseModel::Grant grant;
    broker::Handle handle;
  };

  void connected(broker::Broker& broker, Reply reply) override;
  void receive(std::size_t topic);
  std::vector<Received> report(broker::Broker& broker, const broker::Leased& leased, bool renewed,
                               std::uint64_t attempt);
  void work_on(const Received& received);
  void finish(broker::Broker& broker, const Received& received, Reply reply);

  LeaseModel& leases_;
  std::array<std::uint64_t, kTopics.size()> attempts_{};  // Of the receives that have had no answer.
};

}  // namespace escrow::simulator
