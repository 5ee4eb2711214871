#include "broker/clients.h"

#include "broker/limits.h"

namespace escrow::broker {

ConnectionId Clients::add(Peer& peer, const Endpoint& address) {
  do {
    ++last_.value;
  } while (!last_ || clients_.contains(last_));
  clients_[last_] = {.peer = &peer, .address = address};
  return last_;
}

void Clients::remove(ConnectionId connection) {
  forget_id(connection);
  clients_.erase(connection);
}

void Clients::forget_id(ConnectionId connection) {
  if (const std::string& id = at(connection).id; with_id(id) == connection) by_id_.erase(id);
}

Status Clients::identify(ConnectionId connection, std::string_view id, std::string_view language, int version) {
  ESCROW_TRY(limits::check_client_id(id));
  forget_id(connection);
  Client& client = clients_.at(connection);
  client.id = id;
  client.language = language;
  client.version = version;
  by_id_[client.id] = connection;
  return {};
}

const Client* Clients::find(ConnectionId connection) const {
  const auto found = clients_.find(connection);
  return found == clients_.end() ? nullptr : &found->second;
}

ConnectionId Clients::with_id(std::string_view id) const {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? ConnectionId() : found->second;
}

}  // namespace escrow::broker
