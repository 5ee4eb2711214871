#pragma once

#include "app/settings.h"
#include "grpc/service.h"
#include "remoting/service.h"

namespace escrow::app {

// The two protocols that clients speak to one broker.
struct Protocols {
  Protocols(broker::Broker& broker, const Settings& settings);

  // Call after the broker's turn.
  void turn();
  // Connections that close from now on leave no trace, so that a restart finds the groups as they were.
  void detach();
  // Puts these accounts in force, and closes the connections that lose a right by it.
  void set_accounts(std::shared_ptr<const broker::Accounts> accounts);

  remoting::Service remoting;
  grpc::Service grpc;
};

}  // namespace escrow::app
