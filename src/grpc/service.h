#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <string>
#include <vector>

#include "base/ids.h"
#include "net/link.h"
#include "protocol/address.h"
#include "protocol/repeats.h"

namespace escrow::broker {
struct Broker;
}

namespace escrow::grpc {

struct Call;
class ClientTable;
class Session;
class Unpacker;
using SessionId = Id<struct SessionIdTag>;

// RocketMQ 5's gRPC protocol, which upstream serves through a proxy.
class Service {
 public:
  Service(broker::Broker& broker, protocol::Address address);
  ~Service();

  std::unique_ptr<net::Session> open(net::Link& link) { return open(link, address_); }
  // For a client that knows the broker by another address: that of the node which passes it through.
  std::unique_ptr<net::Session> open(net::Link& link, const protocol::Address& address);
  // Call after the broker's turn, and about once a second at least. Sends the replies whose records have settled.
  void turn();
  // Tells every client that the broker is going. Replies that are on their way still leave.
  void stop();
  // Connections that close from now on leave no trace, so that a restart finds the groups as they were.
  void detach() { detached_ = true; }
  // Closes the connections of this client, if it is one of this service's.
  void expel(ConnectionId client);

  [[nodiscard]] bool detached() const { return detached_; }
  [[nodiscard]] broker::Broker& broker() const { return broker_; }
  [[nodiscard]] ClientTable& clients() const { return *clients_; }
  [[nodiscard]] Unpacker& unpacker() const { return *unpacker_; }
  [[nodiscard]] Session* session(SessionId id) const;
  // Logs it, unless it was logged in the last minute.
  void warn(const std::string& text);

 private:
  friend class Session;

  broker::Broker& broker_;
  const protocol::Address address_;
  std::unique_ptr<ClientTable> clients_;
  std::unique_ptr<Unpacker> unpacker_;
  SessionId last_session_;
  absl::flat_hash_map<SessionId, Session*> sessions_;
  std::vector<SessionId> waiting_;  // Sessions with something to send or to hold.
  std::vector<std::unique_ptr<Call>> spare_calls_;
  protocol::Repeats warnings_;
  Timestamp swept_at_;
  bool detached_ = false;
};

}  // namespace escrow::grpc
