#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>

#include "base/endpoint.h"
#include "broker/context.h"

namespace escrow::broker {

struct Check {
  TxnId txn;
  std::string_view group;
  Message half;  // `half.delivery.checks` counts this check too.
};

// How the broker reaches a client. Each protocol implements it, and none of it may call back into the broker.
class Peer {
 public:
  virtual ~Peer() = default;
  virtual void ask(const Check& check) = 0;
  // Whether a check about a half of this size would reach it, and its answer be accepted.
  [[nodiscard]] virtual bool can_answer(std::string_view /*group*/, std::string_view /*topic*/,
                                        std::size_t /*size*/) const {
    return true;
  }
  virtual void rebalance(std::string_view group) = 0;
  // Whether so much waits to be written to it that it should be sent no more messages.
  [[nodiscard]] virtual bool congested() const = 0;
};

struct Client {
  Peer* peer = nullptr;
  Endpoint address;
  std::string id;  // This and the rest are known from its first heartbeat on.
  std::string language;
  int version = 0;

  [[nodiscard]] std::string name() const { return id.empty() ? address.text() : id; }
};

// The open connections.
class Clients {
 public:
  ConnectionId add(Peer& peer, const Endpoint& address);
  void remove(ConnectionId connection);
  Status identify(ConnectionId connection, std::string_view id, std::string_view language, int version);

  [[nodiscard]] const Client* find(ConnectionId connection) const;
  [[nodiscard]] const Client& at(ConnectionId connection) const { return clients_.at(connection); }
  [[nodiscard]] ConnectionId with_id(std::string_view id) const;  // The newest, or zero.
  [[nodiscard]] const absl::flat_hash_map<ConnectionId, Client>& all() const { return clients_; }
  [[nodiscard]] std::size_t size() const { return clients_.size(); }

 private:
  void forget_id(ConnectionId connection);

  ConnectionId last_;
  absl::flat_hash_map<ConnectionId, Client> clients_;
  store::TextMap<ConnectionId> by_id_;
};

}  // namespace escrow::broker
