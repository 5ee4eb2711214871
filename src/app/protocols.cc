#include "app/protocols.h"

#include "base/logging.h"

namespace escrow::app {

Protocols::Protocols(broker::Broker& broker, const Settings& settings)
    : remoting(broker, {settings.advertised_host, settings.listen_port}),
      grpc(broker, {settings.advertised_host, settings.grpc_port}) {}

void Protocols::turn() {
  remoting.turn();
  grpc.turn();
}

void Protocols::detach() {
  remoting.detach();
  grpc.detach();
}

void Protocols::set_accounts(std::shared_ptr<const broker::Accounts> accounts) {
  broker::Broker& broker = remoting.broker();
  for (const ConnectionId id : broker.context.access.replace(std::move(accounts))) {
    say::info("closing the connection of {}, whose account has lost a right", broker.clients.at(id).name());
    remoting.expel(id);
    grpc.expel(id);
  }
}

}  // namespace escrow::app
